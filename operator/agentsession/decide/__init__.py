"""The deciders: pure functions that turn observed facts into the next status and the wanted effects.

They do no I/O, read no clock, and return a decision for any input. Start reading at `compose.py`.
"""
