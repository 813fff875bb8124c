"""The adapter for Gitea, which uses its REST API."""
