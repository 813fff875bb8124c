"""The catalog of agents: how each is started, and how its model and permission mode are set.

A new agent is one row. Each row lets its agent contact only the model's provider. It also limits the agent's
own retries, because those are invisible, while the runner's retries show in the status.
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
    """Returns default variables. It is passed the project's environment, which overrides the defaults."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Settings files by their path in HOME, for what no variable can set. An existing file is left alone."""
    model_variable: str | None = None
    """The variable that sets the model. If None, the model is set as an option of the conversation."""
    modes: Mapping[str, str] = field(default_factory=dict)
    """The agent's mode for each value of `permissions`."""
    logins: Mapping[str, str] = field(default_factory=dict)
    """Maps variables to login methods. The first variable that is set selects the method."""
    crash_forgets_cost: bool = False
    """The agent saves the conversation's running cost only when it exits cleanly."""
    loads_early: bool = False
    """The agent doesn't read the workspace before the first request, so it can load during the clone."""
    meta: Json = field(default_factory=dict)
    """Settings that are sent when a conversation is opened."""
    proof_of_answer: frozenset[OutputKind] = frozenset({"call", "thought"})
    """The kinds of output which prove that the model answered, and that the conversation kept the prompt.

    Text is no proof by default, because some agents print their provider's errors as text.
    """
    keeps_failed_prompts: bool = False
    """The conversation keeps a prompt that the provider refused, as version 2 of the protocol requires."""
    hides_errors: bool = False
    """The agent reports an invalid reply as a normal end, and a full context as `max_tokens`."""
    wakes_for_jobs: bool = True
    """The agent starts a cycle by itself when background work ends."""
    background_pid: str | None = None
    """A pattern that finds the PID in a background command's output, for an agent that lists no jobs."""
    names_no_model: bool = False
    """The agent doesn't report which model answered. It uses the one that the conversation is set to."""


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

# opencode has no switch to stop it from downloading its plugin library. These files make that look done.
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
        # With Codex's built-in provider, auxiliary requests would go to OpenAI even if another URL is set.
        provider = {"name": "OpenAI", "env_key": key, "request_max_retries": 2, "stream_max_retries": 2}
        provider |= {"base_url": url} if (url := env.get("OPENAI_BASE_URL")) else {}
        config |= {"model_provider": "agentsession", "model_providers": {"agentsession": provider}}
    return {"CODEX_CONFIG": json.dumps(config)}


def _gemini(_: Agent, env: Environment) -> Environment:
    # Without a key, Gemini CLI asks the cloud's metadata server for credentials. Only Vertex AI needs that.
    keyless = {} if env.get("GOOGLE_CLOUD_PROJECT") else {"METADATA_SERVER_DETECTION": "none"}
    return {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true", **keyless}


def _opencode(agent: Agent, env: Environment) -> Environment:
    # Unless its own provider is disabled, opencode sends the code to its makers' free model, whatever key it
    # has.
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
