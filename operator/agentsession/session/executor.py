"""The executor: makes the effects that are under way match those that the latest decision lists.

Each effect runs in a task of its own, so one that fails or hangs holds up no other. After a failure and its
backoff, the session is decided again, and the effect is retried only if it is still listed.

An effect that is no longer listed is cancelled. A request to the Kubernetes API can't be taken back, so an
effect that has sent one is left to finish, and the next pass undoes what is not wanted.

An effect with a slow preparation is confirmed before it acts:
1. The prepared attempt waits in `_confirm`, which has the session decided again.
2. `note_decision` cancels it, or notes that this decision was made after the preparation.
3. `start` lets it go on, once that decision's status is stored.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from weakref import WeakValueDictionary

from agentsession.background import cancel_all, log_failure
from agentsession.domain.effects import ClusterEffect, Effect, StartAgentPod, StartInspection
from agentsession.domain.facts import Refusal
from agentsession.domain.names import Key
from agentsession.session.context import Context
from agentsession.session.dispatch import Confirm, perform
from agentsession.session.events import record_event
from agentsession.session.run import EffectRun, identity_of

# Seconds that a pass waits for its requests to the Kubernetes API.
_WAIT_FOR_CLUSTER = 1.0
# Most effects of one type that call the Kubernetes API at once for one namespace. So a tenant's hanging
# admission webhook can take neither all connections, nor those that stop its own pods.
_CLUSTER_EFFECTS_AT_ONCE = 24


class Executor:
    def __init__(
        self,
        wake: Callable[[Key, float], None],
        perform: Callable[[Effect, Context, Confirm], Awaitable[None]] = perform,
    ) -> None:
        """`wake` has a session decided again after so many seconds."""
        self._wake, self._perform = wake, perform
        self._runs: dict[Key, dict[Hashable, EffectRun]] = {}
        self._limits = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    def errors(self, key: Key, uid: str) -> Mapping[type, str]:
        """Why the listed effects of the session or claim with this UID last failed, by their types."""
        return {type(run.effect): run.error for run in self._runs_of(key) if run.uid == uid and run.error}

    def refusal(self, key: Key, uid: str) -> Refusal | None:
        """Why the API server refuses the agent's pod, or the inspection pod, that is listed for this UID."""
        starts = (
            run for run in self._runs_of(key) if isinstance(run.effect, StartAgentPod | StartInspection)
        )
        return next((run.refusal for run in starts if run.uid == uid and run.refusal), None)

    def is_creating_agent_pod(self, key: Key) -> bool:
        return any(run.is_sent and isinstance(run.effect, StartAgentPod) for run in self._runs_of(key))

    def has_cancellable(self, key: Key) -> bool:
        """Whether an attempt is under way that a new decision could still stop."""
        return any(run.task and not run.is_sent for run in self._runs_of(key))

    def cancel_unlisted(self, key: Key, uid: str, effects: Sequence[Effect]) -> None:
        """Cancels the effects of the session or claim with this UID, except for these."""
        listed = {identity_of(uid, effect) for effect in effects}
        for run in self._runs_of(key):
            if run.identity in listed:
                run.is_listed = True
            elif run.uid == uid:
                self._unlist(run, remember=True)

    def note_decision(self, key: Key, uid: str, effects: Sequence[Effect]) -> None:
        """Call it as soon as a pass has decided. Only starting an effect has to wait for the status write."""
        self.cancel_unlisted(key, uid, effects)
        for run in self._runs_of(key):
            if run.uid == uid:
                run.wake_when_done = run.task is not None
                run.decided_since_prepared = run.confirmation is not None

    def forget(self, key: Key, *, except_uids: Collection[str] = ()) -> None:
        """Cancels and forgets a key's effects, except those of the session and the claims with these UIDs."""
        for run in self._runs_of(key):
            if run.uid not in except_uids:
                self._unlist(run, remember=False)

    async def start(self, context: Context, effects: Sequence[Effect]) -> None:
        """Starts the effects that are not under way. Call it once the decision's status is stored.

        It waits briefly for those that call the Kubernetes API. That keeps a burst of new sessions from
        outrunning the API server, and lets the next pass see all the results at once.
        """
        started = [(effect, self._start(effect, context)) for effect in effects if effect.may_start]
        if quick := [task for effect, task in started if task and isinstance(effect, ClusterEffect)]:
            await asyncio.wait(quick, timeout=_WAIT_FOR_CLUSTER)

    async def close(self) -> None:
        await cancel_all([run.task for runs in self._runs.values() for run in runs.values() if run.task])

    def _runs_of(self, key: Key) -> list[EffectRun]:
        return list(self._runs.get(key, {}).values())

    def _start(self, effect: Effect, context: Context) -> asyncio.Task[None] | None:
        runs = self._runs.setdefault(context.key, {})
        run = runs.setdefault(identity_of(context.subject.uid, effect), EffectRun(effect, context))
        if run.confirmation and run.decided_since_prepared:
            run.confirmation.set_result((effect, context))
            run.confirmation = None
        if run.task:
            return None
        if (wait := run.seconds_until_due(effect, context)) > 0:
            self._wake(context.key, wait)
            return None
        run.effect, run.context, run.wake_when_done = effect, context, False
        run.task = asyncio.create_task(self._attempt(run))
        return run.task

    def _unlist(self, run: EffectRun, *, remember: bool) -> None:
        run.unlist()
        if not (run.is_worth_keeping if remember else run.is_sent):
            runs = self._runs[run.context.key]
            del runs[run.identity]
            if not runs:
                del self._runs[run.context.key]

    async def _attempt(self, run: EffectRun) -> None:
        effect, context, had_error = run.effect, run.context, run.error is not None
        try:
            await self._perform_within_limit(run)
        except Exception as error:
            log_failure(type(effect).__name__, error, context.key)
            run.failed(error)
        else:
            run.succeeded()
            if effect.event:
                record_event(context.ports, context.subject, effect.event)
        run.task, run.is_sent = None, False
        # A plain success needs no wake: its result has reached the observer, which queues the session.
        if run.error or had_error or run.wake_when_done or not run.is_listed:
            self._wake(context.key, 0)

    async def _perform_within_limit(self, run: EffectRun) -> None:
        attempt = partial(self._perform, run.effect, run.context, partial(self._confirm, run))
        if not isinstance(run.effect, ClusterEffect):
            await attempt()
            return
        scope = run.context.key.namespace, type(run.effect).__name__
        async with self._limits.setdefault(scope, asyncio.Semaphore(_CLUSTER_EFFECTS_AT_ONCE)):
            run.is_sent = True
            await attempt()

    async def _confirm(self, run: EffectRun) -> tuple[Effect, Context]:
        """Waits until a new decision lets the effect act, and returns the effect as that decision has it."""
        run.confirmation, run.decided_since_prepared = asyncio.get_running_loop().create_future(), False
        self._wake(run.context.key, 0)
        return await run.confirmation
