"""`make bench [ONLY='NAME NAME'] [SCALE=0.1]`: runs the benchmarks, with one cluster at a time."""

import os
import sys
from collections.abc import Callable
from functools import partial

import click

from dev import up
from dev.bench import cli, footprint, forges, large, quota, reading, simulated, start
from dev.cluster import choose
from dev.process import DevError, say

Benchmarks = dict[str, Callable[[float], object]]

WITHOUT_A_CLUSTER: Benchmarks = {
    "quota": quota.run,
    "large": large.run,
    "crowded": forges.crowded,
    "poll": forges.poll,
}
ON_THE_LOCAL_CLUSTER: Benchmarks = {"start": start.run, "footprint": footprint.run, "reading": reading.run}
ON_A_CONTROL_PLANE: Benchmarks = {name: partial(simulated.run, name) for name in simulated.BENCHMARKS} | {
    "cli": partial(cli.run, cli.few),
    "ls": partial(cli.run, cli.fleet),
}
BENCHMARKS = WITHOUT_A_CLUSTER | ON_THE_LOCAL_CLUSTER | ON_A_CONTROL_PLANE


@click.command()
@click.option("--scale", type=click.FloatRange(0.01, 1), default=1, help="Below 1, a quick trial.")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(scale: float, names: tuple[str, ...]) -> None:
    def selected(group: Benchmarks) -> list[str]:
        return [name for name in group if name in (names or BENCHMARKS)]

    def measure(group: Benchmarks) -> None:
        for name in selected(group):
            say(f"\n{name}")
            group[name](scale)

    if sys.platform != "linux" or (selected(ON_A_CONTROL_PLANE) and os.geteuid()):
        raise DevError(f"The benchmarks need Linux, and these need root: {', '.join(ON_A_CONTROL_PLANE)}.")
    measure(WITHOUT_A_CLUSTER)
    if selected(ON_THE_LOCAL_CLUSTER):
        up.up()
        measure(ON_THE_LOCAL_CLUSTER)
    if selected(ON_A_CONTROL_PLANE):
        if was_up := choose().is_running():
            say("\nThe next benchmarks need a bare control plane. The local cluster is recreated afterwards.")
            up.down()
        try:
            measure(ON_A_CONTROL_PLANE)
        finally:
            if was_up:
                up.up()


if __name__ == "__main__":
    try:
        main()
    except DevError as error:
        sys.exit(f"error: {error}")
