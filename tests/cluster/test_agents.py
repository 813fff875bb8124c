"""Runs each real agent from its example manifest, to show that a status means the same for all of them.

The variable AGENTS chooses the agents, as for `make up`. `custom` runs Claude Code's program without its
entry in the runner's catalog.
"""

from dataclasses import dataclass, field, replace

import pytest
import yaml

from agentsession.domain.names import CLONE, HOME, TOOLS
from dev import services
from dev.images import chosen_agents, local_dockerfile, local_image
from dev.kubectl import secret
from dev.layout import ROOT
from tests.cluster.harness.objects import merged
from tests.cluster.harness.sessions import PAUSE, commit, model_key, tool

MODEL_URL = services.MODEL_URL_IN_CLUSTER
IN_THE_DEFAULT_IMAGE = ("claude-code", "custom")
CHOSEN = chosen_agents(["claude-code"])
LATE_COMMIT = f"true; sleep 5; {commit().removeprefix('$ ')}"
OUTAGE = "error: 503 Service Unavailable\n"
FORBIDDEN = "error: 403 Forbidden\n"
TOO_LARGE = "error: 413 Request Entity Too Large\n"
NO_CREDIT = "error: 400 Your credit balance is too low to access the Anthropic API.\n"


@dataclass(frozen=True)
class Program:
    key: str
    env: dict[str, str]
    model: str
    tries: int
    """How many requests the agent makes before it reports a rate limit."""
    reports_cost: bool
    delegates: str
    """A script line that makes the agent run LATE_COMMIT in the background, or in a subagent if it can't."""
    outage: str
    errors: dict[str, str]
    """For each blocker reason, the provider's error, repeated until the agent gives up."""
    placeholders: dict[str, object] = field(default_factory=dict)


CLAUDE = Program(
    "ANTHROPIC_API_KEY",
    {"ANTHROPIC_BASE_URL": MODEL_URL},
    "claude-haiku-4-5",
    tries=3,
    reports_cost=True,
    delegates=tool("Bash", command=LATE_COMMIT, run_in_background=True),
    outage=3 * OUTAGE,
    errors={"access_denied": FORBIDDEN, "credit_exhausted": NO_CREDIT, "request_too_large": 2 * TOO_LARGE},
)
PROGRAMS = {
    "claude-code": CLAUDE,
    "codex": Program(
        "OPENAI_API_KEY",
        {"OPENAI_BASE_URL": f"{MODEL_URL}/v1"},
        "scripted",
        tries=3,
        reports_cost=False,
        delegates=tool("exec_command", cmd=LATE_COMMIT, yield_time_ms=300),
        outage=9 * OUTAGE,
        errors={
            "access_denied": 3 * FORBIDDEN,
            "credit_exhausted": "error: 429 You exceeded your current quota.\n",
            "request_too_large": 3 * TOO_LARGE,
        },
    ),
    "gemini": Program(
        "GEMINI_API_KEY",
        {"GOOGLE_GEMINI_BASE_URL": MODEL_URL},
        "gemini-2.5-pro",
        tries=3,
        reports_cost=False,
        delegates=tool("run_shell_command", command=LATE_COMMIT, is_background=True),
        outage=3 * OUTAGE,
        errors={
            "access_denied": FORBIDDEN,
            "credit_exhausted": 2 * "error: 429 Your prepayment credits are depleted.\n",
            "request_too_large": TOO_LARGE,
        },
    ),
    "opencode": Program(
        "ANTHROPIC_API_KEY",
        {"ANTHROPIC_BASE_URL": f"{MODEL_URL}/v1"},
        "anthropic/claude-haiku-4-5",
        tries=6,
        reports_cost=True,
        delegates=tool("task", description="Commit", prompt=f"$ {LATE_COMMIT}", subagent_type="general"),
        outage=6 * OUTAGE,
        # There is no `request_too_large`: opencode shortens its conversation after each 413.
        errors={"access_denied": FORBIDDEN, "credit_exhausted": NO_CREDIT},
    ),
    "custom": replace(
        CLAUDE,
        env=CLAUDE.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"},
        model="haiku",
        tries=1,
        outage=OUTAGE,
        errors=CLAUDE.errors | {"access_denied": 2 * FORBIDDEN},  # With this model, it retries once.
        placeholders={
            "image": None,
            "command": [f"{TOOLS}/agents/claude-code/node_modules/.bin/claude-agent-acp"],
        },
    ),
}


