"""Decides a project's own status."""

from datetime import datetime

from agentsession.decide.conditions import ConditionValue, conditions_from
from agentsession.decide.project.policy import project_policy
from agentsession.domain.facts import ProjectFacts
from agentsession.domain.resources.project import AgentProject, ForgeType, ProjectStatus, Spending

_BUDGET_SPENT = "limits.dailyCostUSD is spent: new turns wait for tomorrow (UTC)"


def project_status(project: AgentProject, facts: ProjectFacts, now: datetime) -> ProjectStatus:
    """Returns the stored status unchanged until the Secrets have been read and the forge has answered."""
    spec, generation, policy = project.spec, project.metadata.generation, project_policy(project.spec, facts)
    has_forge = spec.forge_type != ForgeType.NONE
    awaits_forge = has_forge and not (policy.default_branch or policy.forge_problem or facts.secrets_problem)
    if policy.loading or awaits_forge:
        return project.status
    unready_reason = "SecretMissing" if facts.secrets_problem else "ForgeFailing"
    values = [_unless("Ready", policy.problem or policy.forge_problem, unready_reason)]
    if has_forge:
        values.append(
            _unless("ForgeWorking", facts.forge_problem or facts.forge_request_problem, "ForgeFailing")
        )
    if spec.notify:
        values.append(_unless("NotifyWorking", facts.notify_problem, "NotifyFailing"))
    values.append(_unless("WithinBudget", _BUDGET_SPENT if policy.budget_spent else None, "DailyBudgetSpent"))
    return ProjectStatus(
        observed_generation=generation,
        default_branch=policy.default_branch,
        spending=Spending(day=now.date(), cost_usd=str(facts.spent_today)) if facts.spent_today else None,
        conditions=conditions_from(values, project.status.conditions, generation, now),
    )


def _unless(name: str, problem: str | None, reason: str) -> ConditionValue:
    """A condition that is true unless there is a problem."""
    return ConditionValue(name, problem is None, reason if problem else name, problem or "")
