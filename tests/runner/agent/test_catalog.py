"""How a catalog row affects an agent's start. tests/cluster/test_agents.py runs the real programs."""

import json
import shutil
import tomllib

import pytest

from agentsession.domain.resources.agent import Agent, AgentType
from agentsession.runner.agent.catalog import CATALOG, CatalogRow
from tests.runner.pods import fake_agent


@pytest.fixture
def row(monkeypatch):
    """Returns a function that sets the fake agent's catalog row."""
    return lambda **fields: monkeypatch.setitem(CATALOG, AgentType.CUSTOM, CatalogRow(**fields))


def config(agent_type, variable, env, model=None):
    return json.loads(CATALOG[agent_type].env(Agent(type=agent_type, model=model), env)[variable])


def test_every_agent_type_has_a_row_whose_settings_files_parse():
    assert set(CATALOG) == set(AgentType)
    parsers = {"json": json.loads, "toml": tomllib.loads}
    files = {name: text for row in CATALOG.values() for name, text in row.files.items() if text}
    assert all(parsers[name.rpartition(".")[2]](text) for name, text in files.items())


@pytest.mark.parametrize(
    ("env", "model", "disabled"),
    [
        ({"ANTHROPIC_API_KEY": "key"}, None, ["opencode"]),
        ({"OPENCODE_API_KEY": "key"}, None, []),
        ({}, "opencode/any", []),
    ],
)
def test_opencode_uses_its_makers_service_only_when_that_is_chosen(env, model, disabled):
    assert config("opencode", "OPENCODE_CONFIG_CONTENT", env, model)["disabled_providers"] == disabled


def test_codex_needs_only_a_key_and_accepts_another_base_url():
    def provider(**env):
        found = config("codex", "CODEX_CONFIG", env)
        return found["model_providers"][found["model_provider"]]

    assert provider(OPENAI_API_KEY="key")["env_key"] == "OPENAI_API_KEY"
    assert "base_url" not in provider(CODEX_API_KEY="key")
    assert provider(CODEX_API_KEY="key", OPENAI_BASE_URL="http://model/v1")["base_url"] == "http://model/v1"
    assert config("codex", "CODEX_CONFIG", {}) == {}


def test_gemini_looks_for_the_clouds_own_credentials_only_for_vertex():
    def detection(**env):
        return CATALOG["gemini"].env(Agent(type="gemini"), env).get("METADATA_SERVER_DETECTION")

    assert (detection(), detection(GOOGLE_CLOUD_PROJECT="shop")) == ("none", None)


async def test_the_project_overrides_a_rows_environment(session, row):
    row(env=lambda _, given: {"COLOUR": "the row's", "SEEN": given["KEY"]})
    (session.layout.agent_secret / "KEY").write_text("the-key\n")
    await session.start(agent=fake_agent(env=[{"name": "COLOUR", "value": "the project's"}]))
    env = session.agent_requests("initialize")[0]["env"]
    assert (env["COLOUR"], env["SEEN"]) == ("the project's", "the-key")


async def test_a_rows_settings_are_written_unless_setup_has_written_its_own(session, row):
    row(files={".agent/ours": "the row's", "theirs": "the row's"})
    await session.start(setup_once="printf mine > ~/theirs")
    assert [(session.layout.home / name).read_text() for name in (".agent/ours", "theirs")] == [
        "the row's",
        "mine",
    ]


@pytest.mark.parametrize(("version", "method"), [(1, "authenticate"), (2, "auth/login")])
async def test_each_start_logs_in_with_the_current_key_and_its_method(session, row, version, method):
    row(logins={"ABSENT": "other", "KEY": "by-key"})
    (session.layout.agent_secret / "KEY").write_text("the-first-key")
    await session.start(agent=fake_agent(version))
    (session.layout.agent_secret / "KEY").write_text("the-second-key")
    await session.start()
    logins = [(each["params"]["methodId"], each["env"]["KEY"]) for each in session.agent_requests(method)]
    assert logins == [("by-key", "the-first-key"), ("by-key", "the-second-key")]


async def test_an_agent_loads_during_setup_and_gets_its_first_request_after_it(session, row):
    row(loads_early=True)
    agent = fake_agent()
    command = ("sh", "-c", 'echo $$ >>~/pids; exec "$@"', "sh", *agent.command)
    script = "until test -s ~/pids; do sleep 0.01; done; test ! -e ~/requests"
    await session.start(agent=agent.replace(command=command), setup_every_start=script)
    assert session.agent_requests("session/new")[0]["params"]["cwd"] == str(session.layout.clone)
    assert len((session.layout.home / "pids").read_text().split()) == 1


async def test_an_agent_that_could_not_load_early_is_started_again_without_a_failure(session, row):
    row(loads_early=True)
    agent = fake_agent()
    command = ("sh", "-ec", 'echo $$ >~/pid; test -e README; exec "$@"', "sh", *agent.command)
    script = "until test -s ~/pid && ! kill -0 $(cat ~/pid); do sleep 0.01; done"
    await session.start(agent=agent.replace(command=command), setup_every_start=script)
    assert "did not start" not in session.transcript


async def test_a_node_agent_uses_the_images_compiled_code_and_its_children_do_not(session, row):
    row(command=("agent",))
    tools = session.layout.tools
    for folder in ("bin", "agents/custom/compiled", "agents/custom/node_modules/.bin"):
        (tools / folder).mkdir(parents=True)
    (tools / "bin/node").symlink_to(shutil.which("node"))
    (tools / "agents/custom/node_modules/.bin/agent").write_text(
        "#!/usr/bin/env node\n"
        "console.error(module.constructor.getCompileCacheDir(), process.env.NODE_COMPILE_CACHE)"
    )
    await session.launch(agent=Agent(type="custom"))
    *_, cache, inherited = (await session.until(lambda report: report.message)).message.split()
    assert ("agents/custom/compiled" in cache, inherited) == (True, "undefined")
