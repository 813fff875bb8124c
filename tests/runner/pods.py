"""Runs the real runner behind the real gate, and talks to it as the operator does."""

import asyncio
import json
import pickle
import socket
import sys
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import aiohttp

from agentsession.domain.backoff import Backoff
from agentsession.domain.names import CONFIG_VARIABLE
from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.launch import Inspection, Remote, RunnerConfig
from agentsession.domain.protocol.link import Delivery, Guidance, Report, token_hash
from agentsession.domain.resources.agent import Agent
from agentsession.runner import commands
from agentsession.runner.delays import Delays
from agentsession.runner.inspect import inspection
from agentsession.runner.layout import Layout
from tests.gate.forge import BRANCH, PATH, attempt, serve_gate

LINK_TOKEN = "the-link-token"
TIMEOUT = 60
SHORT_BACKOFF = Backoff(0.02, 0.05)
SHORT_DELAYS = Delays(
    SHORT_BACKOFF,
    SHORT_BACKOFF,
    SHORT_BACKOFF,
    SHORT_BACKOFF,
    SHORT_BACKOFF,
    poll=0.02,
    checkpoint=0.02,
    progress=0.05,
    probe=0.05,
    possible_cycle_after_job=1,
)


_RUN = """
import pickle, sys
from agentsession.runner.__main__ import main
sys.exit(main(sys.argv[1:], pickle.load(sys.stdin.buffer)))
"""


async def as_process(subcommand, layout, **options):
    """Starts the runner as a real process, with that layout."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", _RUN, subcommand, stdin=asyncio.subprocess.PIPE, **options
    )
    process.stdin.write(pickle.dumps(layout))
    return process


def fake_agent(version=2, **fields):
    command = (sys.executable, "-IS", str(Path(__file__).with_name("fake_agent.py")), str(version))
    return Agent(type="custom", command=command, **fields)


def commit(file, content="ours"):
    return f"echo {content} >{file} && git add . && git commit -qm 'Write {file}'"


async def eventually(condition):
    async with asyncio.timeout(TIMEOUT):
        while not condition():  # noqa: ASYNC110 (files give no notice)
            await asyncio.sleep(0.01)


@asynccontextmanager
async def session_on(forge, root, git_secret, repository="app", branch=BRANCH):
    """Yields a session behind a gate that also lets it read the repository `lib`."""
    remote = Remote(url=forge.url(repository), branch=branch, also_reads=(forge.url("lib"),))
    with held_port() as link_port, held_port() as guard_port:
        options = {"branch": branch, "also_reads": remote.also_reads, "guard_port": guard_port}
        async with (
            serve_gate(remote.url, git_secret, **options) as gate_port,
            aiohttp.ClientSession() as http,
        ):
            session = Session(
                root, remote, http, link_port=link_port, gate_port=gate_port, guard_port=guard_port
            )
            yield session
            await session.stop()


@contextmanager
def held_port():
    """Yields a port that is bound but not listening, so that it stays reserved between pods."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Session:
    """One volume, and one pod on it at a time."""

    def __init__(self, root, remote, http, **ports):
        folders = {
            name: root / name for name in ("volume", "tools", "agent_secret", "setup_secret", "scratch")
        }
        for folder in (*folders.values(), root / "volume/repo"):
            folder.mkdir(exist_ok=True)
        self.layout = Layout(
            **folders,
            termination_log=root / "termination-log",
            link_host="127.0.0.1",
            **ports,
            environment={"PATH": PATH, "HOME": str(root / "volume/home"), "GIT_CONFIG_NOSYSTEM": "1"},
            delays=SHORT_DELAYS,
        )
        self.config = RunnerConfig(
            session="demo/work",
            token_hash=token_hash(LINK_TOKEN),
            remote=remote,
            agent=fake_agent(),
            working_seconds_limit=3600,
            cost_usd_limit=25,
        )
        self.http = http
        self.task = self.link = self.report = None
        self.reports = []

    def configure(self, **changes):
        self.config = self.config.replace(**changes)

    def pod_layout(self):
        config = {CONFIG_VARIABLE: self.config.model_dump_json()}
        return replace(self.layout, environment={**self.layout.environment, **config})

    async def launch(self, command=commands.run, **changes):
        await self.stop()
        self.configure(**changes)
        self.task = asyncio.create_task(command(self.pod_layout()))
        await self.connect()

    async def start(self, **changes):
        await self.launch(**changes)
        return await self.until(lambda report: not report.starting)

    async def dial(self, token=LINK_TOKEN):
        url = f"ws://127.0.0.1:{self.layout.link_port}/link"
        return await self.http.ws_connect(url, headers={"Authorization": f"Bearer {token}"})

    async def connect(self):
        self.link = self.report = None
        async with asyncio.timeout(TIMEOUT):
            while self.link is None:
                with suppress(aiohttp.ClientConnectorError):
                    self.link = await self.dial()
                await asyncio.sleep(0.005)

    async def stop(self):
        if self.link:
            await self.link.close()
        if self.task:
            self.task.cancel()
            with suppress(asyncio.CancelledError):
                await self.task
        self.task = self.link = None

    async def until(self, condition):
        try:
            async with asyncio.timeout(TIMEOUT):
                while self.report is None or not condition(self.report):
                    frame = await self.link.receive()
                    assert frame.type == aiohttp.WSMsgType.TEXT, f"the link closed after {self.report}"
                    self.report = Report.model_validate_json(frame.data)
                    self.reports.append(self.report)
        except TimeoutError:
            raise AssertionError(f"the last report was {self.report}") from None
        return self.report

    async def reaches(self, activity):
        return await self.until(lambda report: report.activity == activity)

    async def finishes(self):
        return await self.until(lambda report: report.turn and report.turn.finished)

    async def offer(self, text="", *, by_person=True, **fields):
        """Sends a delivery without waiting for its acknowledgement."""
        ledger = Ledger(count=self.report.ledger.count + 1, by_person=by_person)
        await self.link.send_str(Delivery(ledger=ledger, text=text, **fields).model_dump_json())
        return ledger

    async def send(self, text="", **fields):
        ledger = await self.offer(text, **fields)
        return await self.until(lambda report: report.ledger == ledger)

    async def turn(self, text="", **fields):
        await self.send(text, **fields)
        return await self.finishes()

    async def guide(self, **fields):
        await self.link.send_str(Guidance(**fields).model_dump_json())
        return await self.until(lambda report: report.guidance == Guidance(**fields))

    async def try_exec(self, script):
        """Runs the script in the clone, as `kubectl exec` would. Returns its exit code and output."""
        return await attempt(script, self.layout.clone, self.layout.environment)

    async def exec(self, script):
        code, output = await self.try_exec(script)
        assert code == 0, output
        return output.strip()

    async def agent_waits(self):
        """Waits until the fake agent has reached an `until:` or `deaf` line."""
        await eventually((self.layout.home / "waiting").exists)

    def release(self, name="go"):
        """Creates the file in HOME that an `until:` or `fail:` line waits for."""
        (self.layout.home / name).touch()

    def agent_requests(self, method):
        lines = (self.layout.home / "requests").read_text().splitlines()
        return [message for message in map(json.loads, lines) if message.get("method") == method]

    @property
    def prompts(self):
        return [message["params"]["prompt"][0]["text"] for message in self.agent_requests("session/prompt")]

    @property
    def transcript(self):
        return self.layout.transcript.read_text()

    async def unsaved(self):
        await self.stop()
        return await unsaved(self.layout)


async def unsaved(layout):
    assert await inspection.inspect(layout) == 0
    return Inspection.model_validate_json(layout.termination_log.read_text()).unsaved
