"""The ladder: names the biggest obstacle between an open pull request and its merge."""

from agentsession.domain.forge import CheckState, PullRequest
from agentsession.domain.states import PrReason


def checks_passed(pr: PullRequest) -> bool:
    """Whether there is at least one check, all have passed, and no required one is missing."""
    every = all(check.state == CheckState.PASSED for check in pr.checks)
    return bool(pr.checks) and every and not pr.required_check_missing


def ladder_reason(pr: PullRequest, *, checks_expected: bool, last: PrReason | None) -> PrReason:
    """Returns the first reason that fits.

    `last` is the previous reason for the same head commit. It is used while the forge recomputes conflicts.
    """
    conflicts = pr.conflicts
    if conflicts is None and last in (PrReason.MERGE_CONFLICTS, PrReason.MERGE_READY):
        conflicts = last == PrReason.MERGE_CONFLICTS
    green = checks_passed(pr) or not (pr.checks or checks_expected or pr.required_check_missing)

    if any(check.state == CheckState.FAILED for check in pr.checks):
        return PrReason.CI_FAILING
    if pr.changes_requested:
        return PrReason.CHANGES_REQUESTED
    if conflicts:
        return PrReason.MERGE_CONFLICTS
    if green and conflicts is False and not (pr.draft or pr.review_required or pr.merge_blocked):
        return PrReason.MERGE_READY
    if pr.review_required:
        return PrReason.REVIEW_PENDING
    return PrReason.APPROVED if pr.approved_commits else PrReason.IN_PROGRESS
