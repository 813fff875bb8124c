"""Finds work that exists only on the volume, at the end of a turn and for an inspection."""
