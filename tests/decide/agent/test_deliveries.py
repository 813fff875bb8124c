"""People's messages: each once, in order, when the agent can take it."""

from agentsession.domain.effects import Deliver
from agentsession.domain.states import Reason
from tests.decide.given import FAILED, REQUEST, message, proposed, pull, spawning, table, working

ALLOW = message("yes", request=REQUEST.id, answer="allow")
STOP = message("stop", interrupt=True)
TWO = [message("m1"), message("m2")]


def waiting():
    return working().asks_permission()


@table(
    "agent, messages, sending",
    {
        "a ready agent takes one at a time": (proposed, TWO, ["m1"]),
        "a working agent takes none": (working, TWO, []),
        "nor does one that waits for an answer": (waiting, TWO, []),
        "a blocked agent takes all": (lambda: working().is_blocked(Reason.LIMIT_REACHED), TWO, ["m1", "m2"]),
        "an interrupt does not wait": (working, [STOP, *TWO], ["stop"]),
        "an interrupt takes earlier ones along": (working, [*TWO, STOP], ["m1", "m2", "stop"]),
        "an answer goes ahead": (waiting, [*TWO, ALLOW], ["yes"]),
        "a person goes ahead of a reaction": (lambda: proposed().reads(pull(checks=(FAILED,))), TWO, ["m1"]),
        "the task goes first": (lambda: spawning().gets_pod().reports(), TWO, []),
        "an ended session takes none": (lambda: proposed().asks(state="Killed"), TWO, []),
    },
)
def test_what_is_sent(agent, messages, sending):
    assert agent().asks(messages=messages).sending == sending


def test_a_message_is_recorded_only_once_it_is_acknowledged():
    story = proposed().asks(messages=TWO)
    offered = story.delivery
    assert (story.waits("1m").delivery, story.status.delivered.messages) == (offered, ())
    assert story.takes_delivery().status.delivered.messages == ("m1",)
    assert story.ends_turn().sending == ["m2"]
    assert story.takes_delivery().ends_turn().sending == []


def test_a_message_that_is_removed_and_applied_again_is_not_repeated():
    story = proposed().gets_message().takes_delivery().ends_turn().asks(messages=[])
    assert story.gets_message().sending == []


def test_the_memory_of_messages_is_bounded_but_never_forgets_one_that_is_in_the_spec():
    story = proposed().gets_message("first").takes_delivery()
    ledger = story.status.delivered.replace(count=300, messages=tuple(map(str, range(250))))
    story.reports("active", ledger=ledger).ends_turn()
    assert (story.sending, len(story.status.delivered.messages)) == ([], 201)


def test_an_answer_is_for_one_request_and_no_other():
    story = waiting().gets_message(request="request-0", answer="allow")
    assert (story.sending, story.reasons[-1]) == ([], "AnswerIgnored")
    assert story.reports("waiting_input", request=REQUEST.replace(id="request-0")).sending == []


def test_an_answer_after_hibernation_resumes_the_turn():
    story = waiting().hibernates().asks(messages=[ALLOW])
    assert story.effects == ["StartAgentPod"]
    assert story.restarts("waiting_input").sending == ["yes"]
    assert story.takes_delivery().state == "working/task_in_progress"


def test_a_wake_whose_message_can_never_be_delivered_says_why_and_becomes_stuck():
    story = (
        proposed()
        .hibernates()
        .gets_message()
        .restarts()
        .sees(failures={Deliver: "No issue 412"})
        .waits("11m")
    )
    assert (story.status.session.state, len(story.told)) == ("stuck", 1)
    assert "No issue 412" in story.message


def test_a_conversation_that_is_gone_gets_the_task_again_and_the_session_says_so_for_one_turn():
    story = proposed().hibernates().gets_message().restarts(briefed=False)
    assert (story.sending, story.delivery.with_brief) == (["m1"], True)
    assert "conversation is gone" in story.takes_delivery().message
    assert story.ends_turn().gets_message("m2").takes_delivery().message is None
    assert story.reasons.count("ConversationRenewed") == 1


def test_a_turn_lost_with_its_volume_starts_again_from_the_task():
    story = working().pod_dies().waits("2s").loses_volume()
    assert (story.delivery.with_brief, story.delivery.ledger.count) == (True, 2)


def test_the_forge_is_asked_before_a_lost_task_is_repeated():
    story = working().pod_dies().waits("2s").sees(forge=None).loses_volume()
    assert (story.delivery, story.decision.watch) == (None, (story.session.branch, None))
    assert story.reads(None).delivery.with_brief


def test_a_lost_volume_repeats_neither_a_proposed_task_nor_old_messages():
    story = (
        proposed()
        .gets_message("m1")
        .takes_delivery()
        .ends_turn()
        .hibernates()
        .gets_message("m2")
        .loses_volume()
    )
    assert (story.sending, story.delivery.with_brief) == (["m2"], True)


@table(
    "loss, start",
    {
        "with its volume": (lambda s: s.loses_volume(), "the pushed branch"),
        "on a kept volume": (lambda s: s.restarts(briefed=False), "the same files"),
        "and briefed again at once": (lambda s: s.restarts(renewed_at=1), "the same files"),
    },
)
def test_a_new_conversation_is_said_to_start_from_what_is_really_left(loss, start):
    story = loss(proposed().hibernates().gets_message()).takes_delivery()
    assert story.message == f"The earlier conversation is gone: this one starts from the task and {start}"
    assert story.reasons.count("ConversationRenewed") == 1
