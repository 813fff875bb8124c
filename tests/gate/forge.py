"""A git host for tests: the real `git http-backend`, a token, and a small LFS server."""

import asyncio
import base64
import os
import subprocess
from contextlib import asynccontextmanager, closing
from pathlib import Path

from aiohttp import web

from agentsession.domain.repository import Repository
from agentsession.gate.server import SERVER_OPTIONS, application

TOKEN = "the-git-token"
BRANCH = "agent/work"
PATH = os.environ["PATH"]
REVIEWER = {
    "PATH": PATH,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    **{f"GIT_{role}_NAME": "reviewer" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "reviewer@example.com" for role in ("AUTHOR", "COMMITTER")},
}
# Nearly every test makes a repository, so this starts as few programs as it can.
_EMPTY = r"""git init -q --bare -b main --template=
printf '[uploadpack]\nallowFilter = true\n[receive]\nautoGC = false\n' >>config
"""
_FIRST_COMMIT = """git -c fastimport.unpackLimit=0 fast-import --quiet --date-format=now <<END
commit refs/heads/main
committer reviewer <reviewer@example.com> now
data 6
First
M 644 inline README
data 4
one
END
"""


def sh(script, cwd, env=REVIEWER):
    """Runs a script synchronously. It blocks the test's own servers, so the script must not need them."""
    done = subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


async def attempt(script, cwd, env=REVIEWER):
    child = await asyncio.create_subprocess_exec(
        "sh", "-ec", script, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output, _ = await child.communicate()
    return child.returncode, output.decode()


@asynccontextmanager
async def serve(app, ssl_context=None, **options):
    """Serves the application on loopback, and yields its port."""
    runner = web.AppRunner(app, **{"shutdown_timeout": 0.05} | options)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ssl_context).start()
    try:
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def _allow(reader, writer):
    await reader.readline()
    writer.write(b"\n")
    await reader.read()
    writer.close()


@asynccontextmanager
async def serve_gate(url, secret, *, branch=BRANCH, also_reads=(), authorities="", guard_port=None):
    """Without a `guard_port`, a stand-in for the runner allows every push."""
    with closing(await asyncio.start_server(_allow, "127.0.0.1", 0)) as lenient:
        guard_port = guard_port or lenient.sockets[0].getsockname()[1]
        gate = application(
            url, branch, also_reads, secret=secret, guard_port=guard_port, authorities=authorities
        )
        async with serve(gate, **SERVER_OPTIONS) as port:
            yield port


def through(port, url):
    """Returns the address at which the gate on that port serves the repository."""
    return f"http://127.0.0.1:{port}{Repository.parse(url).gate_path}"


class Forge:
    def __init__(self, root: Path):
        self.root = root
        self.origin = ""
        self.token = TOKEN
        self.outage = None
        """If set, every request is answered with this HTTP status."""
        self.lfs = {}
        self.lfs_origin = None
        self.requests = []
        self.app = web.Application(client_max_size=2**26)
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    def url(self, name="app"):
        return f"{self.origin}/acme/{name}.git"

    def bare(self, name="app"):
        return self.root / f"acme/{name}.git"

    def create(self, name="app", *, empty=False):
        self.bare(name).mkdir(parents=True)
        sh(_EMPTY if empty else _EMPTY + _FIRST_COMMIT, self.bare(name))

    def work(self, script, name="app"):
        """Runs the script as another person, in a fresh clone."""
        return sh(
            f"rm -rf other; git clone -q --template= {self.bare(name)} other; cd other; {script}", self.root
        )

    def push_file(self, branch, file, content="theirs", name="app"):
        return self.work(
            f"git checkout -q {branch} || git checkout -qb {branch}; echo {content} >{file}; git add .; "
            f"git commit -qm 'Add {file}'; git push -q origin {branch}; git rev-parse HEAD",
            name,
        )

    def tip(self, branch=BRANCH):
        return sh(f"git rev-parse -q --verify refs/heads/{branch} || true", self.bare())

    def subjects(self, revisions=f"main..{BRANCH}"):
        return sh(f"git log --reverse --topo-order --format=%s {revisions}", self.bare()).splitlines()

    async def _handle(self, request):
        login = request.headers.get("Authorization", "")
        self.requests.append((request.method, request.path, login))
        if self.outage:
            return web.Response(status=self.outage)
        if base64.b64decode(login.removeprefix("Basic ")).decode().partition(":")[2] != self.token:
            return web.Response(status=401, text=f"bad credentials: {login.removeprefix('Basic ')}")
        if request.path.endswith("/info/lfs/objects/batch"):
            return self._batch(await request.json(), login)
        if request.path.startswith("/objects/"):
            if request.method == "PUT":
                self.lfs[request.path] = await request.read()
            return web.Response(body=self.lfs[request.path] if request.method == "GET" else None)
        if ".git/" not in request.path and request.method == "GET":
            raise web.HTTPMovedPermanently(request.path_qs.replace("/info/", ".git/info/"))
        return await self._backend(request)

    def _batch(self, batch, login):
        for each in batch["objects"]:
            path = f"/objects/{each['oid']}"
            # As Gitea does, it hands the caller's own credential back.
            action = {"href": self.origin + path, "header": {"Authorization": login}}
            if self.lfs_origin:
                action = {"href": self.lfs_origin + path}
            if batch["operation"] == "download" or path not in self.lfs:
                each["actions"] = {batch["operation"]: action}
        return web.json_response({"objects": batch["objects"]}, content_type="application/vnd.git-lfs+json")

    async def _backend(self, request):
        env = {
            "PATH": PATH,
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "session",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        body = await request.read()
        done = await asyncio.to_thread(
            subprocess.run, ["git", "http-backend"], env=env, input=body, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)
