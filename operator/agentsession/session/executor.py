"""The executor: makes the effects that are under way match those that the latest decision lists.

Each effect runs in a task of its own, so one that fails or hangs holds up no other. After a failure and its
backoff, the session is decided again, and the effect is retried only if it is still listed.

An effect with a slow preparation is confirmed before it acts:
1. The prepared attempt waits in `_confirm`, which has the session decided again.
2. `cancel_unlisted` cancels it, or notes that this decision was made after the preparation.
3. `start` lets it go on, once that decision's status is stored.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from agentsession.background import log_failure
from agentsession.domain.backoff import Backoff
from agentsession.domain.effects import ClusterEffect, Effect, StartAgentPod, StartInspection
from agentsession.domain.facts import Refusal
from agentsession.domain.names import Key
from agentsession.ports import CreateRefusedError, ForgeError, explain
from agentsession.session.context import Context, SessionContext
from agentsession.session.dispatch import perform, service_of
from agentsession.session.events import record_event

_CLUSTER_BACKOFF = Backoff(0.5, 30)
_OTHER_BACKOFF = Backoff(0.5, 120)
# Seconds before an effect that succeeded is repeated. Its result may just not be visible yet.
_REPEAT_AFTER = 2.0
# Seconds that a pass waits for its requests to the Kubernetes API.
_WAIT_FOR_CLUSTER = 1.0
# Most effects of one type that call the Kubernetes API at once for one namespace. So a tenant's hanging
# admission webhook can take neither all connections, nor those that stop its own pods.
_CLUSTER_EFFECTS_AT_ONCE = 24

Perform = Callable[[Effect, Context, Callable[[], Awaitable[None]]], Awaitable[None]]


@dataclass(slots=True)
class _Run:
    """One listed effect: the attempt that is under way, and how the earlier ones went."""

    effect: Effect
    context: Context
    task: asyncio.Task[None] | None = None
    listed_again: bool = False
    """The effect was listed again during this attempt, so the session needs a pass when the attempt ends."""
    confirmation: asyncio.Event | None = None
    """Present while the attempt has been prepared, and waits for a decision to list it again."""
    decided_since_prepared: bool = False
    failures: int = 0
    error: str | None = None
    refusal: Refusal | None = None
    not_before: float = 0


class Executor:
    def __init__(self, wake: Callable[[Key, float], None], perform: Perform = perform) -> None:
        """`wake` has a session decided again after so many seconds."""
        self._wake, self._perform = wake, perform
        self._runs: dict[Key, dict[Hashable, _Run]] = {}
        self._limits = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    def errors(self, key: Key, uid: str) -> Mapping[type, str]:
        """Why the listed effects of the session or claim with this UID last failed, by their types."""
        return {type(run.effect): run.error for run in self._runs_of(key, uid) if run.error}

    def refusal(self, key: Key, uid: str) -> Refusal | None:
        """Why the API server refuses the agent's pod, or the inspection pod, that is listed for this UID."""
        runs = (
            run for run in self._runs_of(key, uid) if isinstance(run.effect, StartAgentPod | StartInspection)
        )
        return next((run.refusal for run in runs if run.refusal), None)

    def cancel_unlisted(self, key: Key, uid: str, effects: Sequence[Effect]) -> None:
        """Cancels what a decision no longer lists. Call it at once: only starts wait for the status write."""
        listed = {_identity(uid, effect) for effect in effects}
        for run in self._runs_of(key, uid):
            if _identity(uid, run.effect) in listed:
                run.decided_since_prepared = run.confirmation is not None
            else:
                self._drop(run)

    def cancel_all(self, key: Key, *, except_of: Collection[str] = ()) -> None:
        """Cancels a key's effects, except those of the session and the claims with these UIDs."""
        for run in list(self._runs.get(key, {}).values()):
            if run.context.subject.uid not in except_of:
                self._drop(run)

    async def start(self, context: Context, effects: Sequence[Effect]) -> None:
        """Starts the effects that are not under way. Call it once the decision's status is stored.

        It waits briefly for those that call the Kubernetes API. That keeps a burst of new sessions from
        outrunning the API server, and lets the next pass see all the results at once.
        """
        started = [(effect, self._start(effect, context)) for effect in effects if effect.may_start]
        if quick := [task for effect, task in started if task and isinstance(effect, ClusterEffect)]:
            await asyncio.wait(quick, timeout=_WAIT_FOR_CLUSTER)

    async def close(self) -> None:
        tasks = [run.task for runs in self._runs.values() for run in runs.values() if run.task]
        for key in list(self._runs):
            self.cancel_all(key)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _runs_of(self, key: Key, uid: str) -> list[_Run]:
        return [run for run in self._runs.get(key, {}).values() if run.context.subject.uid == uid]

    def _start(self, effect: Effect, context: Context) -> asyncio.Task[None] | None:
        runs = self._runs.setdefault(context.key, {})
        run = runs.setdefault(_identity(context.subject.uid, effect), _Run(effect, context))
        if run.confirmation and run.decided_since_prepared:
            run.confirmation.set()
        elif run.task:
            run.listed_again = True
        elif (wait := _seconds_until_due(run, effect, context)) > 0:
            self._wake(context.key, wait)
        else:
            run.effect, run.context, run.listed_again = effect, context, False
            run.task = asyncio.create_task(self._attempt(run))
            return run.task
        return None

    def _drop(self, run: _Run) -> None:
        if run.task:
            run.task.cancel()
        _report_to_project(run, None)
        runs = self._runs[run.context.key]
        del runs[_identity(run.context.subject.uid, run.effect)]
        if not runs:
            del self._runs[run.context.key]

    async def _attempt(self, run: _Run) -> None:
        effect, context, earlier_error = run.effect, run.context, run.error
        try:
            async with self._limit(effect, context.key.namespace):
                await self._perform(effect, context, partial(self._confirm, run))
        except Exception as error:
            log_failure(type(effect).__name__, error, context.key)
            run.failures, run.error = run.failures + 1, explain(error)
            run.refusal = error.refusal if isinstance(error, CreateRefusedError) else None
            pause = _retry_delay(effect, run.failures, error)
        else:
            run.failures, run.error, run.refusal, pause = 0, None, None, _REPEAT_AFTER
            if effect.event:
                record_event(context.ports, context.subject, effect.event)
        run.task, run.not_before = None, asyncio.get_running_loop().time() + pause
        _report_to_project(run, run.error)
        # A plain success needs no wake: its result has reached the observer, which queues the session.
        if run.error or earlier_error or run.listed_again:
            self._wake(context.key, 0)

    async def _confirm(self, run: _Run) -> None:
        """Returns once a new decision has listed the effect. Otherwise the attempt is cancelled."""
        run.confirmation, run.decided_since_prepared = asyncio.Event(), False
        self._wake(run.context.key, 0)
        await run.confirmation.wait()
        run.confirmation = None

    def _limit(self, effect: Effect, namespace: str) -> AbstractAsyncContextManager[object]:
        if not isinstance(effect, ClusterEffect):
            return nullcontext()
        return self._limits.setdefault(
            (namespace, type(effect).__name__), asyncio.Semaphore(_CLUSTER_EFFECTS_AT_ONCE)
        )


