"""Talks to the project's repository through the gate, and remembers what that repository has."""
