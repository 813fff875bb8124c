"""The canonical states of a session's axes, and their reasons. docs/lifecycle.md explains each."""

from enum import StrEnum, auto


class SessionState(StrEnum):
    NOT_STARTED = auto()
    WORKING = auto()
    IDLE = auto()
    NEEDS_INPUT = auto()
    STUCK = auto()
    DETECTING = auto()
    DONE = auto()
    TERMINATED = auto()


class Reason(StrEnum):
    """Why the session is in its state."""

    # not_started. Those from `project_not_ready` on are also the reasons of a start that is stuck.
    SPAWN_REQUESTED = auto()
    WAKING = auto()
    RELAUNCHING = auto()
    RESTORED = auto()
    PROJECT_MISSING = auto()
    QUEUED = auto()
    AWAITING_BRANCH = auto()
    AWAITING_DEPENDENCY = auto()
    DAILY_BUDGET_SPENT = auto()
    PROJECT_NOT_READY = auto()
    FORGE_UNAVAILABLE = auto()
    EARLIER_POD = auto()
    QUOTA_EXCEEDED = auto()
    POD_REFUSED = auto()
    UNSCHEDULABLE = auto()
    IMAGE_UNAVAILABLE = auto()
    POD_STARTING = auto()
    CLONING = auto()
    CLONE_FAILED = auto()
    REPOSITORY_CHANGED = auto()
    SETUP = auto()
    SETUP_FAILED = auto()
    AGENT_STARTING = auto()
    START_FAILED = auto()
    # working
    TASK_IN_PROGRESS = auto()
    FIXING_CI = auto()
    RESOLVING_REVIEW = auto()
    RESOLVING_CONFLICTS = auto()
    # idle
    TURN_ENDED = auto()
    NO_CHANGES = auto()
    UNSAVED_WORK = auto()
    PUSH_FAILED = auto()
    PR_NOT_OPENED = auto()
    SUSPENDED = auto()
    HELD = auto()
    MERGED_WAITING_DECISION = auto()
    PR_CLOSED = auto()
    # needs_input
    PERMISSION_REQUESTED = auto()
    # stuck
    BRANCH_REFUSED = auto()
    FORGE_REQUIRED = auto()
    DEPENDENCY_FAILED = auto()
    NO_PROGRESS = auto()
    PR_STALLED = auto()
    LIMIT_REACHED = auto()
    AUTH_REJECTED = auto()
    ACCESS_DENIED = auto()
    CREDIT_EXHAUSTED = auto()
    REQUEST_TOO_LARGE = auto()
    PROVIDER_LIMIT = auto()
    DISK_FULL = auto()
    TURN_CUT_OFF = auto()
    AGENT_ERROR = auto()
    # detecting, and stuck if the doubt lasts
    PROBE_FAILURE = auto()
    NODE_UNREACHABLE = auto()
    POD_STOPPING = auto()
    # detecting, and terminated after too many crashes
    RUNTIME_LOST = auto()
    AGENT_PROCESS_EXITED = auto()
    # done
    TURN_COMPLETE = auto()
    MERGEABLE = auto()
    NOTHING_TO_CHANGE = auto()
    # terminated
    MANUALLY_KILLED = auto()
    AUTO_CLEANUP = auto()
    PR_MERGED = auto()
    ERROR_IN_PROCESS = auto()


class PrState(StrEnum):
    NONE = auto()
    OPEN = auto()
    MERGED = auto()
    CLOSED = auto()


class PrReason(StrEnum):
    NOT_CREATED = auto()
    CLEARED_ON_RESTORE = auto()
    NO_CHANGES = auto()
    CI_FAILING = auto()
    CHANGES_REQUESTED = auto()
    MERGE_CONFLICTS = auto()
    MERGE_READY = auto()
    APPROVED = auto()
    REVIEW_PENDING = auto()
    IN_PROGRESS = auto()
    MERGED = auto()
    CLOSED_UNMERGED = auto()


class RuntimeState(StrEnum):
    UNKNOWN = auto()
    ALIVE = auto()
    EXITED = auto()
    MISSING = auto()
    PROBE_FAILED = auto()


class RuntimeReason(StrEnum):
    NO_POD = auto()
    STARTING = auto()
    PROCESS_RUNNING = auto()
    PROBE_ERROR = auto()
    AGENT_EXITED = auto()
    CRASHED = auto()
    OUT_OF_MEMORY = auto()
    DISRUPTED = auto()
    POD_GONE = auto()
    HIBERNATED = auto()
    SUSPENDED = auto()
    FINISHED = auto()


class ActivityState(StrEnum):
    ACTIVE = auto()
    READY = auto()
    IDLE = auto()
    """Ready for `timing.idleAfter` or longer. The operator sets it, and treats it like `ready`."""
    WAITING_INPUT = auto()
    BLOCKED = auto()
    EXITED = auto()


class WorkspaceState(StrEnum):
    IN_USE = auto()
    RETAINED = auto()
    KEPT = auto()
    RECLAIMED = auto()


class Reaction(StrEnum):
    CI_FAILED = "ci-failed"
    CHANGES_REQUESTED = "changes-requested"
    BOT_COMMENTS = "bot-comments"
    MERGE_CONFLICTS = "merge-conflicts"
    AGENT_IDLE = "agent-idle"
    APPROVED_AND_GREEN = "approved-and-green"
    AGENT_STUCK = "agent-stuck"
    AGENT_NEEDS_INPUT = "agent-needs-input"
    AGENT_EXITED = "agent-exited"
    PR_CLOSED = "pr-closed"
    ALL_COMPLETE = "all-complete"


REVIEW_REACTIONS = (Reaction.CHANGES_REQUESTED, Reaction.BOT_COMMENTS)
"""The reactions that pass comments on to the agent."""
ENDED = frozenset({SessionState.DONE, SessionState.TERMINATED})
STICKY = frozenset({ActivityState.WAITING_INPUT, ActivityState.BLOCKED})
"""The activities that wait for a person. No timeout, failed probe or stopped pod clears them."""
STOPPED = frozenset(
    {RuntimeReason.NO_POD, RuntimeReason.HIBERNATED, RuntimeReason.SUSPENDED, RuntimeReason.FINISHED}
)
"""The runtime's reasons while the operator wants no pod."""
QUEUED = frozenset(
    {
        Reason.PROJECT_MISSING,
        Reason.QUEUED,
        Reason.AWAITING_BRANCH,
        Reason.AWAITING_DEPENDENCY,
        Reason.DAILY_BUDGET_SPENT,
    }
)
"""The reasons for which a session waits to start with no timeout."""
DONE_REASONS = frozenset({Reason.TURN_COMPLETE, Reason.MERGEABLE, Reason.NOTHING_TO_CHANGE})
"""The reasons for which a session ends as `done`. With any other it is `terminated`."""
FAILED_ENDS = frozenset({Reason.RUNTIME_LOST, Reason.AGENT_PROCESS_EXITED, Reason.ERROR_IN_PROCESS})
"""The reasons for which a session is `terminated` by a failure, which a person should look at."""
