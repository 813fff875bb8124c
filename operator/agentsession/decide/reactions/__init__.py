"""Decides when the agent or a person is told about a failed check, a review or another event."""
