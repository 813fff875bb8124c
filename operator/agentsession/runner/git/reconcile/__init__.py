"""Brings what others did on the remote into the local branch, in this order:

remote_changes   fetches, and records what others pushed, removed, merged or deleted
planner          computes the new head, with `choice`, `carry_over` and `protection`
checkout         moves the branch and its files to that head, with `submodules`
"""
