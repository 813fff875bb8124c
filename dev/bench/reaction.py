"""Measures the time from a failed check to the agent's prompt, with webhooks and many live sessions."""

import asyncio
import statistics
import time

from dev.bench.report import ROUNDS, await_quiet, show
from dev.simulation.api import until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import SESSIONS, WITH_FORGE, Simulation, status_field
from dev.simulation.runners import Volume

_POLLING = 30
# A round lasts as long as the default `pollEvery`, so that some of its failures happen during a poll.
_ROUND_SECONDS = 15


async def measure(simulation: Simulation, scale: float) -> None:
    namespace, size = new_namespace(simulation.kubectl, "reaction").namespace, round(1000 * scale)
    replica = simulation.replica("reaction", simulation.settings([namespace]))
    await simulation.add_project(namespace, "app", WITH_FORGE, {"timing": {"hibernateAfter": "1d"}})
    await simulation.send_webhooks(namespace, "app", replica)
    await simulation.run_pods(namespace)
    async with simulation.informers(namespace, SESSIONS) as (sessions,):
        await simulation.add_sessions(
            namespace, map("s{}".format, range(size)), {"project": "app", "prompt": "commit"}
        )
        bodies = sessions.objects.values()
        await until(
            lambda: sum("number" in status_field(each, "pr") for each in bodies) == size,
            "pull requests",
            600,
            1,
        )
        branches = {each["metadata"]["name"]: status_field(each, "workspace")["branch"] for each in bodies}
    await asyncio.to_thread(await_quiet, 30)

    cpu = replica.cpu_seconds
    await asyncio.sleep(_ROUND_SECONDS)
    resting = 100 * (replica.cpu_seconds - cpu) / _ROUND_SECONDS

    async def fail(volume: Volume, after: float) -> float:
        await asyncio.sleep(after)
        failed_at = time.monotonic()
        simulation.forge.report_check(branches[volume.session], "failure")
        await until(lambda: len(volume.prompts) > 1, "the agent to be told")
        return volume.prompts[1].at - failed_at

    volumes, samples, rounds = list(simulation.runners.volumes.values()), min(60, size // ROUNDS), []
    for number in range(ROUNDS):
        chosen = enumerate(volumes[number::ROUNDS][:samples])
        rounds.append(await asyncio.gather(*(fail(each, n * _ROUND_SECONDS / samples) for n, each in chosen)))
    slow = [statistics.quantiles(delays, n=20, method="inclusive")[-1] for delays in rounds]
    show(f"median among {size} live sessions", [1000 * statistics.median(each) for each in rounds], "ms")
    show("95th percentile", [1000 * each for each in slow], "ms", at_most=1000 * _POLLING / 30)
    show(f"operator's CPU at rest, polling {size} pull requests", [resting], "%")
    show("operator's memory", [replica.mebibytes()], "MiB")
