"""The stages before the first turn, and the environment that programs get."""
