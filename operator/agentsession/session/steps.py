"""Carries out a decision's quick steps, and reports each outcome as a fact. All can be repeated."""

from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import assert_never

from agentsession.domain import decision
from agentsession.domain.facts import Claim, Pod, Policy
from agentsession.domain.names import OUTCOME, Key
from agentsession.domain.resources.claim import Placement
from agentsession.domain.resources.session import AgentSession
from agentsession.ports import CreateRefusedError, Launch, Observer, PortError, Ports


@dataclass(frozen=True, slots=True)
class Steps:
    ports: Ports
    observer: Observer
    key: Key

    async def for_session(
        self, step: decision.Effect, session: AgentSession, policy: Policy | None, claim: Claim | None
    ) -> None:
        store = self.ports.store
        match step:
            case decision.StartAgentPod(guidance):
                assert policy is not None
                await self._start(session.identity, self._spawn(Launch(session, policy, guidance), claim))
            case decision.RecordOutcome(outcome):
                text = outcome.model_dump_json(exclude_none=True) if outcome else None
                self.observer.saw_session(await store.annotate(session, OUTCOME, text))
            case decision.DeleteSession():
                await store.delete(session)
                self.observer.saw_deletion(self.key, session.metadata.uid)
            case _:
                await self.for_volume(step)

    async def for_volume(self, step: decision.ClaimEffect) -> None:
        key, runtime, workspace = self.key, self.ports.runtime, self.ports.workspace
        match step:
            case decision.StopPod(pod):
                self._report(pod.uid, await runtime.stop(key, pod))
            case decision.ReadPod(name):
                await self._read_pod(name)
            case decision.MarkUsed(claim):
                self.observer.saw_claim(key, await workspace.mark_used(key, claim))
            case decision.SetRetention(claim, retention):
                self.observer.saw_claim(key, await workspace.set_retention(key, claim, retention))
            case decision.StartInspection(claim, occasion):
                await self._start(claim.name, runtime.start_inspection(key, claim, occasion))
            case decision.DeleteClaim(claim):
                self._report(claim.uid, await workspace.delete(key, claim))
            case decision.StartReader(claim, request, node):
                self.observer.saw_pod(key, await runtime.start_reader(key, claim, request, node))
            case _ as unreachable:
                assert_never(unreachable)

    async def _spawn(self, launch: Launch, claim: Claim | None) -> Pod:
        made_now = False
        if claim is None or claim.placement != Placement.of(launch.policy.spec):
            claim, made_now = await self.ports.workspace.ensure(launch)
            self.observer.saw_claim(self.key, claim)
        try:
            return await self.ports.runtime.start_agent(launch, claim)
        except CreateRefusedError as error:
            # Only a claim that no pod can have mounted is undone. Any other falls to the workspace rule.
            if error.refusal.permanent and made_now:
                await self.for_volume(decision.DeleteClaim(replace(claim, blank=False)))
            raise

    async def _start(self, name: str, starting: Awaitable[Pod]) -> None:
        try:
            pod = await starting
        except CreateRefusedError as error:
            self.observer.saw_refusal(self.key, name, error.refusal)
            raise
        self.observer.saw_refusal(self.key, name, None)
        self.observer.saw_pod(self.key, pod)

    async def _read_pod(self, name: str) -> None:
        try:
            pod = await self.ports.runtime.read(self.key, name)
        except PortError:
            self.observer.read_pod(self.key, name, failed=True)
            raise
        if pod:
            self.observer.saw_pod(self.key, pod)
        else:
            self.observer.read_pod(self.key, name, failed=False)

    def _report(self, uid: str, remains: Pod | Claim | None) -> None:
        if isinstance(remains, Pod):
            self.observer.saw_pod(self.key, remains)
        elif remains:
            self.observer.saw_claim(self.key, remains)
        else:
            self.observer.saw_deletion(self.key, uid)
