import asyncio
import logging

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agentsession.adapters.notifications import AppriseNotifier
from agentsession.ports import PortError


async def test_a_hanging_receiver_delays_no_other_and_a_retry_skips_those_that_have_it(caplog):
    caplog.set_level(logging.DEBUG)
    received, release = asyncio.Queue(), asyncio.Event()

    async def receive(request):
        if request.path == "/good":
            received.put_nowait(await request.json())
            return web.Response()
        await release.wait()
        return web.Response(status=500)

    app = web.Application()
    app.router.add_post("/{name}", receive)
    async with TestServer(app) as server:
        base = f"json://127.0.0.1:{server.port}"
        notice = [f"{base}/s3cret?rto=200", f"{base}/good", "s3cret"], "n1", "Stuck", "@everyone <!here>"
        notifier = AppriseNotifier(time_limit=200)
        sending = asyncio.create_task(notifier.notify(*notice))
        message = (await received.get())["message"]
        assert not sending.done()
        release.set()
        for attempt in (sending, notifier.notify(*notice)):
            with pytest.raises(PortError, match=r"receiver 1 refused.*; receiver 3 is not a valid") as raised:
                await attempt
            assert "s3cret" not in str(raised.value)
    assert received.empty()
    assert message == "@\u200beveryone <\u200b!here>"
    assert not [r for r in caplog.records if "s3cret" in r.getMessage() and r.name != "aiohttp.access"]


async def test_cancelling_drops_a_waiting_notification_and_one_under_way_is_not_sent_twice():
    titles, arrived, release = [], asyncio.Event(), asyncio.Event()

    async def receive(request):
        titles.append((await request.json())["title"])
        arrived.set()
        await release.wait()
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    async with TestServer(app) as server:
        notifier = AppriseNotifier(time_limit=200)

        def notify(title):
            return notifier.notify([f"json://127.0.0.1:{server.port}/?rto=200"], title, title, "Text")

        calls = [asyncio.create_task(notify(title)) for title in ("Under way", "Waiting")]
        await arrived.wait()
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
        assert all(call.cancelled() for call in calls)
        release.set()
        await notify("Under way")
        await notify("Later")
    assert titles == ["Under way", "Later"]
