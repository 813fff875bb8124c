"""Chooses what to do with the session's branch, from how each side changed since they last agreed.

This is a pure function, written as a table.
"""

from dataclasses import dataclass
from enum import Enum, auto


class SideChange(Enum):
    """What one side, the local or the remote branch, did to the agreed head."""

    NONE = auto()
    ADDED = auto()
    REWROTE = auto()
    """The side no longer descends from the agreed head: commits were removed, amended or rebased."""


@dataclass(frozen=True)
class Comparison:
    local: SideChange | None
    remote: SideChange | None
    """`local` and `remote` are both None if no agreed head is known."""
    local_has_remote: bool = False
    remote_has_local: bool = False
    brings_back: bool = False
    """The local branch has commits that a person removed."""
    drops_theirs: bool = False
    """The local branch lacks a person's change that the agreed head had."""


class BranchAction(Enum):
    KEEP_LOCAL = auto()
    """Keep the local head. The push then makes the remote match it."""
    TAKE_REMOTE = auto()
    MERGE = auto()
    CARRY_OVER = auto()
    """Apply the agent's changes since the agreed head on top of the remote's head."""
    ASK_TO_MERGE = auto()
    ASK_TO_RESTORE = auto()


def choose(sides: Comparison) -> BranchAction:
    """Returns the action of the first row whose condition holds."""
    both_only_added = sides.local == sides.remote == SideChange.ADDED
    is_unknown = sides.local is None
    rows = (
        (sides.local_has_remote and sides.remote_has_local, BranchAction.KEEP_LOCAL),
        # Without an agreed head, nothing shows who removed what. Only a fast-forward is safe.
        (is_unknown and sides.local_has_remote, BranchAction.KEEP_LOCAL),
        (is_unknown and sides.remote_has_local, BranchAction.TAKE_REMOTE),
        (is_unknown, BranchAction.ASK_TO_MERGE),
        (sides.local == SideChange.NONE, BranchAction.TAKE_REMOTE),
        (sides.drops_theirs, BranchAction.ASK_TO_RESTORE),
        (sides.brings_back or sides.remote == SideChange.REWROTE, BranchAction.CARRY_OVER),
        (sides.remote == SideChange.NONE or sides.local_has_remote, BranchAction.KEEP_LOCAL),
        (both_only_added and sides.remote_has_local, BranchAction.TAKE_REMOTE),
        (both_only_added, BranchAction.MERGE),
    )
    # In the remaining case, the agent rewrote the branch and a person added commits. A merge would undo the
    # rewrite.
    return next((action for fits, action in rows if fits), BranchAction.CARRY_OVER)
