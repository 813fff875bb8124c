"""Decides whose feedback reaches an agent: people with write access, and the bots that the project lists."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import TTLCache

_CACHE_SIZE = 5000
_CACHE_SECONDS = 60


class Author(NamedTuple):
    login: str
    """Empty if the account was deleted."""
    is_app: bool = False


class AuthorPermissions:
    def __init__(
        self, fetch: Callable[[str], Awaitable[bool]], bots: Iterable[str], *, has_apps: bool
    ) -> None:
        """`fetch` asks the forge whether a login has write access."""
        self._fetch = fetch
        self._bots = {_normalize(bot) for bot in bots}
        self._has_apps = has_apps
        self._writers: TTLCache[str, bool] = TTLCache(_CACHE_SIZE, _CACHE_SECONDS)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def clear_cache(self) -> None:
        self._writers.clear()

    async def can_write(self, author: Author) -> bool:
        if author.is_app or not author.login:
            return False
        async with self._locks.setdefault(author.login, asyncio.Lock()):
            if (answer := self._writers.get(author.login)) is None:
                answer = self._writers[author.login] = await self._fetch(author.login)
        return answer

    async def is_listed_bot(self, author: Author) -> bool:
        """Returns whether the author is one of the project's `reviewBots`.

        On a forge with Apps, anyone can register an App's name without its `[bot]`. So there a matching name
        counts only for an App, or for an account with write access.
        """
        if _normalize(author.login) not in self._bots:
            return False
        return author.is_app or not self._has_apps or await self.can_write(author)

    async def may_give_feedback(self, author: Author) -> bool:
        return await self.is_listed_bot(author) or await self.can_write(author)


def _normalize(login: str) -> str:
    return login.strip().casefold().removeprefix("@").removesuffix("[bot]")
