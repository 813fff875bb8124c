"""The git clone that the user stands in."""

from agentsession.domain.repository import Repository


def origin() -> Repository | None:
    """The remote of the current branch, or else `origin`. Any credential in its address is dropped."""
    import subprocess  # Slow to import, and `run` seldom needs it.

    try:
        found = subprocess.run(["git", "ls-remote", "--get-url"], capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return hosted(found.stdout) if found.returncode == 0 else None


def hosted(url: str) -> Repository | None:
    """None for what no pod could reach, such as a local path."""
    try:
        repository = Repository.parse(url)
    except ValueError:
        return None
    return repository if repository.origin.startswith("http") and repository.path else None
