"""Runs the operator as a real process against a fake API server."""

import asyncio
import json
import signal
import socket
import sys
import time

import aiohttp
import pytest

from dev.layout import ROOT
from tests.process.api_server import until

LEASE = ("leases", "ops", "agentsession")


class Replica:
    def __init__(self, api, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        kubeconfig = {
            "current-context": "fake",
            "contexts": [{"name": "fake", "context": {"cluster": "fake", "user": "fake"}}],
            "clusters": [{"name": "fake", "cluster": {"server": api.url}}],
            "users": [{"name": "fake", "user": {"token": "fake"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        self.process = None
        self._variables = {
            "PYTHONPATH": str(ROOT / "operator"),
            "KUBECONFIG": str(folder / "kubeconfig"),
            "AGENTSESSION_NAMESPACE": "ops",
            "AGENTSESSION_POD_NAME": "replica",
            "AGENTSESSION_POD_IP": "127.0.0.1",
            "AGENTSESSION_LISTEN_PORT": str(self.port),
            "AGENTSESSION_AGENT_IMAGE": "agent",
        }

    async def start(self, **variables):
        command, environment = [sys.executable, "-m", "agentsession.process"], self._variables | variables
        self.process = await asyncio.create_subprocess_exec(
            *command, env=environment, stderr=asyncio.subprocess.PIPE
        )

    async def wait_until_ready(self):
        async with aiohttp.ClientSession(f"http://127.0.0.1:{self.port}") as http, asyncio.timeout(30):
            while True:
                async with http.get("/readyz") as response:
                    if await response.text() == "leading\n":
                        return
                await asyncio.sleep(0.05)

    async def wait_for_exit(self):
        """Returns the exit code, and the messages that were logged above the level INFO."""
        _, log = await asyncio.wait_for(self.process.communicate(), 30)
        lines = [json.loads(line) for line in log.splitlines()]
        return self.process.returncode, [line["message"] for line in lines if line["level"] != "info"]


@pytest.fixture
async def replica(api, tmp_path):
    replica = Replica(api, tmp_path)
    yield replica
    if replica.process.returncode is None:
        replica.process.kill()
        await replica.process.wait()


@pytest.fixture
async def leader(api, replica):
    await replica.start()
    await until(lambda: api.watches)
    await replica.wait_until_ready()
    return replica


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_makes_the_leader_release_the_lease_at_once_and_exit_cleanly(api, leader, number):
    sent_at = time.monotonic()
    leader.process.send_signal(number)
    await until(lambda: api.objects[LEASE]["spec"]["holderIdentity"] == "")
    assert time.monotonic() - sent_at < 2  # kopf's own shutdown would wait for 5 seconds.
    assert await leader.wait_for_exit() == (0, [])


async def test_a_bad_setting_is_one_log_line_that_names_the_variable(replica):
    await replica.start(AGENTSESSION_WATCH_NAMESPACES="team")
    code, [message] = await replica.wait_for_exit()
    assert (code, "AGENTSESSION_WATCH_NAMESPACES: Invalid JSON" in message) == (1, True)
