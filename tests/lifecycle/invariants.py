"""The invariants of docs/architecture.md, judged by the fakes and not by what the operator believes."""

from collections import Counter
from datetime import timedelta

from agentsession.domain.facts import Role
from agentsession.domain.read_model.display import display_word
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import STICKY

DEATHS = ("crashed", "out_of_memory", "disrupted", "pod_gone")
_QUEUED = "project_missing queued awaiting_branch awaiting_dependency daily_budget_spent"
_STARTING = """spawn_requested waking relaunching restored project_not_ready forge_unavailable earlier_pod
    quota_exceeded pod_refused unschedulable image_unavailable pod_starting cloning clone_failed setup
    setup_failed agent_starting start_failed node_unreachable"""
_IN_DOUBT = "probe_failure node_unreachable pod_stopping agent_process_exited"
REASONS = {
    "not_started": f"{_QUEUED} {_STARTING}",
    "working": "task_in_progress fixing_ci resolving_review resolving_conflicts",
    "idle": """turn_ended no_changes unsaved_work push_failed pr_not_opened suspended held
        merged_waiting_decision pr_closed""",
    "needs_input": "permission_requested",
    "stuck": f"{_STARTING} {_IN_DOUBT} no_progress pr_stalled limit_reached push_failed pr_not_opened",
    "detecting": f"{_IN_DOUBT} runtime_lost",
    "done": "turn_complete mergeable nothing_to_change",
    "terminated": "manually_killed auto_cleanup pr_merged error_in_process runtime_lost agent_process_exited",
}
"""The reasons that each state can have in the world of the fakes."""


class Invariants:
    def __init__(self, world, limits):
        self._world, self._limits = world, limits
        self.broken = []
        world.cluster.witness = lambda what, *details: getattr(self, f"_on_{what}")(*details)

    def check(self):
        for volume in self._world.cluster.volumes.values():
            self._every_message_once(volume.deliveries)
        writers = Counter(id(runner.volume) for runner in self._world.node.runners.values())
        self._expect(max(writers.values(), default=0) <= 1, "never two agents on one volume")
        assert not self.broken, self.broken

    def _expect(self, holds, name):
        """Records a broken invariant. An exception would not do, because the lifecycle catches it."""
        if not holds:
            self.broken.append(name)

    def _on_status(self, session, after):
        before, axis = session.status, after.session
        self._state_is_canonical(after)
        if axis.state == "terminated" and not before.ended and before.session:
            self._only_decide_declares_death(session, after)
        if after.runtime.reason in DEATHS:
            self._expect(
                after.runtime.pod_uid not in self._world.node.runners, "3: a failed probe is not death"
            )
        if after.detecting:
            self._evidence_is_debounced(before, after)
        if axis.state in ("working", "idle") and after.pr.state in ("open", "merged"):
            word = display_word(axis.state, axis.reason, after.pr.state, after.pr.reason)
            self._expect(word not in ("working", "idle"), "5: the pull request outranks soft states")
        self._expect(after != before, "6: no change, no write")
        self._expect(
            after.observed_generation == session.metadata.generation, "6: decided from what is stored"
        )
        self._sticky_states_stay(session, after)
        rivals = [other for other in self._world.cluster.sessions.values() if other.key != session.key]
        shared = any(other.status.holds_branch and other.branch == session.branch for other in rivals)
        self._expect(not (after.holds_branch and shared), "two live sessions share a branch")

    def _state_is_canonical(self, status):
        axis = status.session
        self._expect(axis.reason in REASONS.get(axis.state, "").split(), "1: the reason belongs to the state")
        self._expect(
            SessionStatus.model_validate(status.to_json()) == status, "1: the status is stored whole"
        )
        has_turn = status.mid_turn or (status.activity and status.activity.state == "active")
        self._expect(axis.state != "working" or has_turn, "1: only a session with a turn is working")

    def _only_decide_declares_death(self, session, after):
        reason = after.session.reason
        if reason in ("runtime_lost", "agent_process_exited"):
            self._expect(session.status.detecting is not None, "2: death only from within an episode")
        if reason == "manually_killed":
            self._expect(session.spec.state == "Killed", "2: a kill only on request")

    def _evidence_is_debounced(self, before, after):
        old, new = before.detecting, after.detecting
        same = old is not None and old.evidence_hash == new.evidence_hash
        counted = new.attempts - (old.attempts if same else 0)
        is_new_tick = old is not None and new.last_tick_at != old.last_tick_at
        self._expect(counted <= is_new_tick, "4: a tick counts once")
        self._expect(old is None or new.started_at == old.started_at, "4: the clock is never reset")
        if after.session.state == "stuck" and not (old and before.session.state == "stuck"):
            long = self._world.now() >= new.started_at + timedelta(minutes=5)
            self._expect(new.attempts >= 3 or long, "4: stuck only after three ticks or five minutes")

    def _sticky_states_stay(self, session, after):
        """A fake agent leaves one only when it takes a delivery."""
        before = session.status
        was, still = (status.activity and status.activity.state in STICKY for status in (before, after))
        if was and not still and not after.ended:
            self._expect(after.delivered.count > before.delivered.count, "7: sticky states stay")

    def _on_deletion(self, key, claim):
        cluster = self._world.cluster
        pod = cluster.pods.get((key, claim.name))
        self._expect(not cluster.volumes[claim.uid].unsaved, "8: unsaved work is never deleted")
        self._expect(
            pod is None or pod.role == Role.INSPECTION, "8: no agent comes between proof and deletion"
        )

    def _on_pod(self, key, pod):
        cluster = self._world.cluster
        others = [(at, each) for (at, _), each in cluster.pods.items() if each.role == Role.AGENT]
        owned = [
            at
            for at, each in others
            if at in cluster.sessions and cluster.sessions[at].metadata.uid == each.serves
        ]
        self._expect(pod.role != Role.AGENT or len(owned) < self._limits["running"], "limits.running")

    def _every_message_once(self, deliveries):
        words = [word for each in deliveries for word in each.text.split() if word.startswith("<")]
        self._expect(len(words) == len(set(words)), "every message once")
        numbers = [int(word[2:-1]) for word in words if word.startswith("<m")]
        self._expect(numbers == sorted(numbers), "messages in order")
