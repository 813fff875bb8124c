"""A project's own status."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from agentsession.decide.conditions import Truth, conditions_from
from agentsession.domain.facts import Policy
from agentsession.domain.resources.project import ForgeType, ProjectStatus, Spending


@dataclass(frozen=True, slots=True)
class Health:
    """What is wrong, if anything, and what has been spent today."""

    secrets: str | None = None
    forge: str | None = None
    notify: str | None = None
    spent: Decimal = Decimal(0)


def project_status(
    before: ProjectStatus, generation: int, policy: Policy, health: Health, now: datetime
) -> ProjectStatus:
    has_forge = policy.spec.forge_type != ForgeType.NONE
    if has_forge and not (policy.default_branch or policy.forge_problem):
        return before  # The forge has yet to answer.
    budget = (
        "limits.dailyCostUSD is spent: new turns wait for tomorrow (UTC)" if policy.budget_spent else None
    )
    truths = (
        _truth(
            "Ready",
            policy.problem or policy.forge_problem,
            "SecretMissing" if health.secrets else "ForgeFailing",
        ),
        *(
            [_truth("ForgeWorking", policy.forge_problem or health.forge, "ForgeFailing")]
            if has_forge
            else ()
        ),
        *([_truth("NotifyWorking", health.notify, "NotifyFailing")] if policy.spec.notify else ()),
        _truth("WithinBudget", budget, "DailyBudgetSpent"),
    )
    return ProjectStatus(
        observed_generation=generation,
        default_branch=policy.default_branch,
        spending=Spending(day=now.date(), cost_usd=str(health.spent)) if health.spent else None,
        conditions=conditions_from(truths, before.conditions, generation, now),
    )


def _truth(name: str, problem: str | None, reason: str) -> Truth:
    return Truth(name, problem is None, reason if problem else name, problem or "")
