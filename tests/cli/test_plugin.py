"""The plugin as a program: a closed pipe, what it imports, and its wheel."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import yaml

from agentsession.cli.verbs import VERBS
from dev.layout import ROOT
from dev.process import run
from tests.cli.conftest import PROGRAMS
from tests.cli.samples import session


def test_output_into_a_closed_pipe_prints_no_error(api, launch):
    api.add(session())
    process = launch("ls")
    process.stdout.close()
    assert process.stderr.read() == ""


def test_no_verb_imports_a_library_that_is_slow_to_load():
    script = f"""
import sys
from agentsession.cli.options import VerbParser
for verb in {list(VERBS)}: VerbParser.for_verb(verb).format_help()
print(*sys.modules)
"""
    loaded = set(run(sys.executable, "-c", script).split())
    assert "agentsession.cli.verbs.board" in loaded
    assert not loaded & {"pydantic", "aiohttp", "kubernetes", "click", "asyncio"}


def test_the_wheel_works_outside_the_checkout(api, launch, environment, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}", cwd=ROOT)
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    run(PROGRAMS / "uv", "venv", "--python", sys.executable, tmp_path / "venv")
    run(PROGRAMS / "uv", "pip", "install", "--python", python, "--no-deps", wheel)
    # Its one dependency comes from this environment, so the test needs no network.
    (tmp_path / "dependency").mkdir()
    (tmp_path / "dependency/yaml").symlink_to(Path(yaml.__file__).parent)
    environment["PYTHONPATH"] = str(tmp_path / "dependency")
    api.add(session())
    installed = python.with_name("kubectl-agent")
    out, _ = launch("ls", "-o", "json", program=installed, cwd=tmp_path).communicate()
    assert json.loads(out)["items"][0]["metadata"]["name"] == "task"
    board = launch("board", "--no-browser", program=installed, cwd=tmp_path, stderr=subprocess.DEVNULL)
    port = int(board.stdout.readline().split(":")[2].partition("/")[0])
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(b"GET /main.js HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert link.makefile().readline().split()[1] == "200"