@pytest.fixture(params=[*CHOSEN, *(["custom"] if "claude-code" in CHOSEN else [])])
def agent_type(request):
    return request.param


@pytest.fixture
def program(agent_type):
    return PROGRAMS[agent_type]


@pytest.fixture(scope="session")
def image_with_chosen_agents(cluster):
    """Builds an image with the chosen agents, so the tests don't depend on those that `make up` last
    chose."""
    image = local_image("agent", CHOSEN)
    cluster.build(image, local_dockerfile())
    cluster.load(image)
    return str(image)


@pytest.fixture
def from_example(request, kubectl, new_project, agent_type, program):
    """Makes the example's project. Its Secret holds the provider's usual key and nothing else."""

    def create(*, key=None, env=None, files=None, **settings):
        example = yaml.safe_load((ROOT / f"manifests/examples/agents/{agent_type}.yaml").read_text())
        agent = merged(example["spec"]["agent"], program.placeholders) | settings
        agent["env"] = [{"name": name, "value": value} for name, value in (program.env | (env or {})).items()]
        kubectl.apply(secret(agent["secretName"], {program.key: key or model_key(kubectl)}))
        template = None
        if agent_type not in IN_THE_DEFAULT_IMAGE:
            container = {"name": "agent", "image": request.getfixturevalue("image_with_chosen_agents")}
            template = {"spec": {"containers": [container]}}
        return new_project(example["metadata"]["name"], files=files, agent=agent, podTemplate=template)

    return create


def hibernate(session):
    session.project.patch(timing={"hibernateAfter": "1s"})
    session.wait_for(runtime="exited/hibernated")
    session.pod.wait_until_gone()
    session.project.patch(timing={"hibernateAfter": "10m"})


def test_the_agent_gets_its_settings_and_keeps_its_conversation_after_an_interrupt_and_a_new_pod(
    kubectl, from_example, program
):
    server = {"name": "tickets", "command": "python", "args": [f"{CLONE}/tickets.py", f"{HOME}/token"]}
    project = from_example(
        model=program.model,
        instructions="Keep changes small.",
        env={"COLOUR": "green"},
        mcpServers=[server | {"env": [{"name": "TOKEN", "value": f"${{{program.key}}}"}]}],
        files={"tickets.py": (ROOT / "tests/cluster/harness/mcp_server.py").read_text()},
    )
    session = project.start(f"The task.\n{commit('log', '$COLOUR')}\nsay: I wrote it.")
    status = session.wait_for(session="idle/turn_ended", pr="open")
    assert status["result"]["summary"] == "I wrote it."
    assert session.exec("until [ -s ~/token ]; do [ $SECONDS -lt 60 ]; sleep 0.2; done; cat ~/token") == (
        model_key(kubectl)
    )

    session.send(f"{PAUSE}\n{commit('log', 'cancelled')}")
    session.wait_until_paused()
    session.send(commit("log", "urgent"), interrupt=True)
    before = session.wait_for(session="idle/turn_ended", turn=3)

    hibernate(session)
    session.send(commit("log", "later"))
    after = session.wait_for(session="idle/turn_ended", turn=4)

    assert session.read("log").split() == ["green", "urgent", "later"]
    told = project.conversation("echo later")
    assert [told.count(words) for words in ("Keep changes small.", "The task.", "echo urgent")] == [1, 1, 1]
    assert all(program.model.rpartition("/")[2] in each["model"] for each in project.model_requests())
    assert program.model.rpartition("/")[2] in after["usage"]["model"]
    assert after["runtime"]["crashes"] == 0
    if program.reports_cost:  # The new process's total includes the old one's, which must not count twice.
        three_turns, four_turns = (float(each["usage"]["costUSD"]) for each in (before, after))
        assert three_turns < four_turns < 2 * three_turns
    else:
        assert "costUSD" not in after["usage"]


