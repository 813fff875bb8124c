"""The two subcommands that serve the link: `run` in the agent's container, `prepare` in an init container."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from agentsession.domain.names import CONFIG_VARIABLE
from agentsession.domain.protocol.conversation import MAX_NOTE
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner import link
from agentsession.runner.agent.process import AgentDiedError
from agentsession.runner.failure import FailureError
from agentsession.runner.git.push import guard
from agentsession.runner.layout import Layout
from agentsession.runner.main_loop import MainLoop
from agentsession.runner.setup.startup import Startup
from agentsession.runner.state.status import RunnerStatus

_SECRET_WITHHELD = (
    "setup.once does not get its Secret, because this workspace may hold files that an agent wrote. "
    "Start a new session to run it with the Secret."
)


async def run(layout: Layout) -> int:
    """Runs the startup stages and then the main loop. Returns only if the agent dies."""
    async with _link_and_volume(layout) as (config, status, startup):
        main_loop = MainLoop(config, layout, status, startup)
        try:
            await main_loop.agent.load_early()
            status.transcript.replay()
            await startup.clone()
            if startup.branch.file.record.remote_tip:
                # The setup scripts will run on code that an agent may have pushed. See `prepare`.
                status.journal.try_save(status.state)
            async with guard.serving(startup.branch, layout.guard_port):
                await startup.set_up_once()
                await startup.set_up_every_start()
                await startup.run_stage(Reason.AGENT_STARTING, main_loop.start, layout.delays.start)
                await main_loop.run()
        except AgentDiedError as death:
            status.death = status.transcript.sanitize(str(death), MAX_NOTE)
            status.transcript.note(status.death)
            with suppress(OSError):
                layout.termination_log.write_bytes(status.death.encode())
        finally:
            await main_loop.agent.stop()
    return 1


async def prepare(layout: Layout) -> int:
    """Runs `setup.once` with the setup Secret, on the base branch, in an init container.

    The Secret must not be exposed to anything that an agent wrote, and this may run on a volume that earlier
    pods have used. `run` creates the journal before it starts an agent or runs a script on pushed work. So
    the Secret is used only while there is no journal.
    """
    async with _link_and_volume(layout) as (_, status, startup):
        if not status.journal.path.exists():
            await startup.clone(base_only=True)
            await startup.set_up_once(with_secret=True)
        elif startup.is_once_pending:
            status.transcript.note(_SECRET_WITHHELD)
    return 0


@asynccontextmanager
async def _link_and_volume(layout: Layout) -> AsyncIterator[tuple[RunnerConfig, RunnerStatus, Startup]]:
    """Serves the link and holds the volume's lock for the duration of the block."""
    config = RunnerConfig.model_validate_json(layout.environment[CONFIG_VARIABLE])
    status = RunnerStatus(config, layout)
    startup = Startup(config, layout, status)
    # Loaded early, so that the first report has the ledger. `lock_volume` loads it again and reports errors.
    with suppress(FailureError, OSError):
        status.journal.load()
    with ExitStack() as held:
        async with link.serving(status, config.token_hash, layout):
            await startup.lock_volume(held)
            yield config, status, startup
