"""Converts a project's MCP servers to the form that the Agent Client Protocol expects."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from agentsession.domain.base import Json
from agentsession.domain.resources.agent import McpServer, Variable
from agentsession.runner.failure import FailureError

_REFERENCE = re.compile(r"\$\{([-.\w]+)\}")


def describe(server: McpServer, secret: Mapping[str, str], clone: Path, path: str) -> Json:
    """Returns the server's description, with each `${KEY}` replaced by its value in the agent's Secret."""

    def value(reference: re.Match[str]) -> str:
        if (key := reference[1]) not in secret:
            raise FailureError(f"The MCP server {server.name} needs {key}. Add it to the agent's Secret.")
        return secret[key]

    def filled(variables: tuple[Variable, ...]) -> list[Json]:
        return [{"name": each.name, "value": _REFERENCE.sub(value, each.value)} for each in variables]

    if not server.command:
        return {"type": "http", "name": server.name, "url": server.url, "headers": filled(server.headers)}
    # The protocol takes only an absolute path.
    program = shutil.which(clone / server.command if "/" in server.command else server.command, path=path)
    if program is None:
        raise FailureError(f"The MCP server {server.name} needs {server.command}, which is not installed.")
    return {"name": server.name, "command": str(program), "args": server.args, "env": filled(server.env)}
