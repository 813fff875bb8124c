"""Chooses what to do with the session's branch, from how each side changed since they last agreed. Pure."""

from dataclasses import dataclass
from enum import Enum, auto


class Change(Enum):
    """What one side did to the agreed head."""

    NONE = auto()
    ADDED = auto()
    REWROTE = auto()
    """It no longer descends from that head: commits were removed, amended or rebased."""


@dataclass(frozen=True)
class Comparison:
    local: Change | None
    remote: Change | None
    """Both are None if no agreed head is known."""
    local_has_remote: bool = False
    remote_has_local: bool = False
    brings_back: bool = False
    """The local branch has commits that a person removed."""
    drops_theirs: bool = False
    """The local branch lacks a person's change that the agreed head had."""


class Action(Enum):
    KEEP_LOCAL = auto()
    """The remote may be made to match the local branch."""
    TAKE_REMOTE = auto()
    MERGE = auto()
    CARRY_OVER = auto()
    """Apply the agent's changes since the agreed head on top of the remote's head."""
    ASK_TO_MERGE = auto()
    ASK_TO_RESTORE = auto()


def choose(sides: Comparison) -> Action:
    """The first row that fits decides."""
    both_only_added = sides.local == sides.remote == Change.ADDED
    is_unknown = sides.local is None
    rows = (
        (sides.local_has_remote and sides.remote_has_local, Action.KEEP_LOCAL),
        # Without an agreed head, nothing shows who removed what. Only a fast-forward is safe.
        (is_unknown and sides.local_has_remote, Action.KEEP_LOCAL),
        (is_unknown and sides.remote_has_local, Action.TAKE_REMOTE),
        (is_unknown, Action.ASK_TO_MERGE),
        (sides.local == Change.NONE, Action.TAKE_REMOTE),
        (sides.drops_theirs, Action.ASK_TO_RESTORE),
        (sides.brings_back or sides.remote == Change.REWROTE, Action.CARRY_OVER),
        (sides.remote == Change.NONE or sides.local_has_remote, Action.KEEP_LOCAL),
        (both_only_added and sides.remote_has_local, Action.TAKE_REMOTE),
        (both_only_added, Action.MERGE),
    )
    # What is left is an agent's rewrite under a person's new commits. A merge would undo that rewrite.
    return next((action for fits, action in rows if fits), Action.CARRY_OVER)
