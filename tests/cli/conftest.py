"""Fixtures that run the CLI against a fake API.

`agent` runs it in this process, without kubectl. `launch` runs it as a user does, with the real kubectl.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from agentsession.cli import completion, main
from dev.layout import ROOT, TOOLS
from tests.cli.fake_api import FakeApi

PROGRAMS = Path(sys.executable).parent


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split() for line in self.out.splitlines()]


@pytest.fixture
def api():
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        api = FakeApi(Path(folder, "api"))
        yield api
        api.stop()


@pytest.fixture
def proxy(api, environment):
    """Stands in for KubectlProxy: the fake API's own socket takes the place of the proxy's."""
    return SimpleNamespace(
        socket_path=lambda: api.socket,
        flags={"--kubeconfig": environment["KUBECONFIG"]},
        kubectl=["false"],
        close=lambda: None,
    )


@pytest.fixture
def agent(proxy, monkeypatch, capsys, tmp_path):
    for module in (main, completion):
        monkeypatch.setattr(module, "KubectlProxy", lambda _: proxy)
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]})
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        (tmp_path / "stdin").write_bytes(stdin)
        with (tmp_path / "stdin").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            try:
                code = main.execute(list(arguments))
            except SystemExit as end:
                code = end.code
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def meanwhile():
    """Runs a function in another thread, and fails the test if it fails."""
    futures = []
    with ThreadPoolExecutor() as pool:
        yield lambda function: futures.append(pool.submit(function))
    for future in futures:
        future.result()


@pytest.fixture
def environment(api, tmp_path):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "here",
        "clusters": [{"name": "fake", "cluster": {"server": api.url}}],
        "contexts": [
            {"name": "here", "context": {"cluster": "fake", "namespace": "demo"}},
            {"name": "bare", "context": {"cluster": "fake"}},
        ],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    with tempfile.TemporaryDirectory() as scratch:
        yield {
            "PATH": f"{PROGRAMS}:{TOOLS}:/usr/bin:/bin",
            "KUBECONFIG": str(tmp_path / "kubeconfig"),
            "HOME": str(tmp_path),
            "TMPDIR": scratch,
            "PYTHONPATH": str(ROOT / "operator"),  # This checkout's code, even if another is installed.
        }


@pytest.fixture
def launch(environment):
    started = []

    def start(*arguments, program=PROGRAMS / "kubectl-agent", **more):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([program, *arguments], env=environment, text=True, **pipes | more))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.terminate()
