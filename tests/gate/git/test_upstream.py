import base64
import socket
import ssl

import aiohttp
import pytest
from aiohttp import web

from tests.gate.forge import attempt, serve, serve_gate, sh, through


@pytest.fixture
def list_refs(git_secret, tmp_path):
    async def list_refs(url, **options):
        async with serve_gate(url, git_secret, **options) as port:
            return (await attempt(f"git ls-remote {through(port, url)}", tmp_path))[1]

    return list_refs


async def test_a_wrong_token_is_reported_but_not_shown_and_a_rotated_one_works(
    gate, forge, git_secret, tmp_path
):
    forge.token = "the-next-token"
    _, output = await attempt(f"git ls-remote {gate()}", tmp_path)
    assert "the token was rejected" in output
    assert "bad credentials: [redacted]" in output
    (git_secret / "token").write_text(forge.token)
    (git_secret / "username").write_text("robot\n")
    assert (await attempt(f"git ls-remote {gate()}", tmp_path))[0] == 0
    assert base64.b64decode(forge.requests[-1][2].split()[1]) == b"robot:the-next-token"


@pytest.mark.parametrize(("status", "expected"), [(403, "may not do this"), (404, "not found"), (503, "503")])
async def test_the_remotes_refusal_is_explained(list_refs, forge, status, expected):
    forge.outage = status
    assert expected in await list_refs(forge.url())


async def test_a_closed_port_is_explained(list_refs):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "refused" in await list_refs(f"http://127.0.0.1:{closed.getsockname()[1]}/a/b")


async def test_an_unknown_host_name_is_explained(list_refs, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    async with serve(web.Application()) as port:
        monkeypatch.setattr(aiohttp.resolver.DefaultResolver, "resolve", unknown)
        assert "localhost does not resolve" in await list_refs(f"http://localhost:{port}/a/b")


async def test_a_private_authority_is_trusted_only_if_given(list_refs, forge, tmp_path):
    sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert "
        "-subj /CN=forge -addext subjectAltName=IP:127.0.0.1",
        tmp_path,
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    async with serve(forge.app, tls) as port:
        url = f"https://127.0.0.1:{port}/acme/app.git"
        assert "certificate is not trusted" in await list_refs(url)
        assert "refs/heads/main" in await list_refs(url, authorities=(tmp_path / "cert").read_text())


async def test_the_proxy_is_used_unless_the_host_is_exempt(list_refs, forge, monkeypatch):
    async with serve(web.Application()) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy}")
        assert "answered 404" in await list_refs(forge.url())
        assert forge.requests == []
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert "refs/heads/main" in await list_refs(forge.url())


async def test_a_redirect_within_the_origin_is_followed(list_refs, forge):
    assert "refs/heads/main" in await list_refs(forge.url().removesuffix(".git"))


async def test_the_token_follows_no_redirect_to_another_origin(list_refs, forge):
    async def moved(request):
        raise web.HTTPFound(forge.origin + request.path_qs)

    app = web.Application()
    app.router.add_get("/{path:.*}", moved)
    async with serve(app) as port:
        assert "gets no token" in await list_refs(f"http://127.0.0.1:{port}/acme/app.git")
    assert [login for *_, login in forge.requests] == [""]


async def test_a_listed_repository_on_another_origin_gets_no_token(forge, git_secret, tmp_path):
    async with (
        serve(web.Application()) as home,
        serve_gate(f"http://127.0.0.1:{home}/a/b", git_secret, also_reads=[forge.url()]) as port,
    ):
        await attempt(f"git ls-remote {through(port, forge.url())}", tmp_path)
    assert [login for *_, login in forge.requests] == [""]
