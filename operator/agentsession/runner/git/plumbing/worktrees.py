"""Finds a repository's linked worktrees."""

from pathlib import Path


def git_dirs(common_dir: Path) -> list[Path]:
    return sorted(common_dir.glob("worktrees/*"))


def folder(git_dir: Path) -> Path:
    return (git_dir / (git_dir / "gitdir").read_text().strip()).resolve().parent


def folders(common_dir: Path) -> list[Path]:
    """Returns the folders of the linked worktrees that still exist."""
    found = (folder(git_dir) for git_dir in git_dirs(common_dir) if (git_dir / "gitdir").exists())
    return [each for each in found if (each / ".git").exists()]


def exclude_nested(common_dir: Path, tree: Path) -> list[str]:
    """Returns pathspecs that exclude the worktrees inside `tree`. Git would list each as untracked."""
    tree = tree.resolve()
    return [
        f":(exclude,literal){each.relative_to(tree)}" for each in folders(common_dir) if tree in each.parents
    ]
