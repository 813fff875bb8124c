"""Exponential backoff, for every retry in the product."""

from typing import NamedTuple


class Backoff(NamedTuple):
    """A delay in seconds that starts at `first` and doubles with each failure, up to `longest`."""

    first: float
    longest: float

    def after(self, failures: int) -> float:
        return min(self.first * 2.0 ** min(failures - 1, 20), self.longest)
