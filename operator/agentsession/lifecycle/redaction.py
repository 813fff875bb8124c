"""Removes a project's secrets from what comes out of a pod, before any of it can reach a status.

The runner redacts the secrets that it holds itself. The agent may have got hold of others.
"""

from dataclasses import replace

from agentsession.domain.facts import Link, Pod
from agentsession.domain.protocol.conversation import MAX_NOTE, MAX_SUMMARY
from agentsession.domain.text import Redactor, clip
from agentsession.project.credentials import Credentials


def redacted(pod: Pod | None, link: Link | None, credentials: Credentials) -> tuple[Pod | None, Link | None]:
    """Until the project's secrets are known, the link and the pod's exit message are left out altogether."""
    if pod and pod.death:
        message = credentials.redact(pod.death.message) if credentials.can_redact else ""
        pod = replace(pod, death=replace(pod.death, message=message))
    return pod, _redacted_link(link, credentials.redact) if link and credentials.can_redact else None


def _redacted_link(link: Link, redact: Redactor) -> Link:
    report = link.report
    if report is None:
        return link

    def note(text: str) -> str:
        return clip(redact(text), MAX_NOTE)

    turn, request, work = report.turn, report.request, report.work
    report = report.replace(
        message=note(report.message),
        turn=turn and turn.replace(summary=clip(redact(turn.summary), MAX_SUMMARY)),
        request=request and request.replace(title=note(request.title)),
        work=work.replace(
            subject=note(work.subject), uncommitted=note(work.uncommitted), push_error=note(work.push_error)
        ),
    )
    return replace(link, report=report)
