"""The part of the Forge port that is the same on both forges, since Gitea's API imitates GitHub's."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping, Sequence
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError
from agentsession.adapters.forges.comment_marker import add_marker, marked_text
from agentsession.adapters.forges.permissions import Author, AuthorPermissions
from agentsession.adapters.forges.port_method import port_method
from agentsession.domain.base import Json
from agentsession.domain.forge import (
    Check,
    Issue,
    LabelledIssue,
    Lookup,
    NewPullRequest,
    PullRequest,
    Quota,
    opened_for,
)
from agentsession.domain.text import clip

logger = logging.getLogger(__name__)

_LONGEST_TITLE = 240
_LONGEST_BODY = 60_000


class Comment(NamedTuple):
    id: int
    author: Author
    body: str
    is_by_us: bool


class _PullReader(Protocol):
    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool
    ) -> Mapping[Lookup, PullRequest | None]: ...


class _IssueReader(Protocol):
    async def labelled(self, label: str, /) -> Sequence[LabelledIssue]: ...


class _LogReader(Protocol):
    async def log_excerpt(self, check: Check) -> str: ...


class BaseForge(ABC):
    _pulls: _PullReader
    _issues: _IssueReader
    _checks: _LogReader

    def __init__(self, api: ForgeApi, permissions: AuthorPermissions) -> None:
        self._api = api
        self._permissions = permissions
        self._comment_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    async def _comments(self, number: int) -> list[Comment]:
        """Returns the comments on an issue or a pull request, oldest first."""

    @abstractmethod
    async def _open_number(self, branch: str) -> int | None: ...

    @abstractmethod
    async def _create(self, new: NewPullRequest, fields: Json) -> int: ...

    @abstractmethod
    async def _add_assignee(self, number: int, login: str) -> None: ...

    @property
    def quota(self) -> Quota | None:
        return self._api.quota

    @port_method
    async def default_branch(self) -> str:
        return str((await self._api.get(self._api.repo))["default_branch"])

    @port_method
    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool = False
    ) -> Mapping[Lookup, PullRequest | None]:
        return await self._pulls.read(lookups, fresh=fresh)

    @port_method
    async def labelled(self, label: str) -> Sequence[LabelledIssue]:
        return await self._issues.labelled(label)

    @port_method
    async def log_excerpt(self, check: Check) -> str:
        return await self._checks.log_excerpt(check)

    @port_method
    async def issue(self, number: int) -> Issue:
        issue = await self._api.get(f"{self._api.repo}/issues/{number}")
        return Issue(number, issue["title"], issue["body"] or "", issue["html_url"])

    @port_method
    async def open(self, new: NewPullRequest) -> int:
        """Opens the pull request unless it exists, and then adds its labels and its assignee.

        Those are separate requests, and an earlier call may have been cancelled between them. So they are
        also added to an existing pull request, if it was opened for the same session.
        """
        body = clip(new.body, _LONGEST_BODY)
        number, created = await self._find_or_create(new, body)
        if not (new.labels or new.assignee):
            return number
        if created or opened_for((await self.issue(number)).body) == opened_for(body):
            if new.labels:
                await _warn_if_refused(self._add_labels(number, new.labels), f"label #{number}")
            if new.assignee:
                await _warn_if_refused(self._add_assignee(number, new.assignee), f"assign #{number}")
        return number

    @port_method
    async def comment(self, number: int, key: str, text: str) -> None:
        issues, body = f"{self._api.repo}/issues", add_marker(key, text)
        async with self._comment_locks.setdefault(number, asyncio.Lock()):
            earlier = await self._find_comment(number, key)
            if earlier is None or not earlier.is_by_us:
                await self._api.send("POST", f"{issues}/{number}/comments", {"body": body})
            elif earlier.body != body:
                await self._api.send("PATCH", f"{issues}/comments/{earlier.id}", {"body": body})

    @port_method
    async def comment_text(self, number: int, key: str) -> str | None:
        earlier = await self._find_comment(number, key)
        return marked_text(key, earlier.body) if earlier else None

    async def _find_comment(self, number: int, key: str) -> Comment | None:
        """Returns the newest comment with this key's marker, preferring our own account's.

        Anyone can type a marker, so another account's comment counts only if that account has write access:
        the project may have used it earlier.
        """
        marked = [each for each in await self._comments(number) if marked_text(key, each.body) is not None]
        for comment in sorted(marked, key=lambda each: (each.is_by_us, each.id), reverse=True):
            if comment.is_by_us or await self._permissions.can_write(comment.author):
                return comment
        return None

    async def _find_or_create(self, new: NewPullRequest, body: str) -> tuple[int, bool]:
        """Returns the number of the branch's open pull request, and whether this call created it."""
        # The forge refuses a duplicate only against the same base, and a person may have changed the base.
        if number := await self._open_number(new.branch):
            return number, False
        title = clip(new.title, _LONGEST_TITLE)
        fields = {"head": new.branch, "base": new.base_branch, "title": title, "body": body}
        try:
            return await self._create(new, fields), True
        except RequestRefusedError:
            if number := await self._open_number(new.branch):
                return number, False
            raise

    async def _add_labels(self, number: int, labels: Sequence[str]) -> None:
        await self._api.send("POST", f"{self._api.repo}/issues/{number}/labels", {"labels": labels})


async def _warn_if_refused(request: Awaitable[None], action: str) -> None:
    """Logs a refusal instead of raising it: a pull request is useful without its labels or its assignee."""
    try:
        await request
    except RequestRefusedError as error:
        logger.warning("Could not %s: %s", action, error)
