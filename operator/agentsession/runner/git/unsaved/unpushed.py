"""Finds the commits that exist only in a clone. The end of a turn and the inspection both use this."""

from pathlib import Path
from typing import NamedTuple

from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.git.remote import receipts

# These refs hold no work to report here. Remote-tracking refs were fetched, the stash is reported separately,
# and of the runner's own refs only the backups under `kept/` can hold work. `--all` covers every other ref,
# and each worktree's HEAD.
_NO_WORK = (
    "refs/stash",
    "refs/remotes/*",
    "refs/prefetch/*",
    "refs/agentsession/base",
    "refs/agentsession/merged",
)
_LOCAL_TIPS = (*(f"--exclude={pattern}" for pattern in _NO_WORK), "--all")


class Unpushed(NamedTuple):
    commits: set[str]
    refs: dict[str, str]
    """Maps each ref that points to one of these commits to that commit."""


async def find(git: Git, common_dir: Path, *also_saved: str, trust_origin: bool) -> Unpushed:
    """Returns the commits that are not known to be on the remote.

    In the project's clone only the runner's receipts count, since the agent can point `origin` anywhere.
    Other repositories have few receipts, so `trust_origin` accepts `origin`'s refs too, except for commits
    that were created locally.
    """
    saved = {*also_saved, *receipts.read(common_dir, receipts.COMMITS)}
    if trust_origin:
        fetched = await git.lines("for-each-ref", "--format=%(objectname)", "refs/remotes/origin")
        commits = await _not_reachable_from(git, {*saved, *fetched})
        if created := await history.created_here(git) - commits:
            commits |= created & await _not_reachable_from(git, saved)
    else:
        commits = await _not_reachable_from(git, saved)
    if not commits:
        return Unpushed(commits, {})
    fields = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"
    excluded = (f"--exclude={each.removesuffix('/*')}" for each in _NO_WORK)
    rows = (row.split(" ") for row in await git.lines("for-each-ref", fields, *excluded))
    return Unpushed(commits, {ref: commit for ref, commit in rows if commit in commits})


async def _not_reachable_from(git: Git, saved: set[str]) -> set[str]:
    hidden = "".join(f"^{each}\n" for each in await history.present(git, saved))
    # --ignore-missing is left out on purpose, so that a broken ref is an error.
    return set(await git.lines("rev-list", *_LOCAL_TIPS, "--stdin", "--", stdin=hidden))


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
