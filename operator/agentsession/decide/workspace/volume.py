"""Decides `status.workspace`, the size of the session's claim, and the reader pod that the CLI asks for."""

from dataclasses import replace
from datetime import timedelta

from agentsession.decide.pod.stopping import stop_pod
from agentsession.decide.situation import Situation
from agentsession.decide.workspace.retention import ReleasedClaim, decide_retention
from agentsession.domain.effects import GrowClaim, SetRetention, StartReader, StopPod
from agentsession.domain.facts import Claim
from agentsession.domain.names import READ_REQUEST
from agentsession.domain.resources.claim import Placement
from agentsession.domain.resources.schema import in_bytes
from agentsession.domain.resources.status import WorkspaceAxis
from agentsession.domain.states import WorkspaceState

_READER_LIFETIME = timedelta(minutes=5)


def decide_workspace(s: Situation) -> Situation:
    """Marks a live session's claim as in use, and applies the workspace rule to an ended session's claim."""
    if not s.status.ended:
        s, claim = _with_workspace(s, state=WorkspaceState.IN_USE, unsaved=None), s.facts.claim
        return s.add_effect(SetRetention(claim, None)) if claim and claim.retention else s
    if (claim := _claim_with_current_placement(s)) is None:
        return _with_workspace(stop_pod(s), state=WorkspaceState.RECLAIMED, unsaved=None)
    # In the decision that ends the session, a refusal is that of the agent's pod, not of an inspection.
    refusal = s.facts.refusal if s.session.status.ended else None
    decision = decide_retention(ReleasedClaim(claim, s.facts.pod, refusal, s.session_axis.since), s.now)
    s = _with_workspace(s, state=decision.retention.state, unsaved=decision.retention.unsaved or None)
    return s.add_effect(*decision.effects).requeue_after(decision.requeue_at)


def grow_claim(s: Situation) -> Situation:
    """Grows a claim that is smaller than `workspace.size`.

    Without a pod the effect waits, so that a hibernated session costs no requests but keeps its last failure.
    """
    claim, size = s.facts.claim, s.project.workspace.size
    if claim is None or claim.terminating or claim.size >= in_bytes(size):
        return s
    return s.add_effect(GrowClaim(claim, size, may_start=not s.status.runtime.stopped))


def decide_reader(s: Situation) -> Situation:
    """Starts one reader pod for each read request, and stops it when it is too old or in the way."""
    claim, reader, pod = s.facts.claim, s.facts.reader, s.own_pod
    request = s.session.metadata.annotations.get(READ_REQUEST)
    wanted = request if request != _workspace(s).read_request else None
    if reader is None:
        if wanted and (claim := _claim_with_current_placement(s)) and not claim.terminating:
            return s.add_effect(StartReader(claim, wanted, pod.node if pod else None))
        return s
    if wanted == reader.request:
        s, wanted = _with_workspace(s, read_request=wanted), None
    if wanted or claim is None or claim.terminating or s.has_elapsed(reader.created_at, _READER_LIFETIME):
        return s if reader.stopping else s.add_effect(StopPod(reader))
    return s.requeue_after(reader.created_at, _READER_LIFETIME)


def _claim_with_current_placement(s: Situation) -> Claim | None:
    """Returns the claim with the project's present settings. Without a project it keeps those it stored."""
    claim = s.facts.claim
    return replace(claim, placement=Placement.of(s.project)) if claim and s.policy else claim


def _workspace(s: Situation) -> WorkspaceAxis:
    return s.status.workspace or WorkspaceAxis(claim_name=s.session.identity, branch=s.session.branch)


def _with_workspace(s: Situation, **changes: object) -> Situation:
    return s.with_status(workspace=_workspace(s).replace(**changes))
