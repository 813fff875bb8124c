"""Runs in the edge pod: an HTTP proxy (proxy.py), and a TLS endpoint on each PORT.

Usage: `edge_server.py LOGIN PORT=HOST:PORT...`
"""

import asyncio
import ssl
import sys
from functools import partial

from proxy import Proxy
from proxy.http.exception import HttpRequestRejected
from proxy.http.proxy import HttpProxyBasePlugin


class AllowOnlyCompanyHosts(HttpProxyBasePlugin):
    def before_upstream_connection(self, request):
        print(f"asked for {request.host.decode()}\n", end="", flush=True)
        if not request.host.endswith(b".corp.test"):
            raise HttpRequestRejected(status_code=403, reason=b"Forbidden")
        return request


async def copy(reader, writer):
    while chunk := await reader.read(2**16):
        writer.write(chunk)
    writer.close()


async def relay(address, reader, writer):
    far_reader, far_writer = await asyncio.open_connection(*address.split(":"))
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)


async def terminate_tls(routes):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain("/edge/cert.pem", "/edge/key.pem")
    for port, address in (route.split("=") for route in routes):
        await asyncio.start_server(partial(relay, address), port=port, ssl=tls)
    print("listening", flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    login, *routes = sys.argv[1:]
    flags = ["--hostname=0.0.0.0", "--port=3128", "--num-workers=1", "--num-acceptors=1", "--timeout=600"]
    with Proxy([*flags, f"--basic-auth={login}", "--data-dir=/tmp"], plugins=[AllowOnlyCompanyHosts]):
        asyncio.run(terminate_tls(routes))
