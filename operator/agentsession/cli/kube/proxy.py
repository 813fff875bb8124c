"""Borrows kubectl's connection to the cluster.

One `kubectl proxy` on a private socket serves a whole command. So everything that works for kubectl works
here (merged kubeconfigs, credential plugins, proxies, a pod's service account), and no credential is read.

It is started first and waited for last, so that kubectl loads while Python does. That is also why this
module does without subprocess, tempfile and pathlib: importing them would delay the start by a third.
"""
# ruff: noqa: PTH102, PTH106, PTH110, PTH123

import os
import signal
import sys
from _thread import start_new_thread
from collections.abc import Iterator, Sequence
from functools import cached_property

from agentsession.cli.errors import CliError
from agentsession.cli.remembered import RememberedNamespace

# Handed to kubectl as they are.
CONNECTION_FLAGS = (
    *("--context", "--kubeconfig", "--cluster", "--user", "--server", "--token"),
    *("--as", "--as-group", "--as-uid", "--tls-server-name"),
    *("--certificate-authority", "--client-certificate", "--client-key"),
)
_SERVICE_ACCOUNT_NAMESPACE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
_CONTEXT_NAMESPACE = (
    "config",
    "view",
    "--minify",
    "-v=6",
    "--output=jsonpath={.contexts[0].context.namespace}",
)
# With Go's default, kubectl spends a quarter of its start on collecting garbage. This costs it 2 MiB.
_LAZY_COLLECTOR = {"GOGC": "400"}
# Its input ends when this process does, however that happens: no proxy is ever left behind.
_JANITOR = 'trap "" TERM; read -r _; kill "$1"; rm -rf "$2"'


class Kubectl:
    def __init__(self, arguments: Sequence[str], program: str = "kubectl") -> None:
        """`arguments` is a whole command line, from which the connection's flags are picked."""
        own = arguments[: arguments.index("--")] if "--" in arguments else arguments
        self.command = [program, *_connection_flags(own)]
        folder = _private_folder()
        self._socket = f"{folder}/api"
        try:
            serve = ("proxy", f"--unix-socket={self._socket}", "--append-server-path")
            pid, self._greeting, self._complaints = _start([*self.command, *serve])
        except OSError as error:
            os.rmdir(folder)
            raise CliError(
                "kubectl is not on PATH. Install it: https://kubernetes.io/docs/tasks/tools/"
            ) from error
        farewell, self._lifeline = os.pipe()
        _start(["/bin/sh", "-c", _JANITOR, "janitor", str(pid), folder], stdin=farewell)
        os.close(farewell)
        self._remembered = RememberedNamespace(self.command[1:])
        self._recalled = self._remembered.recall()
        # Only a head start: whether the context's namespace is needed is settled when it is asked for.
        likely = not any(word.startswith(("-n", "--namespace", "-A", "--all-namespaces")) for word in own)
        self._context = (
            _start([*self.command, *_CONTEXT_NAMESPACE]) if likely and self._recalled is None else None
        )

    @cached_property
    def socket(self) -> str:
        if os.read(self._greeting, 4096):
            start_new_thread(_relay_prompts, (self._complaints,))
            return self._socket
        complaint = _text(self._complaints).removeprefix("error: ")
        raise CliError(f"kubectl: {complaint}\nCheck `kubectl config get-contexts`.")

    @cached_property
    def default_namespace(self) -> str:
        """As kubectl chooses it: the context's, the pod's own, or `default`."""
        if of_context := self._ask_for_the_namespace() if self._recalled is None else self._recalled:
            return of_context
        if "KUBERNETES_SERVICE_HOST" in os.environ and os.path.exists(_SERVICE_ACCOUNT_NAMESPACE):
            return os.environ.get("POD_NAMESPACE") or _text(_SERVICE_ACCOUNT_NAMESPACE)
        return "default"

    def _ask_for_the_namespace(self) -> str:
        pid, output, log = self._context or _start([*self.command, *_CONTEXT_NAMESPACE])
        namespace = _text(output)
        if os.waitpid(pid, 0)[1] == 0:
            self._remembered.remember(namespace, _text(log))
        return namespace

    def close(self) -> None:
        os.close(self._lifeline)


def _connection_flags(arguments: Sequence[str]) -> Iterator[str]:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name in CONNECTION_FLAGS:
            yield f"{name}={value if equals else following}"


def _private_folder() -> str:
    parent = os.environ.get("TMPDIR", "")
    parent = parent if 0 < len(parent) <= 80 else "/tmp"  # A socket's whole path has about 100 bytes.
    folder = f"{parent}/agent-{os.urandom(6).hex()}"
    try:
        os.mkdir(folder, 0o700)
    except OSError as error:
        raise CliError(f"Cannot write in {parent}. Set TMPDIR, or in a pod mount a volume there.") from error
    return folder


def _start(command: list[str], stdin: int | None = None) -> tuple[int, int, int]:
    """Its id, output and errors. It outlives Ctrl-C and a hang-up, so that `shell` can release its hold."""
    (output, its_output), (errors, its_errors) = os.pipe(), os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate([stdin, its_output, its_errors]) if fd]
    environment = _LAZY_COLLECTOR | dict(os.environ)
    handlers = {stop: signal.signal(stop, signal.SIG_IGN) for stop in (signal.SIGINT, signal.SIGHUP)}
    try:
        return os.posix_spawnp(command[0], command, environment, file_actions=streams), output, errors
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        os.close(its_output)
        os.close(its_errors)


def _text(source: int | str) -> str:
    with open(source, encoding="utf-8", errors="replace") as file:
        return file.read().strip()


def _relay_prompts(errors: int) -> None:
    """Shows what a credential plugin says, such as a device code, but not the proxy's own log."""
    while said := os.read(errors, 65536):
        # klog's lines start like `E0102`, and Go's like `2030/`.
        lines = (line for line in said.splitlines(keepends=True) if not line[1:5].rstrip(b"/").isdigit())
        os.write(sys.stderr.fileno(), b"".join(lines))
