"""Checks what must hold before a session may run, and before it may have a pod."""

from fnmatch import fnmatchcase

from agentsession.decide.situation import Situation
from agentsession.domain.facts import Cause
from agentsession.domain.resources.session import DoneWhen
from agentsession.domain.resources.status import MetDependency
from agentsession.domain.states import Reason
from agentsession.domain.text import clip

# These stand in for the default branch while that is unknown. The gate refuses a push to the real one anyway.
_USUAL_DEFAULTS = ("main", "master")


def record_met_dependencies(s: Situation) -> Situation:
    """Stores each dependency that is complete. It then stays met, even if that session is deleted."""
    met = [
        MetDependency(name=name, summary=clip(found.summary, 2000))
        for name in _unmet_dependencies(s)
        if (found := s.facts.dependencies.get(name)) and found.complete
    ]
    return s.with_status(dependencies=(*s.status.dependencies, *met)) if met else s


def unmet_precondition(s: Situation) -> Cause | None:
    """Returns why the session may not run. Dependencies count only until it has taken its branch."""
    return _forbidden_by_project(s) or (
        None if s.status.holds_branch else _dependency_obstacle(s) or _branch_in_use(s)
    )


def unmet_pod_precondition(s: Situation) -> Cause | None:
    """Returns why the session may not have a pod now."""
    limits = s.project.limits
    if s.known_policy.budget_spent and not s.held:
        message = f"The project has spent its {limits.daily_cost_usd:g} USD for today (limits.dailyCostUSD)"
        return Cause(Reason.DAILY_BUDGET_SPENT, message)
    if not s.facts.slot_free:
        return Cause(
            Reason.QUEUED, f"Waiting for one of the project's {limits.running} slots (limits.running)"
        )
    return None


def _forbidden_by_project(s: Situation) -> Cause | None:
    branch, repository, default = s.session.branch, s.project.repository, s.known_policy.default_branch
    if branch in (s.spec.base_branch, repository.base_branch, *([default] if default else _USUAL_DEFAULTS)):
        return Cause(
            Reason.BRANCH_REFUSED, f"spec.branch: {branch} is a base branch, which no agent may push"
        )
    if not any(fnmatchcase(branch, pattern) for pattern in repository.allowed_branches):
        allowed = ", ".join(repository.allowed_branches)
        return Cause(
            Reason.BRANCH_REFUSED, f"Branch {branch} is outside the project's allowedBranches ({allowed})"
        )
    if not s.has_forge and s.spec.done_when in (DoneWhen.MERGED, DoneWhen.MERGEABLE):
        message = f"doneWhen: {s.spec.done_when} needs a forge. Set the project's forge.type, or use TurnEnds"
        return Cause(Reason.FORGE_REQUIRED, message)
    return None


def _unmet_dependencies(s: Situation) -> list[str]:
    met = {each.name for each in s.status.dependencies}
    return [name for name in dict.fromkeys(s.spec.depends_on) if name not in met]


def _dependency_obstacle(s: Situation) -> Cause | None:
    unmet, found = _unmet_dependencies(s), s.facts.dependencies
    if not unmet:
        return None
    if cycle := s.facts.dependency_cycle:
        return Cause(Reason.DEPENDENCY_FAILED, f"dependsOn makes a cycle: {' -> '.join(cycle)}")
    if failed := [name for name in unmet if name in found and found[name].failed]:
        message = f"These dependencies ended incomplete: {', '.join(failed)}. Restore them, or edit dependsOn"
        return Cause(Reason.DEPENDENCY_FAILED, message)
    names = (name if name in found else f"{name} (which does not exist)" for name in unmet)
    return Cause(Reason.AWAITING_DEPENDENCY, f"Waiting for {', '.join(names)}")


def _branch_in_use(s: Situation) -> Cause | None:
    if (rival := s.facts.branch_rival) is None:
        return None
    return Cause(Reason.AWAITING_BRANCH, f"Branch {s.session.branch} is in use by {rival}")
