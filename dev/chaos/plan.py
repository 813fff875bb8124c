"""Generates the plan of a run from a seed. Two runs with one seed differ only in their timing."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import cycle, islice
from random import Random


class Fault(StrEnum):
    KILL_LEADER = auto()
    """The leader restarts under the same name, as a container does, and takes its Lease again."""
    LOSE_LEADER = auto()
    """The leader stays down until the standby has taken over."""
    PAUSE_API = auto()
    PAUSE_API_PAST_THE_LEASE = auto()
    RESTART_API = auto()
    EXPIRE_WATCHES = auto()
    DELETE_PODS = auto()
    FAIL_FORGE = auto()
    FAIL_RECEIVER = auto()


class Scenario(StrEnum):
    """What happens to one session."""

    MERGED = auto()
    """It is sent messages, and then its pull request is merged."""
    FAILING = auto()
    """Its checks always fail."""
    RESTORED = auto()
    """It is done after one turn, and is restored while its claim is being cleaned up."""
    KILLED = auto()
    """It is killed while it has an uncommitted file."""
    DELETED = auto()
    """It is deleted in the middle of a turn, with a commit that is not pushed."""
    REAL = auto()
    """It runs the real agent in a real pod, and is sent messages."""


@dataclass(frozen=True)
class RunSize:
    simulated: int
    real: int
    running: int
    """The project's `limits.running`."""
    faults: Mapping[Fault, int]
    timeout: float
    """The seconds that sessions have to converge after the last fault."""


FULL = RunSize(
    simulated=197,
    real=3,
    running=50,
    timeout=240,
    faults={
        Fault.KILL_LEADER: 18,
        Fault.LOSE_LEADER: 2,
        Fault.PAUSE_API: 2,
        Fault.PAUSE_API_PAST_THE_LEASE: 1,
        Fault.RESTART_API: 2,
        Fault.EXPIRE_WATCHES: 4,
        Fault.DELETE_PODS: 12,
        Fault.FAIL_FORGE: 6,
        Fault.FAIL_RECEIVER: 6,
    },
)
SHORT = RunSize(
    simulated=21,
    real=0,
    running=10,
    timeout=120,
    faults={
        Fault.KILL_LEADER: 3,
        Fault.PAUSE_API: 1,
        Fault.EXPIRE_WATCHES: 1,
        Fault.DELETE_PODS: 2,
        Fault.FAIL_FORGE: 1,
        Fault.FAIL_RECEIVER: 1,
    },
)

MESSAGES = 3
_MIX = (
    Scenario.MERGED,
    Scenario.FAILING,
    Scenario.RESTORED,
    Scenario.MERGED,
    Scenario.KILLED,
    Scenario.DELETED,
    Scenario.MERGED,
)


@dataclass(frozen=True)
class SessionPlan:
    name: str
    scenario: Scenario
    action_times: tuple[float, ...]
    """When its user acts, measured in faults injected so far.

    So actions and faults overlap in the same way on a slow machine as on a fast one.
    """


@dataclass(frozen=True)
class Plan:
    seed: int
    size: RunSize
    faults: tuple[Fault, ...]
    session_plans: tuple[SessionPlan, ...]


def generate_plan(seed: int, size: RunSize) -> Plan:
    random = Random(seed)
    faults = [fault for fault, times in size.faults.items() for _ in range(times)]
    random.shuffle(faults)
    scenarios = [*islice(cycle(_MIX), size.simulated), *[Scenario.REAL] * size.real]

    def action_times() -> tuple[float, ...]:
        return tuple(sorted(random.uniform(0, len(faults)) for _ in range(1 + MESSAGES)))

    session_plans = (
        SessionPlan(f"{scenario}-{number}", scenario, action_times())
        for number, scenario in enumerate(scenarios)
    )
    return Plan(seed, size, tuple(faults), tuple(session_plans))


def marker(name: str, number: int) -> str:
    """Returns a string that identifies a message when put in its text. Number 0 is the task."""
    return f"={name}.{number}="
