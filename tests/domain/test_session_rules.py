"""The rules that `decide` and the read model share."""

import subprocess
import sys

from agentsession.domain.session_rules import PendingMessage, asks_for_restore, deliverable_slice
from tests.decide.given import table


@table(
    "activity, pending, taken",
    {
        "a ready agent takes one message": ("ready", "text text", [0]),
        "so does an idle one": ("idle", "text text", [0]),
        "so does one that has no pod": ("exited", "text text", [0]),
        "a working agent takes none": ("active", "text text", []),
        "a blocked agent takes all": ("blocked", "text text", [0, 1]),
        "an interrupt takes earlier messages along": ("active", "text interrupt text", [0, 1]),
        "an answer goes first and alone": ("waiting_input", "interrupt answer text", [1]),
        "there may be none": ("ready", "", []),
    },
)
def test_which_pending_messages_are_delivered_next(activity, pending, taken):
    messages = [PendingMessage(kind == "answer", kind == "interrupt") for kind in pending.split()]
    assert list(range(len(messages)))[deliverable_slice(messages, activity)] == taken


@table(
    "killed, was_killed, restores, expected",
    {
        "Killed back to Running": (False, True, 1, True),
        "restores raised": (False, False, 2, True),
        "not while it is still Killed": (True, True, 2, False),
        "not a restore that was handled": (False, False, 1, False),
    },
)
def test_what_asks_for_a_restore(killed, was_killed, restores, expected):
    asks = asks_for_restore(killed=killed, was_killed=was_killed, restores=restores, handled_restores=1)
    assert asks == expected


def test_the_read_model_imports_no_pydantic():
    code = "import sys, agentsession.domain.read_model.advice; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
