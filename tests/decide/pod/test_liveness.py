"""Probing the pod and the agent, and what follows from a death."""

from dataclasses import replace

from agentsession.domain.facts import Death, Link, PodRead
from agentsession.domain.states import RuntimeReason
from tests.decide.given import CRASH, NO_FORGE, proposed, spawning, table, working

DRAINED = Death(RuntimeReason.DISRUPTED, "The pod was stopped from outside")
OUT_OF_MEMORY = Death(RuntimeReason.OUT_OF_MEMORY, "The agent ran out of memory")
ALIVE = ("working/task_in_progress", "alive/process_running")
IN_DOUBT = ("detecting/probe_failure", "probe_failed/probe_error")


def crash_loop(story, deaths, death=CRASH):
    for _ in range(deaths - 1):
        story.pod_dies(death).waits("1m").restarts("active")
    return story.pod_dies(death)


@table(
    "event, expected",
    {
        "both alive": (lambda s: s.ticks(5), ALIVE),
        "the agent answers from an unreachable node": (lambda s: s.pod_is(node_lost=True), ALIVE),
        "the agent answers from a pod evicted off a lost node": (
            lambda s: s.pod_is(node_lost=True, stopping=True),
            ALIVE,
        ),
        "a new operator has yet to dial": (lambda s: s.sees(link=None), ALIVE),
        "the runner does not answer": (lambda s: s.link_drops(), IN_DOUBT),
        "the watch shows no pod": (lambda s: s.sees(pod=None), IN_DOUBT),
        "the pod can't be read": (lambda s: s.sees(pod=None, pod_read=PodRead.FAILED), IN_DOUBT),
        "the pod is dead but its agent answers": (lambda s: s.pod_is(death=CRASH), IN_DOUBT),
        "the pod is alive but its agent is dead": (
            lambda s: s.reports("exited"),
            ("detecting/agent_process_exited", "exited/agent_exited"),
        ),
        "neither node nor runner answers": (
            lambda s: s.pod_is(node_lost=True).link_drops(),
            ("detecting/node_unreachable", "probe_failed/probe_error"),
        ),
        "the pod is shutting down": (
            lambda s: s.pod_is(stopping=True),
            ("detecting/pod_stopping", "probe_failed/probe_error"),
        ),
        "both dead": (lambda s: s.pod_dies(), ("detecting/agent_process_exited", "exited/crashed")),
        "out of memory": (
            lambda s: s.pod_dies(OUT_OF_MEMORY),
            ("detecting/runtime_lost", "exited/out_of_memory"),
        ),
        "a direct read finds no pod": (
            lambda s: s.sees(pod=None, pod_read=PodRead.GONE),
            ("detecting/runtime_lost", "missing/pod_gone"),
        ),
        "another pod has its name": (lambda s: s.gets_pod(), ("detecting/runtime_lost", "missing/pod_gone")),
    },
)
def test_the_probes_of_a_working_session(event, expected):
    story = event(working())
    assert (story.state, story.runtime) == expected
    assert (story.status.detecting is None) == (expected == ALIVE)
    assert story.told == []
    assert not {"StartAgentPod", "StopPod"} & {*story.effects}


@table("event", {"a failed probe": lambda s: s.link_drops(), "a missing pod": lambda s: s.sees(pod=None)})
def test_doubt_has_the_pod_read_directly(event):
    assert event(working()).effects == ["ReadPod"]


def test_doubt_that_has_not_changed_costs_no_request():
    assert working().link_drops().decides().effects == []


def test_one_bad_probe_of_a_quiet_agent_leaves_no_trace():
    story = working().waits("2m").reports("exited").ticks()
    assert story.state == "detecting/agent_process_exited"
    story.reports("active").ticks()
    assert (story.state, story.runtime) == ALIVE
    assert (story.status.runtime.pod_uid, story.status.detecting, story.told) == ("pod-1", None, [])


def test_a_signal_from_an_earlier_pod_ends_no_episode():
    story = working()
    late = Link("pod-0", story.facts.link.report, story.now)
    assert story.link_drops().sees(link=late).state == "detecting/probe_failure"


def test_a_pod_on_a_lost_node_is_never_given_up_and_the_remedy_is_named():
    story = working().pod_is(node_lost=True).link_drops().ticks(3).pod_is(stopping=True).waits("48h")
    assert (story.state, story.effects) == ("stuck/node_unreachable", [])
    assert "node-a" in story.message
    assert "out-of-service" in story.message


