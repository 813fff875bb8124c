"""Runs the coding agent: its process, its protocol and its turns."""
