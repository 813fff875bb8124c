"""Implements the ports that use the Kubernetes API: Store, Runtime, Workspace and Events."""
