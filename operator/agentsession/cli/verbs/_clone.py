"""Finds the repository of the git clone in the current directory."""

import subprocess

from agentsession.domain.repository import Repository


def origin() -> Repository | None:
    """Returns the current branch's remote, or else `origin`, without any credential in its URL."""
    try:
        found = subprocess.run(["git", "ls-remote", "--get-url"], capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return parse_hosted(found.stdout) if found.returncode == 0 else None


def parse_hosted(url: str) -> Repository | None:
    """Parses a repository's URL. Returns None for one that no pod could reach, such as a local path."""
    repository = Repository.parse(url)
    return repository if repository.origin.startswith("http") and repository.path else None
