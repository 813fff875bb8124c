"""A real Gitea with no cluster around it, for the forges' contract suite and their benchmark."""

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
    """With the organization `acme`. Gives the client of the administrator, `owner`, and `agent`'s token."""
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
        # Gitea won't run as root, and another user may not be let into the checkout.
        command = [shutil.copy(TOOLS / "gitea", f"{home}/server"), "-w", home, "-c", str(settings)]
        path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
        how: dict[str, Any] = {"env": {"HOME": home, "USER": "gitea", "PATH": path}, "cwd": home}
        if os.getuid() == 0:
            how |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            for owned in (home, settings):
                os.chown(owned, _NOBODY, _NOBODY)

        def add(user: str, *flags: str) -> str:
            account = ["--username", user, "--email", f"{user}@example.com", "--password", PASSWORD]
            create = ["admin", "user", "create", "--must-change-password=false", "--access-token"]
            said: str = subprocess.check_output([*command, *create, *account, *flags], text=True, **how)
            return said.split()[-1]

        def listens() -> bool:
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        subprocess.check_output([*command, "migrate"], **how)
        admin, token = Gitea(f"http://127.0.0.1:{port}", add("owner", "--admin")), add("agent")
        for user in users:
            add(user)
        with subprocess.Popen([*command, "web", "--quiet"], **how) as process:
            try:
                wait_until(listens, "Gitea", timeout=60)
                admin.call("POST", "/orgs", {"username": "acme"})
                yield admin, token
            finally:
                process.kill()
