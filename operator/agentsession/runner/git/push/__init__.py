"""Checks the agent's own pushes, and decides who must fix a push that the remote rejects."""
