"""What the CLI, the board and the metrics show of a session. It is derived, and never stored."""
