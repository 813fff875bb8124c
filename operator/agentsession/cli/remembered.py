"""Remembers kubectl's word on the context's namespace for as long as the kubeconfig stays as it is.

Asking takes a kubectl of its own, which on two cores is a quarter of a verb's time. In any doubt it is asked.
"""
# ruff: noqa: PTH103, PTH105, PTH111, PTH113, PTH116, PTH120, PTH123

import os
import time

# Some file systems would give a second change within this many seconds the same time stamp.
_SETTLED_AFTER = 2


class RememberedNamespace:
    def __init__(self, flags: list[str]) -> None:
        given = dict(flag.split("=", 1) for flag in flags)
        listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
        paths = [given["--kubeconfig"]] if given.get("--kubeconfig") else listed.split(os.pathsep)
        files = [(path, os.stat(path)) for path in paths if os.path.isfile(path)]
        versions = [(path, stat.st_ino, stat.st_size, stat.st_ctime_ns) for path, stat in files]
        self._question = ascii((given.get("--context"), versions))
        self._paths = [path for path, _ in files]
        self._settled = all(stat.st_mtime < time.time() - _SETTLED_AFTER for _, stat in files)
        folder = os.environ.get("KUBECACHEDIR") or os.path.expanduser("~/.kube/cache")
        self._file = f"{folder}/agentsession/namespace"

    def recall(self) -> str | None:
        """Empty if the context names none."""
        try:
            with open(self._file, encoding="utf-8", errors="replace") as file:
                question, _, namespace = file.read().partition("\n")
        except OSError:
            return None
        return namespace if question == self._question else None

    def remember(self, namespace: str, log: str) -> None:
        """kubectl's log names the files that it loaded. Some builds, such as k3s's, have one of their own."""
        loaded = [
            line.partition("from file:")[2].strip() for line in log.splitlines() if "from file:" in line
        ]
        if not (self._settled and self._file.startswith("/") and loaded and {*loaded} == {*self._paths}):
            return
        try:
            os.makedirs(os.path.dirname(self._file), 0o750, exist_ok=True)
            with open(draft := f"{self._file}.{os.getpid()}", "w", encoding="utf-8") as file:
                file.write(f"{self._question}\n{namespace}")
            os.replace(draft, self._file)
        except OSError:
            pass  # A home that cannot be written only costs time.
