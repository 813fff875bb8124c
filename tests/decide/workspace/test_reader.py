"""The reader pod, which shows the CLI what is on a volume."""

from dataclasses import replace

from agentsession.domain.facts import Pod, Role
from agentsession.domain.names import READ_REQUEST
from tests.decide.given import new, table, working


def reading():
    story = working().annotated({READ_REQUEST: "1"})
    return story.sees(reader=Pod("fix-read", "pod-9", Role.READER, story.now, request="1"))


def test_a_reader_starts_on_the_node_that_has_the_volume():
    (effect,) = working().annotated({READ_REQUEST: "1"}).decision.effects
    assert (effect.request, effect.node) == ("1", "node-a")


def test_no_reader_starts_without_a_claim():
    assert new().annotated({READ_REQUEST: "1"}).effects == []


@table(
    "then, effects",
    {
        "is left to its work": (lambda s: s.waits("4m"), []),
        "is stopped after five minutes": (lambda s: s.waits("5m"), ["StopPod"]),
        "is stopped once": (lambda s: s.waits("5m").sees(reader=replace(s.facts.reader, stopping=True)), []),
        "is not started twice for one request": (lambda s: s.sees(reader=None), []),
        "gives way to a new request": (lambda s: s.annotated({READ_REQUEST: "2"}), ["StopPod"]),
        "does not hold up a deletion": (
            lambda s: s.sees(claim=replace(s.facts.claim, terminating=True)),
            ["StopPod"],
        ),
    },
)
def test_the_reader_pod(then, effects):
    assert then(reading()).effects == effects
