"""Implements the Notifier port with Apprise, whose calls block and whose URLs are secrets.

Each receiver gets one notification at a time, on a thread of its own. With a shared pool, receivers that hang
would use up the threads that others need.
"""

import asyncio
import logging
import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from weakref import WeakValueDictionary

from cachetools import LRUCache

from agentsession.domain.text import digest
from agentsession.ports import PortError

_MAX_REMEMBERED = 20_000
_LOGGERS_THAT_SHOW_URLS = ("apprise", "urllib3", "oauthlib", "requests_oauthlib")
# Many chat services act on mentions, tags and disguised links even in plain text.
_OPENS_MARKUP = re.compile(r"[@<](?=\S)|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"


class AppriseNotifier:
    def __init__(self, time_limit: float = 30) -> None:
        self._time_limit = time_limit
        self._sent: LRUCache[str, bool] = LRUCache(_MAX_REMEMBERED)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        for logger in map(logging.getLogger, _LOGGERS_THAT_SHOW_URLS):
            logger.propagate = False
            logger.handlers = [logging.NullHandler()]

    async def notify(self, urls: Sequence[str], notice_id: str, title: str, text: str) -> None:
        title, text = _defuse_markup(" ".join(title.split())), _defuse_markup(text)
        problems = await asyncio.gather(*(self._send_once(url, notice_id, title, text) for url in urls))
        if failures := [
            f"receiver {position} {problem}" for position, problem in enumerate(problems, 1) if problem
        ]:
            raise PortError(
                f"A notification was not delivered: {'; '.join(failures)}. "
                "Check the key `urls` of the Secret that notify.secretName names."
            )

    async def _send_once(self, url: str, notice_id: str, title: str, text: str) -> str | None:
        """Sends to one receiver, unless it has the notification already. Returns the problem, if any."""
        sent_key = digest(url, notice_id, length=32)
        lock = self._locks.setdefault(url, asyncio.Lock())

        def finish(sent: asyncio.Future[str | None]) -> None:
            if sent.result() is None:
                self._sent[sent_key] = True
            lock.release()

        if sent_key in self._sent:
            return None
        try:
            async with asyncio.timeout(self._time_limit):
                await lock.acquire()
                if sent_key in self._sent:
                    lock.release()
                    return None
                # A thread can't be stopped. After a timeout or a cancellation it keeps the lock until it
                # ends, and a late success is recorded so that a retry doesn't send again.
                sending = _start_sending(url, title, text)
                sending.add_done_callback(finish)
                return await asyncio.shield(sending)
        except TimeoutError:
            return f"did not answer within {self._time_limit:g} s"


def _defuse_markup(text: str) -> str:
    return _OPENS_MARKUP.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def _start_sending(url: str, title: str, text: str) -> asyncio.Future[str | None]:
    outcome: Future[str | None] = Future()

    def run() -> None:
        try:
            outcome.set_result(_send(url, title, text))
        except Exception as error:  # A plugin's error message may contain the URL.
            outcome.set_result(f"failed with {type(error).__name__}")

    threading.Thread(target=run, name="notify", daemon=True).start()
    return asyncio.wrap_future(outcome)


def _send(url: str, title: str, text: str) -> str | None:
    import apprise  # Imported late: it is slow and large, and many installations never notify.

    # With a time limit of its own, Apprise would move the call to its shared pool.
    sender = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False, service_timeout=0))
    if not sender.add(url):
        return "is not a valid Apprise URL"
    if not sender.notify(body=text, title=title, body_format=apprise.NotifyFormat.TEXT):
        return "refused it or could not be reached"
    return None