def test_a_rejected_key_needs_a_new_one_and_a_rate_limit_passes_by_itself(
    kubectl, from_example, agent_type, program
):
    project = from_example(key="a-rejected-key")
    session = project.start(f"refuse: {program.tries}\n{commit('log', 'once')}")
    status = session.wait_for(session="stuck/auth_rejected", message="spec.agent.secretName")
    assert "a-rejected-key" not in str(status)

    project.set_secret(f"shop-{agent_type}", **{program.key: f"{model_key(kubectl)}\n"})
    project.reread_secrets()
    session.wait_for(session="stuck/provider_limit", message="rate or usage limit")

    session.wait_for(session="idle/turn_ended", pr="open", turn=1)
    assert session.read("log").split() == ["once"]


def test_a_person_denies_and_allows_commands_even_after_hibernation(from_example):
    session = from_example(permissions="ask").start(
        "\n".join(commit("log", word) for word in ("denied", "allowed", "late"))
    )

    def request_for(word):
        status = session.wait_for(session="needs_input/permission_requested", message=f"echo {word}")
        return status["activity"]["request"]["id"]

    session.send(request=request_for("denied"), answer="deny")
    session.send(request=request_for("allowed"), answer="allow")
    late = request_for("late")
    hibernate(session)
    session.send(request=late, answer="allow")

    session.wait_for(session="idle/turn_ended", pr="open")
    assert session.read("log").split() == ["allowed", "late"]


def test_no_error_of_the_provider_loses_or_repeats_a_message(from_example, program):
    project = from_example(model=program.model)
    waiting = [{"id": "waiting", "text": commit("log", "message")}]
    session = project.start(f"refuse: {program.tries}\n{commit('log', 'task')}", messages=waiting)
    session.wait_for(session="idle/turn_ended", turn=2)
    assert session.read("log").split() == ["task", "message"]

    session.send(program.outage + commit("outage"))
    session.wait(
        lambda found: (
            (status := found["status"])["session"]["state"] == "stuck"
            or (status["turn"]["number"] == 3 and status["turn"]["endedAt"])
        ),
        "the end of the outage, or an alarm",
    )
    assert session.read("outage") == "changed\n"
    told = project.conversation("Your turn was cut off.")
    assert [told.count(words) for words in ("echo task", "echo message", ">> outage")] == [1, 1, 1]

    for reason, error in program.errors.items():
        session.send(error + commit(reason))
        status = session.wait_for(session=f"stuck/{reason}")
        if reason == "credit_exhausted":
            session.pod.wait_until_gone()
        session.send("Go on.")
        session.wait_for(session="idle/turn_ended", turn=status["turn"]["number"] + 1)
        assert session.read(reason) == "changed\n"


def test_an_agent_whose_own_process_is_killed_is_told_so_and_gets_each_message_once(from_example):
    words = ["apple", "pear", "plum"]
    project = from_example()
    session = project.start(
        f"$ [ -e ~/killed ] || {{ touch ~/killed; kill -9 $PPID; }}\n{commit('log', 'task')}",
        messages=[{"id": word, "text": commit("log", word)} for word in words],
    )
    session.wait_for(session="idle/turn_ended", turn=4)
    assert session.read("log").split() == ["task", *words]
    told = project.conversation("echo plum")
    assert [told.count(each) for each in ("restarted after a crash", *words)] == [1, 1, 1, 1]


def test_background_or_subagent_work_is_pushed_before_the_session_is_done(from_example, program):
    session = from_example(model=program.model).start(program.delegates, doneWhen="TurnEnds", allowEmpty=True)
    assert session.wait_for(session="done")["session"]["reason"] == "turn_complete"
    assert session.read("change.txt") == "changed\n"
