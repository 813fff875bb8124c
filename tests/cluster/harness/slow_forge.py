"""A proxy in front of Gitea's API that holds every merge back, as an overloaded forge would."""

from dev import services
from dev.process import wait_until
from tests.cluster.harness.objects import TIMEOUT
from tests.cluster.harness.server import Server

PROXY = """
import asyncio, os, sys
from aiohttp import ClientSession, web

def passed_on(headers):
    wanted = ("authorization", "content-type", "x-")
    return {name: value for name, value in headers.items() if name.lower().startswith(wanted)}

async def forward(request):
    body = await request.read()
    if request.method == "POST" and request.path.endswith("/merge"):
        print("held", flush=True)
        try:
            while not os.path.exists("/tmp/release"):
                await asyncio.sleep(0.1)
        except asyncio.CancelledError:
            print("abandoned", flush=True)
            raise
    async with ClientSession(headers=passed_on(request.headers)) as http:
        answer = await http.request(request.method, sys.argv[1] + request.raw_path, data=body)
        return web.Response(status=answer.status, body=await answer.read(), headers=passed_on(answer.headers))

app = web.Application()
app.router.add_route("*", "/{path:.*}", forward)
web.run_app(app, port=8080, handler_cancellation=True, print=lambda _: print("listening", flush=True))
"""


class SlowForge(Server):
    def __init__(self, kubectl):
        super().__init__(kubectl, "slow-forge", PROXY, services.GITEA_URL_IN_CLUSTER)
        self.url = f"http://{self.address}:8080"

    def wait_for(self, line, timeout=TIMEOUT):
        """Waits until a merge has been `held`, or `abandoned` by the operator."""
        wait_until(lambda: line in self.printed(), f"a merge to be {line}", timeout, every=0.5)

    def release(self):
        """Lets the merges through whose client is still waiting, and all later ones."""
        self.exec("touch /tmp/release", container=self.name)
