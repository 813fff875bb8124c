"""The clone, and keeping the session's branch in step with the remote."""
