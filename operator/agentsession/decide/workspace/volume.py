"""A session's workspace axis, and the reader pods that show people what is on its volume."""

from dataclasses import replace
from datetime import timedelta

from agentsession.decide.pod.stopping import remove_pod
from agentsession.decide.situation import Situation
from agentsession.decide.workspace.retention import Release, rule
from agentsession.domain.effects import SetRetention, StartReader, StopPod
from agentsession.domain.facts import Claim
from agentsession.domain.names import READ_REQUEST
from agentsession.domain.resources.claim import Placement
from agentsession.domain.resources.status import WorkspaceAxis
from agentsession.domain.states import WorkspaceState

_READER_LIFETIME = timedelta(minutes=5)


def keep_workspace(s: Situation) -> Situation:
    if not s.status.ended:
        s, claim = _with_workspace(s, state=WorkspaceState.IN_USE, unsaved=None), s.facts.claim
        return s.add_effect(SetRetention(claim, None)) if claim and claim.retention else s
    if (claim := _claim(s)) is None:
        return _with_workspace(remove_pod(s), state=WorkspaceState.RECLAIMED, unsaved=None)
    # Until the end is stored, a refusal is of the agent's pod and not of an inspection.
    refusal = s.facts.refusal if s.session.status.ended else None
    ruling = rule(Release(claim, s.facts.pod, refusal, s.axis.since), s.now)
    s = _with_workspace(s, state=ruling.retention.state, unsaved=ruling.retention.unsaved or None)
    return s.add_effect(*ruling.effects).look_again(ruling.look_again_at)


def serve_reader(s: Situation) -> Situation:
    claim, reader, pod = s.facts.claim, s.facts.reader, s.own_pod
    request = s.session.metadata.annotations.get(READ_REQUEST)
    wanted = request if request != _workspace(s).read_request else None
    if reader is None:
        if wanted and (claim := _claim(s)) and not claim.terminating:
            return s.add_effect(StartReader(claim, wanted, pod.node if pod else None))
        return s
    if wanted == reader.request:
        s, wanted = _with_workspace(s, read_request=wanted), None
    if wanted or claim is None or claim.terminating or s.passed(reader.created_at, _READER_LIFETIME):
        return s if reader.stopping else s.add_effect(StopPod(reader))
    return s.look_again(reader.created_at, _READER_LIFETIME)


def _claim(s: Situation) -> Claim | None:
    """While the project exists, what it says now outranks what the claim remembers."""
    claim = s.facts.claim
    return replace(claim, placement=Placement.of(s.project)) if claim and s.policy else claim


def _workspace(s: Situation) -> WorkspaceAxis:
    return s.status.workspace or WorkspaceAxis(claim_name=s.session.identity, branch=s.session.branch)


def _with_workspace(s: Situation, **changes: object) -> Situation:
    return s.with_status(workspace=_workspace(s).replace(**changes))
