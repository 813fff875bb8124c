"""Creates the process's HTTP clients."""

import os
import ssl
from typing import Any

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration


async def kubernetes_client() -> ApiClient:
    """Returns a client that uses the pod's service account or, outside a cluster, the kubeconfig."""
    configuration = Configuration()
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
    else:
        await config.load_kube_config(client_configuration=configuration)
    # The API server is never behind the proxy, and looking up the proxy settings would slow every request.
    configuration.proxy = None
    configuration.client_session_kwargs = {"trust_env": False}
    return ApiClient(configuration)


def http_session(context: ssl.SSLContext | None = None, **options: Any) -> aiohttp.ClientSession:
    """Returns a session that keeps no cookies and has no limit on its connections."""
    connector = aiohttp.TCPConnector(limit=0, ssl=context or ssl.create_default_context())
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), **options)
