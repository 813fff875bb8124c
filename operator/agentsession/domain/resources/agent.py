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
    """Its name."""
    value: Value = ""
    """Its value."""


Variables = Annotated[tuple[Variable, ...], Field(max_length=100, json_schema_extra=keyed_by("name"))]


class McpServer(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(("has(self.command) != has(self.url)", "give either a command or a url"))
    )

    name: Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9_-]+$")]
    """The name that the agent knows it by."""
    command: Value | None = None
    """A program to run in the agent's container."""
    args: Annotated[tuple[Value, ...], Field(max_length=50)] = ()
    """The program's arguments."""
    env: Variables = ()
    """The program's environment. `${KEY}` in a value stands for that key of the agent's Secret."""
    url: Value | None = None
    """The address of an HTTP server."""
    headers: Variables = ()
    """Headers for that server. `${KEY}` in a value stands for that key of the agent's Secret."""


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
    """The agent. `custom` is any program that speaks the Agent Client Protocol."""
    command: Annotated[tuple[Value, ...], Field(min_length=1, max_length=50)] | None = None
    """The program and arguments of a `custom` agent."""
    secret_name: ObjectName | None = None
    """A Secret whose keys become the agent's environment, such as ANTHROPIC_API_KEY."""
    image: Annotated[str, Field(max_length=500, pattern="^[!-~]+$")] | None = None
    """Any glibc image with the project's toolchain. The runner and the agent are brought into it."""
    model: Annotated[str, Field(max_length=200)] | None = None
    """The model. By default, the agent's own choice."""
    env: Variables = ()
    """More environment for the agent and the setup scripts."""
    instructions: Annotated[str, Field(max_length=32_000)] = ""
    """Put before every task."""
    mcp_servers: Annotated[
        tuple[McpServer, ...], Field(max_length=20, json_schema_extra=keyed_by("name"))
    ] = ()
    """MCP servers for the agent."""
    permissions: Literal["allow", "ask"] = "allow"
    """With `ask`, a person answers the agent's permission requests."""
