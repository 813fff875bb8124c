"""Decides what happens to a session's volume."""
