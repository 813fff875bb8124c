from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.link import Delivery
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.state import inbox
from agentsession.runner.state.journal import Journal, State, StoredTurn
from agentsession.runner.state.pending import has_pending_text

VERSION_1 = Path(__file__).with_name("journal-v1.json")

turns = st.builds(StoredTurn, number=st.integers(0, 99), text=st.text())
states = st.builds(State, brief=st.text(), turn=st.none() | turns, epoch=st.integers(0, 9))


@contextmanager
def volume():
    with TemporaryDirectory() as folder:
        layout = Layout(volume=Path(folder))
        layout.state.mkdir()
        yield layout


def opened(layout):
    journal = Journal(layout, State(), lambda: None)
    journal.load()
    return journal


@settings(deadline=None, max_examples=50)
@given(states, states, st.integers(0, 300))
def test_an_interrupted_write_keeps_the_last_state_and_later_writes_work(stored, later, written):
    with volume() as layout:
        opened(layout).save(stored)
        (layout.state / "journal.json.new").write_bytes(later.model_dump_json().encode()[:written])
        journal = opened(layout)
        assert journal.state == stored
        journal.save(later)
        assert opened(layout).state == later


@settings(deadline=None, max_examples=50)
@given(
    st.integers(0, VERSION_1.stat().st_size - 3), st.binary(max_size=3).filter(lambda end: b"}" not in end)
)
def test_a_damaged_journal_is_refused_with_advice_and_left_unchanged(length, end):
    with volume() as layout:
        (path := layout.state / "journal.json").write_bytes(damaged := VERSION_1.read_bytes()[:length] + end)
        with pytest.raises(FailureError, match="delete the file"):
            opened(layout)
        assert path.read_bytes() == damaged


def test_a_later_version_is_refused():
    with volume() as layout:
        (layout.state / "journal.json").write_text('{"version": 2}')
        with pytest.raises(FailureError, match="later version"):
            opened(layout)


def test_a_journal_of_version_1_opens():
    state = State.model_validate_json(VERSION_1.read_bytes())
    assert (state.ledger.count, state.conversation.id, state.open_turn.text) == (
        2,
        "c0ffee",
        "Also cover refunds.",
    )
    assert (state.request.id, state.totals.cost_usd, state.limits_baseline.turns) == ("5f3a9c01de", 0.84, 1)


def test_answered_text_that_release_0_2_0_kept_is_not_sent_again():
    with volume() as layout:
        opened(layout).save(
            State(turn=StoredTurn(number=1, text="Fix it.", needs_brief=True, stage="answered"))
        )
        assert not has_pending_text(opened(layout).state)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans())))
def test_each_acknowledged_text_waits_for_the_agent_once_and_in_order(offers):
    state, acknowledged = State(), []
    for count, interrupt in offers:
        if taken := inbox.take(
            state, Delivery(ledger=Ledger(count=count), text=str(count), interrupt=interrupt)
        ):
            state = taken
            acknowledged.append(count)
    assert acknowledged == sorted(set(acknowledged))
    assert (state.turn.text.split() if state.turn else []) == list(map(str, acknowledged))