@table(
    "event, crashes",
    {
        "an exit": (lambda s: s.pod_dies(), 1),
        "running out of memory": (lambda s: s.pod_dies(OUT_OF_MEMORY), 1),
        "an eviction under node pressure": (lambda s: s.pod_dies(DRAINED), 0),
        "a deletion": (lambda s: s.sees(pod=None).sees(pod_read=PodRead.GONE), 0),
    },
)
def test_a_new_pod_resumes_the_turn_and_nobody_is_alarmed(event, crashes):
    story = event(working()).ticks(5)
    assert story.status.session.state == "not_started"
    assert story.sees(pod=None).effects == ["StartAgentPod"]
    story.restarts("active")
    assert (story.state, story.runtime) == ALIVE
    assert (story.status.runtime.crashes, story.told, story.effects) == (crashes, [], [])


def test_a_dead_pod_is_removed_before_another_takes_its_name():
    assert working().pod_dies(DRAINED).waits("1s").effects == ["StopPod"]


def test_each_crash_in_a_row_waits_longer_up_to_a_minute():
    story, pauses = working({"limits": {"relaunches": 10}}), []
    for _ in range(7):
        pauses.append((story.pod_dies().decision.requeue_at - story.now).total_seconds())
        story.waits("1m").restarts("active")
    assert pauses == [2, 4, 8, 16, 32, 60, 60]


def test_drains_never_use_up_the_relaunches():
    story = crash_loop(working(), 6, DRAINED).waits("1m")
    assert (story.status.ended, story.status.runtime.crashes, story.effects) == (False, 0, ["StopPod"])


def test_the_last_allowed_crash_is_still_relaunched():
    assert crash_loop(working(), 3).waits("2m").sees(pod=None).effects == ["StartAgentPod"]


@table(
    "death, reason",
    {"exits": (CRASH, "agent_process_exited"), "out of memory": (OUT_OF_MEMORY, "runtime_lost")},
)
def test_one_crash_too_many_ends_the_session_once_no_activity_is_recent(death, reason):
    story = crash_loop(working(), 4, death)
    assert story.waits("59s").state == f"detecting/{reason}"
    assert story.waits("1s").state == f"terminated/{reason}"
    assert death.message in story.message
    assert story.told == [f"The session has failed ({reason})"]


def test_a_finished_turn_resets_the_count_of_crashes():
    story = crash_loop(working(), 3).waits("1m").restarts("active")
    assert story.ends_turn("c1").status.runtime.crashes == 0


def test_a_pod_that_dies_before_its_agent_resumes_counts_as_a_crash():
    story = working().pod_dies().waits("2s").sees(pod=None).gets_pod().pod_dies()
    assert (story.state, story.status.runtime.crashes) == ("detecting/agent_process_exited", 2)


def test_an_agent_that_dies_while_it_waits_is_found_dead_and_its_question_stands():
    story = working().asks_permission().reports("exited").pod_dies()
    assert (story.runtime, story.status.activity.state) == ("exited/hibernated", "waiting_input")
    assert (story.state, story.status.runtime.last_death.reason) == (
        "needs_input/permission_requested",
        "crashed",
    )
    assert len(story.told) == 1


def test_a_kill_outranks_a_pod_found_gone_in_the_same_decision():
    story = working()
    story.facts = replace(story.facts, pod=None, pod_read=PodRead.GONE)
    assert story.asks(state="Killed").state == "terminated/manually_killed"
    assert "StartAgentPod" not in story.effects
    assert story.told == []


def test_a_kill_keeps_an_earlier_cause_of_death():
    story = crash_loop(working(), 4).waits("1m").asks(state="Killed")
    assert story.state == "terminated/agent_process_exited"


@table(
    "stopped, state, reason",
    {
        "hibernated": (lambda: proposed().hibernates(), "idle/turn_ended", "hibernated"),
        "suspended": (lambda: working().asks(state="Suspended"), "idle/suspended", "suspended"),
        "done": (lambda: working(NO_FORGE).ends_turn("c1"), "done/turn_complete", "finished"),
    },
)
def test_a_pod_that_the_operator_stopped_alarms_nobody(stopped, state, reason):
    story = stopped().link_drops().sees(pod=None, pod_read=PodRead.GONE).ticks(5)
    assert (story.state, story.runtime) == (state, f"exited/{reason}")
    assert "Detecting" not in story.reasons


def test_the_cause_of_a_death_is_kept_for_the_next_pod_and_no_later_one():
    story = working().pod_dies(Death(RuntimeReason.OUT_OF_MEMORY, "Killed")).waits("2s").sees(pod=None)
    assert (story.effects, story.status.runtime.last_death.reason) == (["StartAgentPod"], "out_of_memory")
    assert story.gets_pod().reports("active").status.runtime.last_death is None


@table(
    "story, state",
    {
        "running": (working, "detecting/probe_failure"),
        "starting": (lambda: spawning().gets_pod().waits("5s"), "not_started/project_not_ready"),
    },
)
def test_withheld_reports_show_with_the_projects_problem(story, state):
    story = story().under(problem="Secret npm can't be read").sees(link=None, reports_withheld=True)
    assert (story.state, "Secret npm" in story.message) == (state, True)
