"""Measures working time and cost, and checks them against the limits.

A person's message resets the limits.
"""

import math
import time
from datetime import timedelta

from agentsession.domain.base import Json
from agentsession.domain.durations import format_duration
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner.state.journal import Block, Journal

_MAX_AMOUNT = 1e9


class UsageMeter:
    def __init__(self, config: RunnerConfig, journal: Journal, checkpoint_every: float) -> None:
        self._config = config
        self._journal = journal
        self._checkpoint_every = checkpoint_every
        self._working_since: float | None = None
        self._unsaved_seconds = 0.0

    def tick(self, *, working: bool) -> None:
        """Adds the time since the last tick to the working time, if the agent was working at that tick."""
        now, since, state = time.monotonic(), self._working_since, self._journal.state
        self._working_since = now if working else None
        if since is None:
            return
        self._unsaved_seconds += now - since
        seconds = min(round(state.totals.working_seconds + now - since, 4), _MAX_AMOUNT)
        self._journal.set_in_memory(state.replace(totals=state.totals.replace(working_seconds=seconds)))
        if not working or self._unsaved_seconds >= self._checkpoint_every:
            self._unsaved_seconds = 0
            self._journal.try_save(self._journal.state)

    def handle_update(self, update: Json) -> None:
        """Adds the cost in a usage update.

        Agents report a running total, so a lower one means that it restarted.
        """
        state, cost = self._journal.state, update.get("cost") or {}
        if (
            update.get("sessionUpdate") != "usage_update"
            or cost.get("currency") != "USD"
            or not state.conversation
        ):
            return
        reading, earlier = float(cost["amount"]), state.conversation.cost_usd
        if math.isfinite(reading) and reading > 0 and reading != earlier:
            total = (state.totals.cost_usd or 0) + (reading - earlier if reading > earlier else reading)
            totals = state.totals.replace(cost_usd=min(round(total, 8), _MAX_AMOUNT))
            self._journal.try_save(
                state.replace(totals=totals, conversation=state.conversation.replace(cost_usd=reading))
            )

    def reached(self) -> Block | None:
        """Returns a block if a limit has been reached."""
        totals, armed, config = self._journal.state.totals, self._journal.state.limits_baseline, self._config
        if totals.working_seconds - armed.working_seconds >= config.working_seconds_limit:
            limit = f"limits.workingTime ({format_duration(timedelta(seconds=config.working_seconds_limit))})"
        elif (spent := (totals.cost_usd or 0) - (armed.cost_usd or 0)) and spent >= config.cost_usd_limit:
            limit = f"limits.costUSD (${config.cost_usd_limit:g}; ${spent:.2f} is spent)"
        else:
            return None
        message = f"The agent has reached {limit}. Nothing is lost: send a message to go on."
        return Block(reason=Reason.LIMIT_REACHED, message=message)
