"""Connects to the cluster through one `kubectl proxy`, which lives as long as the command.

kubectl does all authentication, so whatever works for it works here: merged kubeconfigs, credential plugins,
HTTP proxies and a pod's service account. The CLI never uses a credential. The proxy listens on a Unix socket
in a folder that only this user can enter.
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from tempfile import TemporaryDirectory
from typing import IO

from agentsession.cli.errors import CliError

# kubectl's flags that every verb accepts, and passes on to kubectl unchanged.
CONNECTION_FLAGS = (
    *("--context", "--kubeconfig", "--cluster", "--user", "--server", "--token"),
    *("--as", "--as-group", "--as-uid", "--tls-server-name"),
    *("--certificate-authority", "--client-certificate", "--client-key"),
)
# A Unix socket's whole path is limited to about 100 bytes.
_LONGEST_TMPDIR = 80
# With Go's default setting, kubectl spends a quarter of its start-up on garbage collection.
_GO_SETTINGS = {"GOGC": "400"}
# kubectl's own log lines start like `E0102` (klog) or like `2030/` (Go's logger).
_KUBECTL_LOG_LINE = re.compile(rb"^([IWEF]\d{4} |\d{4}/).*\n?", re.MULTILINE)
_PR_SET_PDEATHSIG = 1


class KubectlProxy:
    """A running `kubectl proxy`. Use it from any thread, but create it in the main one."""

    def __init__(self, arguments: Sequence[str], program: str = "kubectl") -> None:
        """Starts the proxy with the connection flags among `arguments`, and does not wait for it."""
        options = list(takewhile(lambda word: word != "--", arguments))
        given = list(_connection_flags(options))
        self.flags = dict(given)
        self.kubectl = [program, *(f"{name}={value}" for name, value in given)]
        """The start of a kubectl command line that reaches the same cluster as the same user."""
        self._folder = _private_folder()
        self._socket = f"{self._folder.name}/api"
        self._startup = threading.Lock()
        self._relay: threading.Thread | None = None
        self._proxy = self._start()

    def socket_path(self) -> str:
        """Waits until the proxy listens, and returns its socket. Raises kubectl's error if it exits."""
        with self._startup:
            if not self._relay:
                assert self._proxy.stdout and self._proxy.stderr
                if not self._proxy.stdout.readline():  # "Starting to serve on ..."
                    cause = self._proxy.stderr.read().decode(errors="replace").strip().removeprefix("error: ")
                    raise CliError(f"kubectl: {cause}\nCheck `kubectl config get-contexts`.")
                self._relay = threading.Thread(target=_relay_prompts, args=[self._proxy.stderr], daemon=True)
                self._relay.start()
        return self._socket

    def close(self) -> None:
        self._proxy.terminate()
        self._folder.cleanup()
        self._proxy.wait()
        if self._relay:
            self._relay.join(0.5)  # The limit is for a credential plugin that still runs, and holds the pipe.

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*self.kubectl, "proxy", f"--unix-socket={self._socket}", "--append-server-path"],
                bufsize=0,
                env=_GO_SETTINGS | dict(os.environ),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                preexec_fn=partial(_tie_to_parent, os.getpid()),
            )
        except OSError as error:
            self._folder.cleanup()
            raise CliError(
                "kubectl is not on PATH. Install it: https://kubernetes.io/docs/tasks/tools/"
            ) from error


def _connection_flags(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields each connection flag's name and value."""
    for word, following in zip(options, [*options[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name in CONNECTION_FLAGS:
            yield name, value if equals else following


def _private_folder() -> TemporaryDirectory[str]:
    parent = os.environ.get("TMPDIR", "")
    parent = parent if 0 < len(parent) <= _LONGEST_TMPDIR else "/tmp"
    try:
        return TemporaryDirectory(prefix="agent-", dir=parent)
    except OSError as error:
        raise CliError(f"Cannot write in {parent}. Set TMPDIR, or in a pod mount a volume there.") from error


def _tie_to_parent(parent: int) -> None:
    """Runs in the child process just before kubectl, and makes it live exactly as long as the CLI.

    The terminal sends Ctrl-C and a hang-up to the proxy too. It ignores both, because `shell` still needs it
    to release the session. A process group of its own would keep a credential plugin from reading the
    terminal. SIGKILL gives the CLI no chance to call `close`, so Linux is asked to kill the child as soon as
    the thread that started it ends.
    """
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:  # The CLI died just before that call.
            os._exit(1)


def _relay_prompts(stderr: IO[bytes]) -> None:
    """Shows what a credential plugin prints, such as a device code, and drops the proxy's own log."""
    with stderr:
        while output := stderr.read(65536):  # A prompt may lack a line end, so this does not read lines.
            with suppress(OSError):  # The terminal may be gone, and the proxy must not block on its pipe.
                os.write(sys.stderr.fileno(), _KUBECTL_LOG_LINE.sub(b"", output))
