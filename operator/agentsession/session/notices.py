"""The effect that sends a notice from a session's outbox."""

from agentsession.domain.resources.status import Notice
from agentsession.ports import PortError
from agentsession.session.context import SessionContext


async def post(notice: Notice, context: SessionContext) -> None:
    project, number = context.project, context.session.status.pr.number
    text = project.redact(notice.text)
    if notice.to == "pull-request" and number is not None:
        await context.forge.comment(number, notice.id, text)
    elif project.receivers:
        await context.ports.notifier.notify(project.receivers, notice.id, project.redact(notice.title), text)
    else:
        raise PortError("The project's notify Secret names no receiver")
    context.observer.saw_notice_sent(context.key, notice.id)
