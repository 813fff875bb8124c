"""Makes git ready for the agent and for `kubectl exec`: an identity, and the way through the gate."""

import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from agentsession.domain.launch import RunnerConfig
from agentsession.domain.repository import Repository
from agentsession.runner.git.command import Git
from agentsession.runner.layout import Layout
from agentsession.runner.volume import write_atomically

_HOOK = f"""#!/bin/sh
# Stops a force push over other people's commits, and sends LFS objects.
[ "$1" = origin ] || exit 0
exec {shlex.quote(sys.executable)} -I -m agentsession.runner guard
"""


def write_global(config: RunnerConfig, layout: Layout) -> None:
    """Ours is a file of its own, written at each start. `~/.gitconfig` includes it and may override it."""
    gate = f"http://127.0.0.1:{layout.gate_port}"
    settings = [
        ("user", "name", "agentsession"),
        ("user", "email", f"{config.session.rpartition('/')[2]}@agentsession.invalid"),
        ("pull", "rebase", "false"),
        ("lfs", "locksverify", "false"),
        (f"http {_quoted(gate)}", "proxy", ""),
    ]
    for url in (config.remote.url, *config.remote.also_reads):
        section = f"url {_quoted(gate + Repository.parse(url).gate_path)}"
        settings += [(section, "insteadOf", spelling) for spelling in _spellings(url)]
    if config.lfs:
        program = shlex.quote(shutil.which("git-lfs", path=layout.own_path) or "git-lfs")
        commands = {"clean": "clean -- %f", "smudge": "smudge -- %f", "process": "filter-process"}
        settings += [('filter "lfs"', key, f"{program} {command}") for key, command in commands.items()]
        settings += [('filter "lfs"', "required", "true")]
    ours = layout.state / "gitconfig"
    _keep(ours, "".join(f"[{section}]\n\t{key} = {_quoted(value)}\n" for section, key, value in settings))
    theirs = layout.home / ".gitconfig"
    content = theirs.read_text() if theirs.exists() else ""
    if str(ours) not in content:
        _keep(theirs, f"[include]\n\tpath = {_quoted(str(ours))}\n{content}")


async def set_up_clone(git: Git, branch: str, base: str) -> None:
    settings = {
        "agentsession.branch": branch,
        "agentsession.base": base,
        f"branch.{branch}.remote": "origin",
        f"branch.{branch}.merge": f"refs/heads/{branch}",
        "remote.origin.push": f"HEAD:refs/heads/{branch}",
    }
    for key, value in settings.items():
        await git("config", key, value)
    hook = git.folder / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(_HOOK)
    hook.chmod(0o755)


def _spellings(url: str) -> list[str]:
    """Prefixes, so each stands for the address with `.git` too."""
    repository = Repository.parse(url)
    host, path = urlsplit(repository.origin).hostname, repository.path.removesuffix(".git")
    written = url.strip().rstrip("/").removesuffix(".git")
    usual = [f"{repository.origin}/{path}", f"git@{host}:{path}", f"ssh://git@{host}/{path}"]
    return list(dict.fromkeys([*usual, *map(str.lower, usual), written]))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _keep(path: Path, content: str) -> None:
    if not path.exists() or path.read_text() != content:
        write_atomically(path, content.encode())
