"""The workspace rule: a claim is deleted only on fresh proof that nothing on it is unsaved."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from agentsession.domain.effects import (
    ClaimEffect,
    DeleteClaim,
    Event,
    SetRetention,
    StartInspection,
    StopPod,
)
from agentsession.domain.facts import Claim, Pod, Refusal, Role
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.project import WorkspaceSpec
from agentsession.domain.states import WorkspaceState
from agentsession.domain.text import clip, digest

ORPHAN_RETENTION = timedelta(minutes=5)
INSPECTION_TIMEOUT = timedelta(minutes=10)
INSPECT_AGAIN_AFTER = timedelta(minutes=30)


@dataclass(frozen=True, slots=True)
class Release:
    """A claim that no live session uses."""

    claim: Claim
    pod: Pod | None = None
    """Whatever holds the name of its pod."""
    refusal: Refusal | None = None
    ended_at: datetime | None = None
    """None for an orphan, whose session is gone."""


@dataclass(frozen=True, slots=True)
class Ruling:
    retention: Retention
    effects: tuple[ClaimEffect, ...] = ()
    look_again_at: datetime | None = None


def rule(release: Release, now: datetime) -> Ruling:
    claim, pod = release.claim, release.pod
    retention = _retention(release, now)
    if claim.terminating:
        return Ruling(retention.replace(state=WorkspaceState.RECLAIMED), _remove(pod))
    due = _due(release, retention)
    may_delete = now >= due or claim.cleanup_request != retention.cleanup_request
    occasion = digest(
        retention.released_at, now >= due and (retention.orphaned_at, True), claim.cleanup_request
    )
    retry_at = (
        retention.inspected_at + INSPECT_AGAIN_AFTER
        if retention.inspection_failed and retention.inspected_at
        else None
    )

    if claim.blank and pod is None:  # An inspection would only have a volume made for it.
        return Ruling(retention, (DeleteClaim(claim),)) if may_delete else _ruling(claim, retention, (), due)
    if retention.inspected_for == occasion and (retry_at is None or now < retry_at):
        upcoming = [moment for moment in (due, retry_at) if moment and moment > now]
        return _ruling(claim, retention, _remove(pod), min(upcoming, default=None))
    if pod is None and release.refusal is None:
        # The occasion is derived from the retention record, so that is stored first.
        stored = retention == claim.retention
        return _ruling(claim, retention, (StartInspection(claim, occasion),) if stored else ())
    if pod and not _is_proof(pod, claim, occasion, now):
        return _ruling(claim, retention, _remove(pod))
    if pod and pod.unsaved == () and may_delete:
        # The pod stays until the claim is terminating. While it holds the name, no agent can come between
        # the proof and the deletion.
        event = Event("WorkspaceReclaimed", f"All work on claim {claim.name} is saved, so it is deleted")
        return Ruling(retention, (DeleteClaim(claim, event=event),), pod.created_at + INSPECTION_TIMEOUT)
    if pod and pod.unsaved is None and pod.death is None and now < pod.created_at + INSPECTION_TIMEOUT:
        return _ruling(claim, retention, (), pod.created_at + INSPECTION_TIMEOUT)
    return _conclude(release, retention.replace(inspected_at=now, inspected_for=occasion), occasion)


def _retention(release: Release, now: datetime) -> Retention:
    retention = release.claim.retention
    if retention is None or release.ended_at not in (None, retention.released_at):
        # A request made while the claim was in use is void.
        retention = Retention(
            released_at=release.ended_at or now, cleanup_request=release.claim.cleanup_request
        )
    return retention.replace(orphaned_at=None if release.ended_at else retention.orphaned_at or now)


def _due(release: Release, retention: Retention) -> datetime:
    due = retention.released_at + (release.claim.placement or WorkspaceSpec()).retain_for
    return min(due, retention.orphaned_at + ORPHAN_RETENTION) if retention.orphaned_at else due


def _is_proof(pod: Pod, claim: Claim, occasion: str, now: datetime) -> bool:
    """Whether this pod's answer would count: it was made for this claim and this occasion, and lately."""
    made_for_it = (pod.role, pod.serves, pod.request) == (Role.INSPECTION, claim.uid, occasion)
    stale = pod.unsaved is not None and now >= pod.created_at + INSPECTION_TIMEOUT
    return made_for_it and not pod.stopping and not stale


def _conclude(release: Release, retention: Retention, occasion: str) -> Ruling:
    claim, pod = release.claim, release.pod
    found = pod.unsaved if pod else None
    unsaved = (clip(f"it could not be inspected: {_failure(release)}", 500),) if found is None else found
    news = bool(unsaved) and unsaved != retention.unsaved
    retention = retention.replace(
        state=WorkspaceState.KEPT if unsaved else WorkspaceState.RETAINED,
        unsaved=unsaved,
        inspection_failed=found is None,
        cleanup_request=claim.cleanup_request,
    )
    event = Event("WorkspaceKept", f"Claim {claim.name} is kept: {'; '.join(unsaved)}", warning=True)
    # A refusal is remembered only while its effect is listed, and it is needed until the record is stored.
    refused = () if pod else (StartInspection(claim, occasion, may_start=False),)
    return Ruling(retention, (SetRetention(claim, retention, event=event if news else None), *refused))


def _failure(release: Release) -> str:
    pod, refusal = release.pod, release.refusal
    cause = (pod.death or pod.obstacle) if pod else refusal and refusal.cause
    return (cause.message if cause else None) or "the inspection did not finish"


def _remove(pod: Pod | None) -> tuple[ClaimEffect, ...]:
    return (StopPod(pod),) if pod and not pod.stopping else ()


def _ruling(
    claim: Claim, retention: Retention, effects: tuple[ClaimEffect, ...], at: datetime | None = None
) -> Ruling:
    record = () if retention == claim.retention else (SetRetention(claim, retention),)
    return Ruling(retention, (*record, *effects), look_again_at=at)
