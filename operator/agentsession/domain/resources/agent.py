"""Which coding agent a project runs, and how it is set up."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from agentsession.domain.base import Model
from agentsession.domain.resources.schema import ObjectName, keyed_by, rules

Value = Annotated[str, Field(max_length=4000)]


class AgentType(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI = "gemini"
    OPENCODE = "opencode"
    CUSTOM = "custom"


class Variable(Model):
    name: Annotated[str, Field(max_length=200, pattern=r"^[A-Za-z_][-A-Za-z0-9_]*$")]
    """The name of the environment variable or HTTP header."""
    value: Value = ""
    """The value of the environment variable or HTTP header."""


Variables = Annotated[tuple[Variable, ...], Field(max_length=100, json_schema_extra=keyed_by("name"))]


class McpServer(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(("has(self.command) != has(self.url)", "give either a command or a url"))
    )

    name: Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9_-]+$")]
    """The name under which the agent sees this MCP server."""
    command: Value | None = None
    """The MCP server's program, which runs in the agent's container. Set either `command` or `url`."""
    args: Annotated[tuple[Value, ...], Field(max_length=50)] = ()
    """The arguments for the MCP server's `command`."""
    env: Variables = ()
    """Environment variables for the MCP server's `command`. `${KEY}` in a value is replaced by that key of
    the agent's Secret."""
    url: Value | None = None
    """The URL of an MCP server that is reached over HTTP. Set either `command` or `url`."""
    headers: Variables = ()
    """HTTP headers to send to the MCP server's `url`. `${KEY}` in a value is replaced by that key of the
    agent's Secret."""


class Agent(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "(self.type == 'custom') == has(self.command)",
                "command goes with type custom, and only with it",
            )
        )
    )

    type: AgentType = AgentType.CLAUDE_CODE
    """Which coding agent to run. `custom` runs `command`, which can be any program that speaks the Agent
    Client Protocol."""
    command: Annotated[tuple[Value, ...], Field(min_length=1, max_length=50)] | None = None
    """The program and arguments of a `custom` agent."""
    secret_name: ObjectName | None = None
    """A Secret whose keys become the agent's environment variables, such as ANTHROPIC_API_KEY."""
    image: Annotated[str, Field(max_length=500, pattern="^[!-~]+$")] | None = None
    """The image that the agent works in, such as the project's CI image. It needs glibc and a shell. The
    runner and the agent are copied into the pod when it starts. By default, the operator's agent image."""
    model: Annotated[str, Field(max_length=200)] | None = None
    """The model that the agent uses. By default, the agent chooses."""
    env: Variables = ()
    """Extra environment variables for the agent and the setup scripts. The values are taken literally."""
    instructions: Annotated[str, Field(max_length=32_000)] = ""
    """Standing instructions for the agent, which are put before the task of every session."""
    mcp_servers: Annotated[
        tuple[McpServer, ...], Field(max_length=20, json_schema_extra=keyed_by("name"))
    ] = ()
    """Model Context Protocol (MCP) servers whose tools the agent may use."""
    permissions: Literal["allow", "ask"] = "allow"
    """Who answers the agent's permission requests. With `allow`, all are granted. With `ask`, the session
    waits for a person to answer each one."""
