"""An HTTP server that receives notifications and records their titles."""

from aiohttp import web

from dev.simulation.serving import FaultyService


class NotificationReceiver(FaultyService):
    def __init__(self) -> None:
        super().__init__()
        self.titles: list[str] = []

    @property
    def apprise_url(self) -> str:
        return self.url.replace("http", "json", 1)

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self.middleware()])
        app.router.add_post("/", self._receive)
        return app

    async def _receive(self, request: web.Request) -> web.Response:
        self.titles.append((await request.json())["title"])
        return web.Response()
