"""Runs a real Gitea as a local process, for the forges' contract suite and their benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dev.gitea import Gitea
from dev.layout import TOOLS
from dev.process import wait_until

PASSWORD = "not-a-secret"
_NOBODY = 65534


@contextmanager
def running(*users: str, page_size: int = 50) -> Iterator[tuple[Gitea, str]]:
    """Runs Gitea with the organization `acme` and the users `owner`, `agent` and `users`.

    It yields a client for `owner`, who is the administrator, and the token of `agent`.
    """
    with tempfile.TemporaryDirectory() as home, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = Path(home, "app.ini")
        settings.write_text(
            f"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL=http://127.0.0.1:{port}/\n"
            "DISABLE_SSH=true\n[database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\n"
            "[security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[log]\nLEVEL=error\n"
            f"[actions]\nENABLED=false\n[api]\nMAX_RESPONSE_ITEMS={page_size}\n"
        )
        # Gitea won't run as root, and another user may be unable to read the checkout. So run a copy.
        command = [shutil.copy(TOOLS / "gitea", f"{home}/server"), "-w", home, "-c", str(settings)]
        path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
        process_options: dict[str, Any] = {"env": {"HOME": home, "USER": "gitea", "PATH": path}, "cwd": home}
        if os.getuid() == 0:
            process_options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            for owned in (home, settings):
                os.chown(owned, _NOBODY, _NOBODY)

        def add(user: str, *flags: str) -> str:
            account = ["--username", user, "--email", f"{user}@example.com", "--password", PASSWORD]
            create = ["admin", "user", "create", "--must-change-password=false", "--access-token"]
            output: str = subprocess.check_output(
                [*command, *create, *account, *flags], text=True, **process_options
            )
            return output.split()[-1]

        def listens() -> bool:
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        subprocess.check_output([*command, "migrate"], **process_options)
        admin, token = Gitea(f"http://127.0.0.1:{port}", add("owner", "--admin")), add("agent")
        for user in users:
            add(user)
        with subprocess.Popen([*command, "web", "--quiet"], **process_options) as process:
            try:
                wait_until(listens, "Gitea", timeout=60)
                admin.call("POST", "/orgs", {"username": "acme"})
                yield admin, token
            finally:
                process.kill()
