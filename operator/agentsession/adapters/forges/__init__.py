"""Implements the Forge port, with one package for each forge. The modules here are shared by all."""
