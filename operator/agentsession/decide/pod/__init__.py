"""Decides when a session's pod starts and stops, and whether it is alive. Start reading at `machine.py`."""
