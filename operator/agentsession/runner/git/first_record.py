"""Works out the branch's record from a clone that has none: a new clone, or one that release 0.2.0 left."""

import re
from contextlib import suppress
from pathlib import Path

from agentsession.runner.git import history, receipts, words
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.command import Git, GitError, under_way
from agentsession.runner.git.observer import LAST_BASE
from agentsession.runner.git.origin import TRACKING
from agentsession.runner.git.record import Record
from agentsession.runner.state.journal import State

# Release 0.2.0 left these in the clone.
_MERGED = "refs/agentsession/merged"
_REWRITING = "agentsession-rewriting"
_HOOK = "hooks/pre-push"


async def first_record(branch: Branch, journal: State) -> Record:
    git, store = branch.checkout.git, branch.checkout.git.folder / ".git"
    await _tidy(git, store)
    base = await git("config", "agentsession.base")
    base_tip = await git.commit(TRACKING + base) or await git("rev-parse", "--verify", LAST_BASE)
    tip, remote_tip, merged = [
        await git.commit(ref) for ref in (f"refs/heads/{branch.name}", TRACKING + branch.name, _MERGED)
    ]
    record = Record(
        repository=await git.maybe("config", "remote.origin.url") or "",
        base=base,
        base_tip=base_tip,
        remote_tip=remote_tip,
        merged_head=journal.merged_head if merged else "",
        replaced=tuple(each.id for each in await history.between(git, filter(None, [merged]), base_tip)),
    )
    receipts.add(store, receipts.COMMITS, filter(None, [base_tip, remote_tip]))
    if not remote_tip:
        return record
    theirs = [
        commit
        for commit in await history.between(git, [remote_tip], base_tip, merged)
        if commit.committer_email != branch.origin.email
    ]
    record = record.replace(theirs=tuple(commit.id for commit in theirs))
    told = await history.present(git, filter(None, [journal.told_tip]))
    if untold := [
        each for each in await history.between(git, [remote_tip], base_tip, *told) if each in theirs
    ]:
        record = record.noting(words.others_pushed(branch.name, untold))
    if merged and await git.is_ancestor(remote_tip, merged):  # The local branch has left it for the base.
        return record.replace(agreed=remote_tip)
    if not (tip and await git.is_ancestor(remote_tip, tip)):
        return record
    ahead = {commit.id for commit in await history.between(git, [tip], remote_tip, base_tip)}
    earlier = await history.present(git, _earlier_heads(store, branch.name)) if ahead else []
    removed = [
        each.id for each in await history.between(git, earlier, remote_tip, base_tip) if each.id in ahead
    ]
    return record.replace(agreed=remote_tip, removed=tuple(removed))


def _earlier_heads(store: Path, branch: str) -> set[str]:
    """Every head that the remote's branch was seen to have."""
    reflog = store / f"logs/{TRACKING}{branch}"
    entries = reflog.read_text(errors="replace") if reflog.is_file() else ""
    return set(re.findall(r"^\w+ (\w+) ", entries, re.MULTILINE))


async def _tidy(git: Git, store: Path) -> None:
    """Ends a merge or rebase of the runner's own that a crash cut short, and removes its hook."""
    if (store / _REWRITING).exists():
        if operation := under_way(store):
            with suppress(GitError):  # It is then reported like one of the agent's.
                await git(operation, "--abort")
        (store / _REWRITING).unlink()
    hook = store / _HOOK
    if hook.is_file() and b"agentsession.runner guard" in hook.read_bytes():
        hook.unlink()
