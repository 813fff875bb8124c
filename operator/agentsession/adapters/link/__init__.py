"""The operator's end of the link to each runner."""
