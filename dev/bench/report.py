"""Orders a benchmark's rounds, and prints each result with its median, its range and its target."""

import statistics
import time
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from typing import TypeVar

from dev.process import say

T = TypeVar("T")

ROUNDS = 3
_MAX_BUSY_SHARE = 0.25


def in_turns(contenders: Sequence[T], rounds: int = ROUNDS) -> Iterator[T]:
    """Yields every contender once a round. The first one rotates, so that the order favours none."""
    for number in range(rounds):
        first = number % len(contenders)
        yield from (*contenders[first:], *contenders[:first])


def ratios(ours: Sequence[float], baseline: Sequence[float]) -> list[float]:
    """Returns the ratio for each round."""
    return [a / b for a, b in zip(ours, baseline, strict=True)]


def show(
    what: str, values: Sequence[float], unit: str = "", at_least: float = -inf, at_most: float = inf
) -> None:
    median = statistics.median(values)
    spread = f"({_format(min(values))} to {_format(max(values))})" if len(values) > 1 else ""
    target = f"at most {at_most:g}" if at_most < inf else f"at least {at_least:g}" if at_least > -inf else ""
    verdict = f"{'met' if at_least <= median <= at_most else 'MISSED'}: {target}" if target else ""
    say(f"  {what:<58}{_format(median):>7} {unit:<6}{spread:<19}{verdict}".rstrip())


def await_quiet(patience: float = 10) -> None:
    """Waits up to `patience` seconds for the CPU to be mostly idle, and warns if it stays busy."""
    deadline = time.monotonic() + patience
    while (busy := _busy_share()) > _MAX_BUSY_SHARE:
        if time.monotonic() > deadline:
            say(f"  The machine is not quiet: {busy:.0%} busy before the next measurement.")
            return


def _busy_share() -> float:
    def ticks() -> list[int]:
        return [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]

    before = ticks()
    time.sleep(0.5)
    spent = [now - then for now, then in zip(ticks(), before, strict=True)]
    return 1 - (spent[3] + spent[4]) / sum(spent)


def _format(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
