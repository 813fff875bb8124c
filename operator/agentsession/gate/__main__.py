"""Starts the gate from its container's environment."""

import json
import os
from pathlib import Path

from aiohttp import web

from agentsession.domain.names import CA_VARIABLE, CONFIG_VARIABLE, GATE_PORT, GIT_SECRET, GUARD_PORT
from agentsession.gate.server import SERVER_OPTIONS, application

remote = json.loads(os.environ[CONFIG_VARIABLE])
gate = application(
    remote["url"],
    remote["branch"],
    remote.get("alsoReads", ()),
    secret=Path(GIT_SECRET),
    guard_port=GUARD_PORT,
    authorities=os.environ.get(CA_VARIABLE, ""),
)
web.run_app(gate, host="127.0.0.1", port=GATE_PORT, print=None, **SERVER_OPTIONS)
