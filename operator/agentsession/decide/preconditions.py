"""What keeps a session from running at all: a spec that its project forbids, or a turn to wait for."""

from fnmatch import fnmatchcase

from agentsession.decide.situation import Situation
from agentsession.domain.facts import Cause
from agentsession.domain.resources.session import DoneWhen
from agentsession.domain.resources.status import MetDependency
from agentsession.domain.states import Reason
from agentsession.domain.text import clip

# Without a forge to ask, these are assumed. The gate refuses the remote's real default branch.
_USUAL_DEFAULTS = ("main", "master")


def meet_dependencies(s: Situation) -> Situation:
    """A dependency once met stays met, whatever becomes of that session."""
    met = [
        MetDependency(name=name, summary=clip(found.summary, 2000))
        for name in _unmet(s)
        if (found := s.facts.dependencies.get(name)) and found.complete
    ]
    return s.with_status(dependencies=(*s.status.dependencies, *met)) if met else s


def objection(s: Situation) -> Cause | None:
    return _forbidden(s) or (None if s.status.holds_branch else _dependency(s) or _rival(s))


def wait_for_pod(s: Situation) -> Cause | None:
    limits = s.project.limits
    if s.known_policy.budget_spent and not s.held:
        message = f"The project has spent its {limits.daily_cost_usd:g} USD for today (limits.dailyCostUSD)"
        return Cause(Reason.DAILY_BUDGET_SPENT, message)
    if not s.facts.slot_free:
        return Cause(
            Reason.QUEUED, f"Waiting for one of the project's {limits.running} slots (limits.running)"
        )
    return None


def _forbidden(s: Situation) -> Cause | None:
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


def _unmet(s: Situation) -> list[str]:
    met = {each.name for each in s.status.dependencies}
    return [name for name in dict.fromkeys(s.spec.depends_on) if name not in met]


def _dependency(s: Situation) -> Cause | None:
    unmet, found = _unmet(s), s.facts.dependencies
    if not unmet:
        return None
    if cycle := s.facts.dependency_cycle:
        return Cause(Reason.DEPENDENCY_FAILED, f"dependsOn makes a cycle: {' -> '.join(cycle)}")
    if failed := [name for name in unmet if name in found and found[name].failed]:
        message = (
            f"Ended without being complete: {', '.join(failed)}. Restore it, or take it out of dependsOn"
        )
        return Cause(Reason.DEPENDENCY_FAILED, message)
    names = (name if name in found else f"{name} (which does not exist)" for name in unmet)
    return Cause(Reason.AWAITING_DEPENDENCY, f"Waiting for {', '.join(names)}")


def _rival(s: Situation) -> Cause | None:
    if (rival := s.facts.branch_rival) is None:
        return None
    return Cause(Reason.AWAITING_BRANCH, f"Branch {s.session.branch} is in use by {rival}")
