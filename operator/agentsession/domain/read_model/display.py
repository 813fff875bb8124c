"""The display word, which sums a session up. It is derived when it is shown, and never stored."""

from agentsession.domain.states import PrReason, PrState, Reason, SessionState

_TERMINATED: dict[str, str] = {
    Reason.MANUALLY_KILLED: "killed",
    Reason.RUNTIME_LOST: "killed",
    Reason.AGENT_PROCESS_EXITED: "killed",
    Reason.AUTO_CLEANUP: "cleanup",
    Reason.PR_MERGED: "cleanup",
    Reason.ERROR_IN_PROCESS: "errored",
}
_OPEN: dict[str, str] = {
    PrReason.CI_FAILING: "ci_failed",
    PrReason.MERGE_READY: "mergeable",
    PrReason.IN_PROGRESS: "pr_open",
}


def display_word(state: str, reason: str, pr_state: str, pr_reason: str) -> str:
    if state == SessionState.TERMINATED:
        return _TERMINATED.get(reason, "terminated")
    if state == SessionState.NOT_STARTED:
        return "spawning"
    if state in (SessionState.IDLE, SessionState.WORKING):
        if pr_state == PrState.MERGED:
            return "merged"
        if pr_state == PrState.OPEN:
            return str(_OPEN.get(pr_reason, pr_reason))
    return str(state)
