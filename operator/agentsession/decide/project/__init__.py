"""Decides a project's policy, its status, and which issues become sessions."""
