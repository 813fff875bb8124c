"""Implements the ports with real systems: Kubernetes, the forges, the link and Apprise."""
