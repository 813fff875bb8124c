"""People are notified only when they are needed, and at least once."""

from agentsession.domain.effects import PostNotice
from agentsession.domain.states import Reason
from tests.decide.given import NO_FORGE, PASSED, REQUEST, REVIEW, proposed, pull, table, working

ALL_COMPLETE = ["Every session of project shop is complete"]


def posts(story):
    return [
        effect.notice
        for effect in story.decision.effects
        if isinstance(effect, PostNotice) and effect.may_start
    ]


@table(
    "event, command",
    {
        "a question": (lambda s: s.asks_permission(), "answer -n team fix allow"),
        "a blocker": (lambda s: s.is_blocked(Reason.DISK_FULL), "show -n team fix"),
        "a death": (lambda s: s.pod_dies().waits("1m"), "restore -n team fix"),
        "nothing to show": (lambda s: s.ends_turn(), 'send -n team fix "..."'),
    },
)
def test_a_notice_ends_with_the_command_to_type(event, command):
    (notice,) = posts(event(working({"limits": {"relaunches": 0}})))
    assert notice.text.endswith(f"\nkubectl agent {command}")


def test_a_notice_says_what_happened_who_asked_and_where():
    (notice,) = posts(proposed(requestedBy="@reviewer").gets_message().takes_delivery().asks_permission())
    assert notice.title == "team/fix: The agent asks for permission"
    assert notice.text.splitlines()[:3] == [REQUEST.title, "Requested by reviewer", pull().url]


def test_a_notice_is_posted_until_it_has_arrived_and_never_again():
    story = working().asks_permission()
    (notice,) = posts(story)
    assert posts(story.waits("1h")) == [notice]
    assert posts(story.sees(sent_notices=frozenset({notice.id}))) == []
    assert story.sees(sent_notices=frozenset()).status.outbox == ()


def test_each_permission_request_gets_its_own_notice():
    story = (
        working()
        .asks_permission()
        .reports("waiting_input", request=REQUEST.replace(id="request-2", title="ls"))
    )
    assert len({notice.id for notice in posts(story)}) == 2


def test_a_broken_receiver_delays_nothing_and_the_outbox_keeps_the_newest():
    story = working()
    for number in range(25):
        story.reports("waiting_input", request=REQUEST.replace(id=str(number), title=f"Effect {number}"))
    assert [notice.text.split()[1] for notice in posts(story)] == [str(number) for number in range(5, 25)]
    assert story.gets_message(request="24", answer="deny").sending == ["m1"]


def test_with_no_receiver_there_is_only_the_event():
    story = working({"notify": None}).asks_permission()
    assert (story.status.outbox, "AgentNeedsInput" in story.reasons) == ((), True)


def test_a_project_can_silence_an_alert():
    assert working({"reactions": {"agent-stuck": {"action": "none"}}}).waits("1h").told == []


def test_notices_wait_for_a_missing_project_and_go_with_a_removed_receiver():
    assert len(working().asks_permission().loses_project().told) == 1
    assert working().asks_permission().under({"notify": None}).told == []


def test_an_answer_for_the_pull_request_waits_until_a_restore_has_found_it_again():
    story = proposed().reads(pull(feedback=(REVIEW,))).takes_delivery().ends_turn("c2")
    answer = posts(story)
    assert posts(story.asks(state="Killed").waits("1m").asks(state="Running")) == []
    assert posts(story.reads_again()) == answer != []


def test_a_green_pull_request_is_not_announced_while_the_agent_still_works_on_it():
    story = proposed().gets_message().takes_delivery().reads(pull(checks=(PASSED,)))
    assert story.told == []
    assert story.ends_turn().told == ["Pull request #7 is ready to merge"]


def test_only_the_projects_last_session_to_complete_says_that_all_are():
    assert working(NO_FORGE).ends_turn("c1").waits("1h").told == ALL_COMPLETE
    story = proposed().sees(others_unfinished=True).reads(pull("merged"))
    assert story.sees(others_unfinished=False).told == []
