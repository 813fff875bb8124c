"""Decides where the session's pull request stands, and when to open one."""
