"""A runner and its volume, as the link's contract describes them. The test says when a turn ends."""

from dataclasses import dataclass, field

from agentsession.domain.protocol.conversation import Ledger, PermissionRequest, Work
from agentsession.domain.protocol.link import Guidance, Report, Totals, Turn
from agentsession.domain.states import ActivityState, Reason


@dataclass
class Volume:
    ledger: Ledger = field(default_factory=Ledger)
    turn: Turn | None = None
    work: Work = field(default_factory=lambda: Work(head="base"))
    request: PermissionRequest | None = None
    blocker: str | None = None
    totals: Totals = field(default_factory=Totals)
    briefed: bool = False
    setup_needs_secret: bool = False
    """`setup.once` fails until a pod has run it with the project's Secret."""
    deliveries: list = field(default_factory=list)

    @property
    def unsaved(self):
        return ("work",) if self.work.uncommitted or self.work.push != "ok" else ()


@dataclass
class Runner:
    volume: Volume
    branch: str
    guidance: Guidance
    progress_at: object
    agent_alive: bool = True
    reachable: bool = True

    @property
    def activity(self):
        volume = self.volume
        if not self.agent_alive:
            return ActivityState.EXITED
        if volume.request:
            return ActivityState.WAITING_INPUT
        if volume.blocker:
            return ActivityState.BLOCKED
        busy = volume.turn and not volume.turn.finished and not self.guidance.paused
        return ActivityState.ACTIVE if busy else ActivityState.READY

    def report(self):
        volume = self.volume
        if self.guidance.merged_head not in ("", volume.work.merged_head) and self.activity != "active":
            later = 0 if volume.work.head == self.guidance.merged_head else min(volume.work.commits, 1)
            volume.work = volume.work.replace(merged_head=self.guidance.merged_head, commits=later)
        return Report(
            starting=Reason.SETUP_FAILED if volume.setup_needs_secret else None,
            activity=self.activity,
            blocker=volume.blocker,
            message=volume.blocker or "",
            request=volume.request,
            briefed=volume.briefed,
            ledger=volume.ledger,
            turn=volume.turn,
            work=volume.work,
            totals=volume.totals,
            guidance=self.guidance,
        )

    def take(self, command):
        if isinstance(command, Guidance):
            self.guidance = command
            return
        volume = self.volume
        free = self.activity in ("ready", "blocked") or command.interrupt or command.answer
        if (
            command.ledger.count <= volume.ledger.count
            or self.guidance.paused
            or not (free and self.agent_alive)
        ):
            return
        volume.ledger = command.ledger
        volume.deliveries.append(command)
        if command.answer:  # The turn that asked goes on.
            if volume.request and volume.request.id == command.request:
                volume.request = None
            return
        volume.request = volume.blocker = None
        volume.briefed |= bool(command.brief)
        volume.turn = Turn(number=command.ledger.count)
