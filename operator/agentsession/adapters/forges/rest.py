"""The part of the Forge port that is the same on both forges, since Gitea's API follows GitHub's."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from agentsession.adapters.forges.api import Api, RefusedError
from agentsession.adapters.forges.calls import guarded
from agentsession.adapters.forges.marker import mark, text_under
from agentsession.adapters.forges.people import Author, People
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, Issue, LabelledIssue, Lookup, NewPullRequest, PullRequest, Quota
from agentsession.domain.text import clip

logger = logging.getLogger(__name__)

_LONGEST_TITLE = 240
_LONGEST_BODY = 60_000


class Comment(NamedTuple):
    id: int
    author: Author
    body: str
    is_by_us: bool


class _Sweep(Protocol):
    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool
    ) -> Mapping[Lookup, PullRequest | None]: ...


class _Intake(Protocol):
    async def labelled(self, label: str, /) -> Sequence[LabelledIssue]: ...


class _Checks(Protocol):
    async def log_excerpt(self, check: Check) -> str: ...


class RestForge(ABC):
    _sweep: _Sweep
    _intake: _Intake
    _checks: _Checks

    def __init__(self, api: Api, people: People) -> None:
        self._api = api
        self._people = people
        self._commenting: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    async def _comments(self, number: int) -> list[Comment]:
        """Oldest first."""

    @abstractmethod
    async def _open_number(self, branch: str) -> int | None: ...

    @abstractmethod
    async def _create(self, new: NewPullRequest, fields: Json) -> int: ...

    @property
    def quota(self) -> Quota | None:
        return self._api.quota

    @guarded
    async def default_branch(self) -> str:
        return str((await self._api.get(self._api.repo))["default_branch"])

    @guarded
    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool = False
    ) -> Mapping[Lookup, PullRequest | None]:
        return await self._sweep.read(lookups, fresh=fresh)

    @guarded
    async def labelled(self, label: str) -> Sequence[LabelledIssue]:
        return await self._intake.labelled(label)

    @guarded
    async def log_excerpt(self, check: Check) -> str:
        return await self._checks.log_excerpt(check)

    @guarded
    async def issue(self, number: int) -> Issue:
        issue = await self._api.get(f"{self._api.repo}/issues/{number}")
        return Issue(number, issue["title"], issue["body"] or "", issue["html_url"])

    @guarded
    async def open(self, new: NewPullRequest) -> int:
        # The forge itself refuses only a second one against the same base, which a person may have changed.
        if number := await self._open_number(new.branch):
            return number
        title, body = clip(new.title, _LONGEST_TITLE), clip(new.body, _LONGEST_BODY)
        try:
            return await self._create(
                new, {"head": new.branch, "base": new.base_branch, "title": title, "body": body}
            )
        except RefusedError:
            if number := await self._open_number(new.branch):
                return number
            raise

    @guarded
    async def comment(self, number: int, key: str, text: str) -> None:
        issues, body = f"{self._api.repo}/issues", mark(key, text)
        async with self._commenting.setdefault(number, asyncio.Lock()):
            earlier = await self._posted_under(number, key)
            if earlier is None or not earlier.is_by_us:
                await self._api.send("POST", f"{issues}/{number}/comments", {"body": body})
            elif earlier.body != body:
                await self._api.send("PATCH", f"{issues}/comments/{earlier.id}", {"body": body})

    @guarded
    async def comment_text(self, number: int, key: str) -> str | None:
        earlier = await self._posted_under(number, key)
        return text_under(key, earlier.body) if earlier else None

    async def _posted_under(self, number: int, key: str) -> Comment | None:
        """Anyone can type a marker. After ours, a writer's counts: we may have had another account."""
        marked = [each for each in await self._comments(number) if text_under(key, each.body) is not None]
        for comment in sorted(marked, key=lambda each: (each.is_by_us, each.id), reverse=True):
            if comment.is_by_us or await self._people.can_write(comment.author):
                return comment
        return None

    async def _decorate(self, method: str, path: str, fields: Json) -> None:
        """A pull request is worth having without its labels or its assignee."""
        try:
            await self._api.send(method, f"{self._api.repo}/{path}", fields)
        except RefusedError as error:
            logger.warning("Could not set the %s of a pull request: %s", ", ".join(fields), error)
