"""How each agent is started and told its model and permission mode. A new agent is one row.

Each row makes its agent speak to the model's provider and to nobody else, and give up on a refused
request soon: an agent's own retries are invisible, and the runner's show in the status.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agentsession.domain.base import Json
from agentsession.domain.resources.agent import Agent, AgentType
from agentsession.runner.agent.transcriber import OutputKind

Environment = Mapping[str, str]


@dataclass(frozen=True)
class CatalogRow:
    command: tuple[str, ...] = ()
    """A program in the agent's `node_modules/.bin`, and its arguments."""
    env: Callable[[Agent, Environment], Environment] = lambda _, __: {}
    """Defaults for the project's own environment, which is given and overrides them."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Settings that no variable can carry, by their path in HOME. A file that exists is left alone."""
    model_variable: str | None = None
    """Without one, the model is set as a config option of the conversation."""
    modes: Mapping[str, str] = field(default_factory=dict)
    """The agent's mode for each value of `permissions`."""
    logins: Mapping[str, str] = field(default_factory=dict)
    """The method to log in with, by the first of these variables that is set."""
    crash_forgets_cost: bool = False
    """It stores the conversation's running total only when it ends in good order."""
    loads_early: bool = False
    """It reads nothing of the workspace until it is spoken to, so it may load during the clone."""
    meta: Json = field(default_factory=dict)
    """Settings that go with the opening of a conversation."""
    proof_of_answer: frozenset[OutputKind] = frozenset({"call", "thought"})
    """What only the model produces, and the conversation keeps. Some agents word their provider's errors."""
    keeps_failed_prompts: bool = False
    """Its conversation keeps a prompt that the provider refused, as version 2 of the protocol requires."""
    hides_errors: bool = False
    """It ends a turn normally after an invalid reply, and with `max_tokens` when the context is full."""
    wakes_for_jobs: bool = True
    """It starts a cycle by itself when background work ends."""
    background_pid: str | None = None
    """Finds the process in the output of a command that went to the background, if it lists none."""
    names_no_model: bool = False
    """It doesn't say which model answered, and uses the one that the conversation is set to."""


_CODEX_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
# A stored login and a shell snapshot would each leave the key on the volume.
_CODEX_SETTINGS = """\
cli_auth_credentials_store = "ephemeral"
check_for_update_on_startup = false
analytics.enabled = false

[features]
api_key_model_discovery = false
apps = false
plugins = false
shell_snapshot = false
unbounded_connection_retries = false
"""

_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "maxAttempts": 2, "sessionRetention": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
}

# It has no switch for installing its library for plugins, but skips that when it seems done.
_OPENCODE_NEEDS_NO_DOWNLOAD = {
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}',
}


_ALL_OUTPUT: frozenset[OutputKind] = frozenset({"call", "thought", "text"})

_CLAUDE_CODE_ENV = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Otherwise a crash can lose a prompt that the model has begun to answer.
    "CLAUDE_CODE_EAGER_FLUSH": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
# A worktree's commits are not on the session's branch, and a recurring job would keep a turn open for ever.
_CLAUDE_CODE_META = {"claudeCode": {"options": {"disallowedTools": ["EnterWorktree", "CronCreate"]}}}


def _codex(agent: Agent, env: Environment) -> Environment:
    config: Json = {"model": agent.model} if agent.model else {}
    if key := next(filter(env.get, _CODEX_KEYS), None):
        # With its built-in provider, side requests would go to OpenAI whatever the address.
        provider = {"name": "OpenAI", "env_key": key, "request_max_retries": 2, "stream_max_retries": 2}
        provider |= {"base_url": url} if (url := env.get("OPENAI_BASE_URL")) else {}
        config |= {"model_provider": "agentsession", "model_providers": {"agentsession": provider}}
    return {"CODEX_CONFIG": json.dumps(config)}


def _gemini(_: Agent, env: Environment) -> Environment:
    # Without a key it would ask the cloud's metadata server for credentials, which only Vertex AI needs.
    keyless = {} if env.get("GOOGLE_CLOUD_PROJECT") else {"METADATA_SERVER_DETECTION": "none"}
    return {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true", **keyless}


def _opencode(agent: Agent, env: Environment) -> Environment:
    # Whatever key it is given, it would otherwise send the code to a free model of its makers.
    is_chosen = "OPENCODE_API_KEY" in env or (agent.model or "").startswith("opencode/")
    config = {
        "disabled_providers": [] if is_chosen else ["opencode"],
        "experimental": {"continue_loop_on_deny": True},
        "share": "disabled",
    }
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_PERMISSION": json.dumps(dict.fromkeys(("edit", "bash", "webfetch"), agent.permissions)),
        **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches},
    }


CATALOG = {
    AgentType.CLAUDE_CODE: CatalogRow(
        command=("claude-agent-acp",),
        env=lambda _, __: _CLAUDE_CODE_ENV,
        model_variable="ANTHROPIC_MODEL",
        modes={"allow": "bypassPermissions", "ask": "default"},
        crash_forgets_cost=True,
        loads_early=True,
        meta=_CLAUDE_CODE_META,
        proof_of_answer=_ALL_OUTPUT,
    ),
    AgentType.CODEX: CatalogRow(
        command=("codex-acp",),
        env=_codex,
        files={".codex/config.toml": _CODEX_SETTINGS},
        modes={"allow": "agent-full-access", "ask": "read-only"},
        logins=dict.fromkeys(_CODEX_KEYS, "api-key"),
        wakes_for_jobs=False,
    ),
    AgentType.GEMINI: CatalogRow(
        command=("gemini", "--acp"),
        env=_gemini,
        files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
        model_variable="GEMINI_MODEL",
        modes={"allow": "yolo", "ask": "default"},
        logins={
            "GEMINI_API_KEY": "gemini-api-key",
            "GOOGLE_API_KEY": "vertex-ai",
            "GOOGLE_CLOUD_PROJECT": "vertex-ai",
        },
        proof_of_answer=frozenset({"call"}),
        hides_errors=True,
        wakes_for_jobs=False,
        background_pid=r"(?:Background process started with PID|Command moved to background \(PID:) (\d+)",
    ),
    AgentType.OPENCODE: CatalogRow(
        command=("opencode", "acp"),
        env=_opencode,
        files=_OPENCODE_NEEDS_NO_DOWNLOAD,
        proof_of_answer=_ALL_OUTPUT,
        keeps_failed_prompts=True,
        names_no_model=True,
    ),
    AgentType.CUSTOM: CatalogRow(),
}
