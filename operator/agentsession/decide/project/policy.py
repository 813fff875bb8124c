"""Decides a project's policy: its spec, and what its sessions need to know about its health."""

from agentsession.domain.facts import Policy, ProjectFacts
from agentsession.domain.resources.project import ForgeType, ProjectSpec


def project_policy(spec: ProjectSpec, facts: ProjectFacts) -> Policy:
    """There is a policy for any facts, so no fault in a project keeps its sessions from being decided."""
    return Policy(
        spec=spec,
        revision=facts.revision,
        install=facts.install,
        git_secret=facts.git_secret,
        problem=_why_no_pod_can_start(facts),
        forge_problem=facts.forge_problem,
        default_branch=facts.default_branch if spec.forge_type != ForgeType.NONE else None,
        budget_spent=facts.spent_today >= spec.limits.daily_cost_usd,
        loading=not facts.secrets_read,
    )


def _why_no_pod_can_start(facts: ProjectFacts) -> str | None:
    if not facts.secrets_read:
        return "The project's Secrets are being read"
    if facts.secrets_problem or facts.git_secret:
        return facts.secrets_problem
    return facts.forge_problem or "Waiting for the GitHub App's first token"
