"""The effects that open and merge a session's pull request."""

from agentsession.decide.project.intake import origin_of
from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import Issue, Lookup
from agentsession.domain.resources.project import ForgeType
from agentsession.ports import ForgeError
from agentsession.session.context import SessionContext
from agentsession.session.pull_request_text import new_pull_request


async def fetch_issue(context: SessionContext) -> Issue | None:
    """The issue that the session works on, if it names one on the project's forge."""
    if origin := origin_of(context.session):
        # The issue is not read again: anyone may have edited it since it was labelled.
        return Issue(origin.issue, origin.title, "", origin.url)
    number = context.session.spec.issue_number
    if number is None or context.project.policy.spec.forge_type == ForgeType.NONE:
        return None
    return await context.forge.issue(number)


async def open_pull_request(base_branch: str, context: SessionContext) -> None:
    project, issue = context.project, await fetch_issue(context)
    new = new_pull_request(context.session, project.policy.spec, base_branch, issue, project.redact)
    await _read_back(await context.forge.open(new), context)


async def merge_pull_request(number: int, head_sha: str, context: SessionContext) -> None:
    await context.forge.merge(number, head_sha, context.project.policy.spec.pull_request.merge_method)
    await _read_back(number, context)


async def _read_back(number: int, context: SessionContext) -> None:
    """Reads the pull request at once, so that the status need not wait for the next poll."""
    now = context.ports.now
    began_at, lookup = now(), Lookup(context.session.branch, number)
    found = (await context.forge.read([lookup], fresh=True)).get(lookup)
    if found is None:
        raise ForgeError(f"The forge does not show pull request #{number} yet")
    context.observer.saw_forge(context.key, ForgeRead(found, began_at, now()), awaited=True)
