"""The scripted model must understand the runner's prompts, or cluster tests lose or repeat commands."""

import pytest

from agentsession.domain.protocol.conversation import PermissionRequest
from agentsession.runner.agent.prompts import compose
from agentsession.runner.state.journal import AgentConversation, Question, State, StoredTurn
from dev.model.script import Conversation, Run, reply

SCRIPT = "$ one\n$ two\n$ three"


def continuation(answer=None):
    request = PermissionRequest(id="r", title="two")
    question = answer and Question(request=request, fingerprint="f", answer=answer)
    turn = StoredTurn(number=1, text=SCRIPT, stage="prompted", question=question)
    return compose(
        State(turn=turn, conversation=AgentConversation(id="t", agent="custom", prompted=True)), ""
    )[1].full_text


@pytest.mark.parametrize(
    ("stored", "begun", "answer", "expected"),
    [
        (SCRIPT, 2, None, "three"),
        (SCRIPT, 0, None, "one"),
        ("$ an earlier message", 1, None, "one"),
        (SCRIPT, 2, "allow", "two"),
        (SCRIPT, 1, "allow", "two"),
        (SCRIPT, 2, "deny", "three"),
    ],
)
def test_the_scripted_model_goes_on_where_a_turn_was_cut_off(stored, begun, answer, expected):
    conversation = Conversation((stored,), ("",) * begun, has_shell=True).with_message(continuation(answer))
    assert reply(conversation) == Run(expected)
    assert reply(conversation.with_message(continuation())) == Run(expected)


def test_a_message_that_starts_with_a_path_is_not_sent_as_a_slash_command():
    state = State(
        turn=StoredTurn(number=1, text="/clear is a 404."),
        conversation=AgentConversation(id="t", agent="custom"),
    )
    assert compose(state, "")[1].full_text == "The message:\n/clear is a 404."
