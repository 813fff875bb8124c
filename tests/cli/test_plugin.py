"""The program as kubectl runs it: real processes and the real kubectl, against a fake API."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from agentsession.cli.verbs import VERBS
from dev.layout import ROOT, TOOLS
from dev.process import run, wait_until
from tests.cli.conftest import PROGRAMS
from tests.cli.samples import asking, session


def test_the_namespace_is_the_flags_or_the_contexts_or_default(api, launch):
    for namespace in ("demo", "other", "default"):
        api.add(
            session(f"in-{namespace}") | {"metadata": {"namespace": namespace, "name": f"in-{namespace}"}}
        )
    runs = {
        "in-demo": launch("agent", "ls", "-o", "name", program="kubectl"),
        "in-other": launch("-n", "other", "ls", "-oname"),
        "in-default": launch("ls", "--context", "bare", "-o=name"),
    }
    for name, process in runs.items():
        assert process.communicate() == (f"agentsession.agentsession.dev/{name}\n", "")


def test_the_contexts_namespace_is_asked_for_again_only_when_it_may_have_changed(
    launch, environment, tmp_path
):
    def listed(*flags):
        return launch("ls", *flags).communicate()[1].split()[-1].rstrip("."), asked.read_text().count(
            "config view"
        )

    def settle(path):
        os.utime(path, (0, 0))

    config, asked, spy = tmp_path / "kubeconfig", tmp_path / "asked", tmp_path / "kubectl"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {asked}\nexec {TOOLS}/kubectl "$@" $OWN\n')
    spy.chmod(0o755)
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    settle(config)
    assert [listed(), listed()] == [("demo", 1), ("demo", 1)]
    config.write_text(config.read_text().replace("demo", "shop"))
    settle(config)
    assert [listed(), listed("--context=bare"), listed("--context=bare")] == [
        ("shop", 2),
        ("default", 3),
        ("default", 3),
    ]
    environment["OWN"] = f"--kubeconfig={shutil.copy(config, tmp_path / 'own')}"
    assert [listed(), listed()] == [("shop", 4), ("shop", 5)]


def test_an_unknown_context_is_named(launch):
    _, err = (process := launch("ls", "--context", "nowhere")).communicate()
    assert process.returncode == 1
    assert "nowhere" in err
    assert len(err.splitlines()) == 2


def test_a_cluster_that_is_down_is_two_lines(launch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        _, err = launch("ls", "--server", f"http://127.0.0.1:{closed.getsockname()[1]}").communicate()
    assert err.startswith("error: The cluster did not answer")
    assert len(err.splitlines()) == 2


def test_without_kubectl_it_says_so(launch, environment):
    environment["PATH"] = str(PROGRAMS)
    assert "kubectl is not on PATH" in launch("ls").communicate()[1]
    assert launch("ls", "--help").communicate()[0].startswith("usage: kubectl agent ls")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_proxy_is_left_behind(api, launch, environment, stop):
    process = launch("ls", "--watch")
    api.until(lambda: api.watches)
    scratch = Path(environment["TMPDIR"])
    [folder] = scratch.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(folder / "api"))
        process.send_signal(stop)
        assert process.communicate() == ("", "")
        link.settimeout(60)
        with suppress(ConnectionResetError):  # If the proxy had yet to accept the connection.
            assert link.recv(1) == b""
    wait_until(lambda: not folder.exists(), "the proxy's folder to go", every=0.01)


def test_only_a_terminal_gets_colour(api, launch):
    api.add(asking())
    ours, theirs = pty.openpty()
    piped, shown = launch("ls"), launch("ls", stdout=theirs)
    shown.wait()
    assert b"\x1b[33mneeds_input" in os.read(ours, 4096)
    assert "\x1b" not in piped.communicate()[0]
    for end in (ours, theirs):
        os.close(end)


def test_a_reader_that_leaves_is_no_error(api, launch):
    api.add(session())
    process = launch("ls")
    process.stdout.close()
    assert process.stderr.read() == ""


def test_kubectl_completes_through_the_plugin(api, launch):
    api.add(session("fix-rounding"), session("other"))
    out, _ = launch("__complete", "agent", "show", "fi", program="kubectl").communicate()
    assert out.split() == ["fix-rounding", ":4"]


def test_completion_offers_nothing_where_there_is_nothing(api, launch):
    out, err = launch("__complete", "agent", "show", "", program="kubectl").communicate()
    assert (out.split(), "Traceback" in err) == ([":4"], False)


def test_no_verb_imports_the_models_or_an_http_stack():
    script = f"""
import sys
from agentsession.cli.options import Parser
for verb in {list(VERBS)}: Parser.of(verb).format_help()
print(*sys.modules)
"""
    loaded = set(run(sys.executable, "-c", script).split())
    assert "agentsession.cli.verbs.board" in loaded
    assert not loaded & {"pydantic", "aiohttp", "kubernetes", "click", "yaml", "asyncio"}


def test_the_wheel_works_outside_the_checkout(api, launch, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}", cwd=ROOT)
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    run(PROGRAMS / "uv", "venv", "--python", sys.executable, tmp_path / "venv")
    run(PROGRAMS / "uv", "pip", "install", "--python", python, "--no-deps", wheel)
    api.add(session())
    installed = python.with_name("kubectl-agent")
    out, _ = launch("ls", "-o", "json", program=installed, cwd=tmp_path).communicate()
    assert json.loads(out)["items"][0]["metadata"]["name"] == "task"
    board = launch("board", "--no-browser", program=installed, cwd=tmp_path, stderr=subprocess.DEVNULL)
    port = int(board.stdout.readline().split(":")[2].partition("/")[0])
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(b"GET /main.js HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert link.makefile().readline().split()[1] == "200"
