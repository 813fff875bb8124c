"""One effect's history in the executor: the attempt that is under way, and how the earlier ones went."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass

from agentsession.domain.backoff import Backoff
from agentsession.domain.effects import ClusterEffect, Effect
from agentsession.domain.facts import Refusal
from agentsession.ports import CreateRefusedError, ForgeError, explain
from agentsession.session.context import Context, SessionContext
from agentsession.session.dispatch import service_of

_CLUSTER_BACKOFF = Backoff(0.5, 30)
_OTHER_BACKOFF = Backoff(0.5, 120)
# Seconds before an effect that succeeded is repeated. Its result may just not be visible yet.
_REPEAT_AFTER = 2.0
# Seconds for which a backoff outlasts its pause, so that an effect that comes and goes still slows down.
_REMEMBER_FAILURES_FOR = 60.0


def identity_of(uid: str, effect: Effect) -> Hashable:
    """What makes two effects of the session or claim with this UID the same effect."""
    return uid, type(effect).__name__, effect.target


def _clock() -> float:
    return asyncio.get_running_loop().time()


@dataclass(slots=True)
class EffectRun:
    effect: Effect
    context: Context
    is_listed: bool = True
    """Whether the latest decision lists the effect."""
    task: asyncio.Task[None] | None = None
    is_sent: bool = False
    """The attempt has sent a request to the Kubernetes API, which cancelling would not take back."""
    wake_when_done: bool = False
    """A decision was made during this attempt, so the session needs another when the attempt ends."""
    confirmation: asyncio.Future[tuple[Effect, Context]] | None = None
    """Present while the attempt has been prepared, and waits for a new decision."""
    decided_since_prepared: bool = False
    error: str | None = None
    refusal: Refusal | None = None
    _failures: int = 0
    _not_before: float = 0

    @property
    def uid(self) -> str:
        return self.context.subject.uid

    @property
    def identity(self) -> Hashable:
        return identity_of(self.uid, self.effect)

    @property
    def is_worth_keeping(self) -> bool:
        """Whether an unlisted run still has a request under way, or a backoff to remember."""
        return self.is_sent or (self._failures > 0 and _clock() < self._not_before + _REMEMBER_FAILURES_FOR)

    def seconds_until_due(self, effect: Effect, context: Context) -> float:
        """Returns what is left of the pause after the last attempt, unless there is a reason to skip it."""
        if self._failures and _settings(self.context) != _settings(context):
            return 0  # An edit of the project or its Secrets may be the fix.
        if not self._failures and self.effect != effect:
            return 0  # The details have changed, so this does not repeat the attempt that succeeded.
        return self._not_before - _clock()

    def succeeded(self) -> None:
        self._failures, self._not_before = 0, _clock() + _REPEAT_AFTER
        self._set_error(None)

    def failed(self, error: Exception) -> None:
        backoff = _CLUSTER_BACKOFF if isinstance(self.effect, ClusterEffect) else _OTHER_BACKOFF
        demanded = error.retry_after if isinstance(error, ForgeError) else None
        self._failures += 1
        self._not_before = _clock() + max(backoff.after(self._failures), demanded or 0)
        self._set_error(error if self.is_listed else None)

    def unlist(self) -> None:
        """Cancels the attempt if that can still stop it, and no longer reports the last error."""
        self.is_listed = False
        self._set_error(None)
        if self.task and not self.is_sent:
            self.task.cancel()
            self.task = self.confirmation = None

    def _set_error(self, error: Exception | None) -> None:
        self.error = explain(error) if error else None
        self.refusal = error.refusal if isinstance(error, CreateRefusedError) else None
        if isinstance(self.context, SessionContext) and (service := service_of(self.effect)):
            self.context.project.report_failure(service, self.identity, self.error)


def _settings(context: Context) -> object:
    project = context.known_project if isinstance(context, SessionContext) else None
    return project and (project.policy.spec, project.policy.revision, project.forge, project.receivers)
