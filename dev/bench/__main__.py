"""`make bench [ONLY='ROW ROW'] [SCALE=0.1]`. The machine runs one cluster at a time."""

import os
import sys
from collections.abc import Callable
from functools import partial

import click

from dev import up
from dev.bench import cli, footprint, forges, large, quota, reading, simulated, start
from dev.cluster import choose
from dev.process import DevError, say

Rows = dict[str, Callable[[float], object]]

WITHOUT_A_CLUSTER: Rows = {
    "quota": quota.run,
    "large": large.run,
    "crowded": forges.crowded,
    "poll": forges.poll,
}
ON_THE_LOCAL_CLUSTER: Rows = {"start": start.run, "footprint": footprint.run, "reading": reading.run}
ON_A_CONTROL_PLANE: Rows = {row: partial(simulated.run, row) for row in simulated.ROWS} | {
    "cli": partial(cli.run, cli.few),
    "ls": partial(cli.run, cli.fleet),
}
ROWS = WITHOUT_A_CLUSTER | ON_THE_LOCAL_CLUSTER | ON_A_CONTROL_PLANE


@click.command()
@click.option("--scale", type=click.FloatRange(0.01, 1), default=1, help="Below 1, a quick trial.")
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
def main(scale: float, rows: tuple[str, ...]) -> None:
    def among(group: Rows) -> list[str]:
        return [row for row in group if row in (rows or ROWS)]

    def measure(group: Rows) -> None:
        for row in among(group):
            say(f"\n{row}")
            group[row](scale)

    if sys.platform != "linux" or (among(ON_A_CONTROL_PLANE) and os.geteuid()):
        raise DevError(f"The benchmarks need Linux, and these need root: {', '.join(ON_A_CONTROL_PLANE)}.")
    measure(WITHOUT_A_CLUSTER)
    if among(ON_THE_LOCAL_CLUSTER):
        up.up()
        measure(ON_THE_LOCAL_CLUSTER)
    if among(ON_A_CONTROL_PLANE):
        if was_up := choose().is_running():
            say("\nThe next rows need a control plane alone. The local cluster is made anew after them.")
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
