from itertools import product

import pytest

from agentsession.runner.git.reconcile.choice import BranchAction, Comparison, SideChange, choose

NONE, ADDED, REWROTE = SideChange
AHEAD, BEHIND = {"local_has_remote": True}, {"remote_has_local": True}

TABLE = {
    "equal": (ADDED, ADDED, AHEAD | BEHIND, BranchAction.KEEP_LOCAL),
    "the agent committed": (ADDED, NONE, AHEAD, BranchAction.KEEP_LOCAL),
    "the agent afixed": (REWROTE, NONE, {}, BranchAction.KEEP_LOCAL),
    "the agent reset": (REWROTE, NONE, BEHIND, BranchAction.KEEP_LOCAL),
    "the agent reset over a person": (
        REWROTE,
        NONE,
        BEHIND | {"drops_theirs": True},
        BranchAction.ASK_TO_RESTORE,
    ),
    "the agent went back to a removed commit": (
        ADDED,
        NONE,
        AHEAD | {"brings_back": True},
        BranchAction.CARRY_OVER,
    ),
    "a person committed": (NONE, ADDED, BEHIND, BranchAction.TAKE_REMOTE),
    "a person reset": (NONE, REWROTE, AHEAD | {"brings_back": True}, BranchAction.TAKE_REMOTE),
    "both committed": (ADDED, ADDED, {}, BranchAction.MERGE),
    "the agent pulled and committed": (ADDED, ADDED, AHEAD, BranchAction.KEEP_LOCAL),
    "the agent pulled, and a person committed again": (ADDED, ADDED, BEHIND, BranchAction.TAKE_REMOTE),
    "the agent committed and a person reset": (ADDED, REWROTE, AHEAD, BranchAction.CARRY_OVER),
    "the agent afixed and a person committed": (REWROTE, ADDED, {}, BranchAction.CARRY_OVER),
    "the agent reset and a person committed": (REWROTE, ADDED, BEHIND, BranchAction.CARRY_OVER),
    "both rewrote": (REWROTE, REWROTE, {}, BranchAction.CARRY_OVER),
    "no agreed head, ahead": (None, None, AHEAD, BranchAction.KEEP_LOCAL),
    "no agreed head, behind": (None, None, BEHIND, BranchAction.TAKE_REMOTE),
    "no agreed head, diverged": (None, None, {}, BranchAction.ASK_TO_MERGE),
}


@pytest.mark.parametrize(("local", "remote", "facts", "action"), TABLE.values(), ids=TABLE)
def test_the_action_follows_from_how_each_side_changed(local, remote, facts, action):
    assert choose(Comparison(local, remote, **facts)) == action


def test_the_remote_is_overwritten_only_if_no_persons_change_is_undone():
    for local, remote, ahead, behind, back, drops in product(SideChange, SideChange, *[(False, True)] * 4):
        if choose(Comparison(local, remote, ahead, behind, back, drops)) == BranchAction.KEEP_LOCAL:
            nothing_undone = not back and not drops and (remote == NONE or (ahead and remote == ADDED))
            assert (ahead and behind) or nothing_undone
