"""Drives the installed product as a user does, with kubectl and Gitea's API, and reads the model's
requests."""
