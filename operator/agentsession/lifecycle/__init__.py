"""Runs each session through `decide`: the cache, the work queue, the reducer, and what spans sessions."""