def _identity(uid: str, effect: Effect) -> Hashable:
    return uid, type(effect).__name__, effect.target


def _seconds_until_due(run: _Run, effect: Effect, context: Context) -> float:
    """Returns what is left of the pause after the last attempt, unless there is a reason to skip it."""
    if run.error and _settings(run.context) != _settings(context):
        return 0  # An edit of the project or its Secrets may be the fix.
    if not run.error and run.effect != effect:
        return 0  # The details have changed, so this does not repeat the attempt that succeeded.
    return run.not_before - asyncio.get_running_loop().time()


def _settings(context: Context) -> object:
    project = context.known_project if isinstance(context, SessionContext) else None
    return project and (project.policy.spec, project.policy.revision, project.forge, project.receivers)


def _retry_delay(effect: Effect, failures: int, error: Exception) -> float:
    backoff = _CLUSTER_BACKOFF if isinstance(effect, ClusterEffect) else _OTHER_BACKOFF
    demanded = error.retry_after if isinstance(error, ForgeError) else None
    return max(backoff.after(failures), demanded or 0)


def _report_to_project(run: _Run, error: str | None) -> None:
    context = run.context
    if isinstance(context, SessionContext) and (service := service_of(run.effect)):
        context.project.report_failure(service, _identity(context.subject.uid, run.effect), error)
