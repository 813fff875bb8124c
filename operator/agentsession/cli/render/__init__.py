"""Formats what the CLI prints. Nothing here talks to the cluster."""
