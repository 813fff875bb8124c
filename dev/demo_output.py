"""Prints the demo's output: headings, indented text, and each change of a session's state."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from dev.kubectl import Kubectl, Manifest
from dev.process import DevError, say, wait_until


def heading(title: str, command: str = "") -> None:
    say(f"\n== {title}" + (f"\n   $ {command}" if command else ""))


def show(text: str) -> None:
    say(textwrap.indent(text.rstrip(), "    "))


def show_manifest(manifest: Manifest) -> None:
    show(yaml.dump(manifest, Dumper=_BlockDumper, sort_keys=False))


@dataclass
class SessionWatcher:
    kubectl: Kubectl
    name: str
    shown: str = ""

    def until(self, what: str, condition: Callable[[Manifest], object]) -> Manifest:
        """Waits until the session's status meets the condition, and returns that status.

        A missing field counts as not met.
        """

        def check() -> Manifest | None:
            status: Manifest = (self.kubectl.get("ags", self.name) or {}).get("status", {})
            try:
                self._print_state(status)
                return status if condition(status) else None
            except LookupError:
                return None

        return wait_until(check, f"{what} (session {self.name})", timeout=600, every=0.7)

    def _print_state(self, status: Manifest) -> None:
        session = status["session"]
        axes = (
            f"{axis}: {status[axis]['state']}/{status[axis]['reason']}"
            for axis in ("session", "runtime", "pr")
        )
        if (line := "".join(axis.ljust(40) for axis in axes)) != self.shown:
            show(f"{line}{session.get('message', '')}")
            self.shown = line
        gave_up = any(each["escalated"] for each in status.get("reactions", {}).values())
        if gave_up or session["state"] in ("stuck", "terminated"):
            command = f"kubectl agent show -n {self.kubectl.namespace} {self.name}"
            raise DevError(f"The session needs a person. See: . .dev/env; {command}")


class _BlockDumper(yaml.SafeDumper):
    """Writes multi-line strings as YAML blocks, as a person would."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
