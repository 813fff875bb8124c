"""Decides whether a session needs a pod, and tracks for how long it has needed none."""

from agentsession.decide.agent.deliveries import has_delivery_ready
from agentsession.decide.pulls import pull_request
from agentsession.decide.situation import Situation
from agentsession.domain.states import ActivityState, PrState, Reason


def needs_pod(s: Situation) -> bool:
    status, activity = s.status, s.status.activity
    if s.held or has_delivery_ready(s) or s.work.push == "retrying":
        return True
    has_commits_to_move = pull_request.must_leave_merged_head(s) and pull_request.has_new_commits(s)
    if has_commits_to_move and not s.waits_for_person:
        return True
    if activity is None:  # No runner has reported yet, and the volume may hold a turn that was cut off.
        return status.pr.state == PrState.NONE or (status.pr.state == PrState.OPEN and bool(s.facts.claim))
    if activity.state == ActivityState.BLOCKED:
        # The runner retries after a provider's limit, and new settings or a new key may lift any block.
        policy = s.known_policy
        has_new_settings = status.runtime.revision != policy.revision and policy.problem is None
        return activity.blocker == Reason.PROVIDER_LIMIT or has_new_settings
    return activity.state == ActivityState.ACTIVE or (status.mid_turn and not s.waits_for_person)


def track_rest(s: Situation) -> Situation:
    """Sets `status.resting_since` while the session needs no pod. Hibernation and cleanup count from it."""
    since = None if needs_pod(s) else s.status.resting_since or s.now
    return s if since == s.status.resting_since else s.with_status(resting_since=since)
