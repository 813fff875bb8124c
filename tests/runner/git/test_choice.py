from itertools import product

import pytest

from agentsession.runner.git.choice import Action, Change, Comparison, choose

NONE, ADDED, REWROTE = Change
AHEAD, BEHIND = {"local_has_remote": True}, {"remote_has_local": True}

TABLE = {
    "equal": (ADDED, ADDED, AHEAD | BEHIND, Action.KEEP_LOCAL),
    "the agent committed": (ADDED, NONE, AHEAD, Action.KEEP_LOCAL),
    "the agent amended": (REWROTE, NONE, {}, Action.KEEP_LOCAL),
    "the agent reset": (REWROTE, NONE, BEHIND, Action.KEEP_LOCAL),
    "the agent reset over a person": (REWROTE, NONE, BEHIND | {"drops_theirs": True}, Action.ASK_TO_RESTORE),
    "the agent went back to a removed commit": (
        ADDED,
        NONE,
        AHEAD | {"brings_back": True},
        Action.CARRY_OVER,
    ),
    "a person committed": (NONE, ADDED, BEHIND, Action.TAKE_REMOTE),
    "a person reset": (NONE, REWROTE, AHEAD | {"brings_back": True}, Action.TAKE_REMOTE),
    "both committed": (ADDED, ADDED, {}, Action.MERGE),
    "the agent pulled and committed": (ADDED, ADDED, AHEAD, Action.KEEP_LOCAL),
    "the agent pulled, and a person committed again": (ADDED, ADDED, BEHIND, Action.TAKE_REMOTE),
    "the agent committed and a person reset": (ADDED, REWROTE, AHEAD, Action.CARRY_OVER),
    "the agent amended and a person committed": (REWROTE, ADDED, {}, Action.CARRY_OVER),
    "the agent reset and a person committed": (REWROTE, ADDED, BEHIND, Action.CARRY_OVER),
    "both rewrote": (REWROTE, REWROTE, {}, Action.CARRY_OVER),
    "no agreed head, ahead": (None, None, AHEAD, Action.KEEP_LOCAL),
    "no agreed head, behind": (None, None, BEHIND, Action.TAKE_REMOTE),
    "no agreed head, diverged": (None, None, {}, Action.ASK_TO_MERGE),
}


@pytest.mark.parametrize(("local", "remote", "facts", "action"), TABLE.values(), ids=TABLE)
def test_the_choice(local, remote, facts, action):
    assert choose(Comparison(local, remote, **facts)) == action


def test_the_remote_is_overwritten_only_if_that_undoes_nothing_of_a_persons():
    for local, remote, ahead, behind, back, drops in product(Change, Change, *[(False, True)] * 4):
        if choose(Comparison(local, remote, ahead, behind, back, drops)) == Action.KEEP_LOCAL:
            nothing_undone = not back and not drops and (remote == NONE or (ahead and remote == ADDED))
            assert (ahead and behind) or nothing_undone
