"""What becomes of an issue, given its labelling, its sessions and its comment."""

from dataclasses import replace

from agentsession.decide.project import intake
from agentsession.decide.project.intake import ORIGIN, CreateSession, IssueSource, IssueState
from agentsession.domain.forge import LabelledIssue
from agentsession.domain.names import Key
from tests.decide import given
from tests.decide.given import table

SOURCE = IssueSource(Key("team", "shop"), "https://github.com/acme/shop", "agent")
ISSUE = LabelledIssue(12, "https://github.com/acme/shop/issues/12", "Fix", "It", "1", "dev", True, True)
AGAIN = replace(ISSUE, event_id="2")
UNRECORDED = replace(ISSUE, event_id="", labelled_by="", labeller_can_write=False)


def origin(issue=ISSUE, source=SOURCE):
    return intake.next_step(source, IssueState(issue), "").origin


def made(issue=ISSUE, name=None, project="shop", **changes):
    found = origin(issue).replace(**changes)
    annotations = {ORIGIN: found.model_dump_json()}
    return given.session(name or found.session_name(project), {"annotations": annotations}, project=project)


def case(issue, *sessions):
    return intake.issue_states(SOURCE, [issue] if issue else [], sessions)[12]


def comment(issue, *sessions, before=""):
    return intake.next_step(SOURCE, case(issue, *sessions), before).text


SERVED, SERVED_AGAIN = comment(ISSUE, made()), comment(AGAIN, made(AGAIN))
DELETED = comment(ISSUE, before=SERVED)
REFUSED = comment(UNRECORDED)


@table(
    ("found", "before", "expected"),
    {
        "a writer's label starts a session": (case(ISSUE), "", CreateSession),
        "labelling again starts another": (case(AGAIN, made()), SERVED, CreateSession),
        "also after a deletion": (case(AGAIN), DELETED, CreateSession),
        "also after a refusal": (case(AGAIN), REFUSED, CreateSession),
        "a marker later in the comment is no memory": (case(ISSUE), f"Title {SERVED}", CreateSession),
        "a reader's label starts none": (case(replace(ISSUE, labeller_can_write=False)), "", "write access"),
        "nor does one that nobody is known to have put": (case(UNRECORDED), "", "write access"),
        "nor a text that may have changed": (
            case(replace(ISSUE, text_trusted=False)),
            "",
            "may have changed",
        ),
        "a session without a comment gets one": (case(ISSUE, made()), "", "waiting to start"),
        "also once the label is gone": (case(None, made()), "", "waiting to start"),
        "a true comment is left alone": (case(ISSUE, made()), SERVED, None),
        "later edits change nothing": (case(replace(ISSUE, text_trusted=False), made()), SERVED, None),
        "nor does a lost record of the labelling": (case(UNRECORDED, made()), SERVED, None),
        "a deleted session is not made again": (case(ISSUE), SERVED, "has since been deleted"),
        "which is said once": (case(ISSUE), DELETED, None),
        "the newest session has the comment": (case(None, made(), made(AGAIN)), SERVED_AGAIN, None),
        "and an older one never takes it back": (case(None, made()), SERVED_AGAIN, None),
    },
)
def test_the_next_step(found, before, expected):
    step = intake.next_step(SOURCE, found, before)
    if isinstance(expected, str):
        assert expected in step.text
    else:
        assert (step and type(step)) is expected


def test_a_refusal_does_not_forget_what_was_served():
    refused = comment(replace(AGAIN, labeller_can_write=False), before=SERVED)
    assert intake.next_step(SOURCE, case(ISSUE), refused).unless_exists == made().key.name


@table(
    ("story", "words"),
    {
        "starting": (given.spawning, ["**waiting to start**"]),
        "working": (given.working, ["**working**"]),
        "proposed": (given.proposed, ["**pr_open**", "(open): https://github.com/acme/shop/pull/7"]),
        "merged": (given.merged, ["**merged**", "(merged): https://"]),
        "killed": (given.killed, ["**killed**", "(open): https://"]),
    },
)
def test_the_comment_shows_the_status_and_the_pull_request(story, words):
    text = comment(ISSUE, made().replace(status=story().status))
    assert all(each in text for each in (*words, f"kubectl agent show -n team {made().key.name}"))


def test_the_comment_leaves_out_the_statuss_message():
    story = given.working().is_blocked("agent_error", "An internal host refused")
    assert "internal" not in comment(ISSUE, made().replace(status=story.status))


@table(
    ("found", "count"),
    {
        "still labelled": (case(ISSUE, made()), 0),
        "closed or unlabelled": (case(None, made()), 1),
        "labelled again between two looks": (case(AGAIN, made(), made(AGAIN)), 1),
        "the forge has lost the record": (case(UNRECORDED, made()), 0),
        "acted on before, and restored by a person": (case(None, made(released=True)), 0),
        "the project now asks about another label": (case(None, made(label="bot")), 0),
        "or spells it differently": (case(None, made(label="Agent")), 1),
    },
)
def test_which_sessions_are_withdrawn(found, count):
    assert [each.labelling for _, each in intake.withdrawn(SOURCE, found)] == [origin().labelling] * count


@table(
    "session",
    {
        "a person's": given.session(issue=12),
        "a copy under another name": made(name="copy"),
        "another project's": made(project="other"),
        "one from the project's earlier repository": made(repository="https://github.com/acme/old"),
        "one with a mangled annotation": given.session(made().key.name, {"annotations": {ORIGIN: "{"}}),
    },
)
def test_other_sessions_are_not_intakes(session):
    assert intake.issue_states(SOURCE, [], [session]) == {}


def test_only_a_labelling_without_a_session_is_unserved():
    found = (case(ISSUE), case(AGAIN, made()), case(ISSUE, made()), case(None, made()))
    assert [intake.lacks_session(SOURCE, each) for each in found] == [True, True, False, False]


def test_projects_with_long_names_that_begin_alike_get_valid_names_of_their_own():
    projects = [f"{'a' * 29}.{ending * 200}" for ending in "xy"]
    names = {origin(source=replace(SOURCE, project=Key("team", p))).session_name(p) for p in projects}
    assert len(names) == 2
    assert all(name.startswith(f"{'a' * 29}-12-") and len(name) <= 63 for name in names)
