"""Configures git for the agent and for `kubectl exec`: an identity, and URL rewrites that lead to the gate.

The runner's own fetches and pushes use none of this. See `remote/client.py`.
"""

import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.repository import Repository
from agentsession.runner.git.plumbing.command import Git, GitError
from agentsession.runner.layout import Layout
from agentsession.runner.volume import write_atomically

NAME = "agentsession"
# Git reads both files. Each includes the runner's settings, so git still works if the agent overwrites one.
_GLOBAL_FILES = (".config/git/config", ".gitconfig")


def email(config: RunnerConfig) -> str:
    return f"{config.session.rpartition('/')[2]}@agentsession.invalid"


def gate_url(layout: Layout, url: str) -> str:
    return f"http://127.0.0.1:{layout.gate_port}{Repository.parse(url).gate_path}"


def render(settings: Iterable[tuple[str, str, str]]) -> str:
    return "".join(f"[{section}]\n\t{key} = {_quoted(value)}\n" for section, key, value in settings)


def write_if_changed(path: Path, content: str) -> None:
    """Writes the file only if its content differs, so that the usual case works on a full volume."""
    if not path.exists() or _read(path) != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content.encode(errors="surrogateescape"))


class AgentGitConfig:
    """Restores the settings that the agent has overwritten. Git is run only for files that have changed."""

    def __init__(self, config: RunnerConfig, layout: Layout, git: Git) -> None:
        self._config = config
        self._layout = layout
        self._git = git
        self._checked: dict[Path, object] = {}
        self.path = layout.state / "gitconfig"

    async def repair_global(self) -> None:
        """Makes both global config files include the runner's settings. An invalid one is renamed."""
        write_if_changed(self.path, render(self._settings()))
        include = render([("include", "path", str(self.path))])
        for path in (self._layout.home / name for name in _GLOBAL_FILES):
            content = _read(path) if path.exists() else ""
            if content not in ("", include, self._checked.get(path)) and not await self._parses(path):
                path.replace(path.with_name(f"{path.name}.broken"))  # It would make every git command fail.
                content = ""
            self._checked[path] = content = content if str(self.path) in content else include + content
            write_if_changed(path, content)

    async def repair_clone(self, git: Git, base: str) -> bool:
        """Restores the clone's own config.

        Returns True if `origin` had been pointed at another repository.
        """
        path, url = git.folder / ".git/config", Repository.parse(self._config.remote.url).url
        if self._checked.get(path) == (_read(path), base):
            return False
        found = dict(
            each.partition("\n")[::2] for each in await git.lines("config", "--local", "--list", "-z")
        )
        wanted = {
            "remote.origin.url": url,
            "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
            "agentsession.base": base,
            "agentsession.branch": self._config.remote.branch,
        }
        for key, value in wanted.items():
            if found.get(key) != value:
                await git("config", "--replace-all", key, value)
        self._checked[path] = _read(path), base
        return found.get("remote.origin.url") != url

    async def set_up_clone(self, git: Git, base: str) -> None:
        await self.repair_clone(git, base)
        branch = self._config.remote.branch
        await git("config", f"branch.{branch}.remote", "origin")
        await git("config", f"branch.{branch}.merge", f"refs/heads/{branch}")
        await git("config", "remote.origin.push", f"HEAD:refs/heads/{branch}")

    async def _parses(self, path: Path) -> bool:
        git = self._git.at(self._layout.state).using(GIT_CONFIG_GLOBAL=str(path))
        try:
            await git("config", "--global", "--includes", "--list")
        except GitError:
            return False
        return True

    def _settings(self) -> list[tuple[str, str, str]]:
        config, layout = self._config, self._layout
        settings = [
            ("user", "name", NAME),
            ("user", "email", email(config)),
            ("pull", "rebase", "false"),
            ("fetch", "prune", "true"),
            ("lfs", "locksverify", "false"),
            (f'http "http://127.0.0.1:{layout.gate_port}"', "proxy", ""),
        ]
        for url in (config.remote.url, *config.remote.also_reads):
            section = f"url {_quoted(gate_url(layout, url))}"
            settings += [(section, "insteadOf", variant) for variant in _url_variants(url)]
        if config.lfs:
            program = shlex.quote(shutil.which("git-lfs", path=layout.tools_first_path) or "git-lfs")
            commands = {"clean": "clean -- %f", "smudge": "smudge -- %f", "process": "filter-process"}
            settings += [('filter "lfs"', key, f"{program} {command}") for key, command in commands.items()]
            settings += [('filter "lfs"', "required", "true")]
        return settings


def _url_variants(url: str) -> list[str]:
    """Returns the usual ways to write the URL. `insteadOf` matches prefixes, so each also covers `.git`."""
    repository = Repository.parse(url)
    host, path = urlsplit(repository.origin).hostname, repository.path.removesuffix(".git")
    written = url.strip().rstrip("/").removesuffix(".git")
    usual = [f"{repository.origin}/{path}", f"git@{host}:{path}", f"ssh://git@{host}/{path}"]
    return list(dict.fromkeys([*usual, *map(str.lower, usual), written]))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _read(path: Path) -> str:
    return path.read_text(errors="surrogateescape")
