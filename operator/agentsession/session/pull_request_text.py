"""Writes the title and body of the pull request that a session opens."""

from agentsession.domain.forge import Issue, NewPullRequest, signature
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.text import Redactor, clip, paragraphs, quote

_MAX_TITLE = 120
_MAX_TASK = 10_000


def new_pull_request(
    session: AgentSession, project: ProjectSpec, base_branch: str, issue: Issue | None, redact: Redactor
) -> NewPullRequest:
    spec, status, options = session.spec, session.status, project.pull_request
    first = (status.pr.number or 0) == 0
    titles = (issue.title if issue and first else None, status.work and status.work.subject, session.key.name)
    title = next(each for each in titles if isinstance(each, str) and each.strip())
    body = paragraphs(
        status.result.summary if status.result else None,
        f"Closes #{issue.number}" if issue else None if spec.issue is None else f"Issue: {spec.issue}",
        spec.prompt and f"### Task\n\n{quote(clip(spec.prompt.strip(), _MAX_TASK))}",
        f"---\nOpened by AgentSession `{session.key}`. Reviews and comments here reach its agent.",
        signature(session.identity),
    )
    prefix = options.title_prefix.strip()
    return NewPullRequest(
        branch=session.branch,
        base_branch=base_branch,
        title=clip(redact(f"{prefix} {title}".strip()), _MAX_TITLE),
        body=redact(body),
        draft=options.draft,
        labels=options.labels,
        assignee=spec.requester,
    )
