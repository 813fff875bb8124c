"""The NO_POD phase: the session is new, hibernated or just resumed, and gets a pod when it needs one."""

from agentsession.decide.pod.demand import needs_pod
from agentsession.decide.pod.starting import begin_start
from agentsession.decide.pod.stopping import hibernate
from agentsession.decide.preconditions import unmet_pod_precondition
from agentsession.decide.situation import Situation


def while_no_pod(s: Situation) -> Situation:
    s = hibernate(s)  # Stops any earlier pod. For a session that never had one, it changes nothing.
    if not needs_pod(s):
        return s.with_findings(state_follows_agent=True)
    if cause := unmet_pod_precondition(s):
        return s.with_findings(unmet_precondition=cause)
    return begin_start(s)
