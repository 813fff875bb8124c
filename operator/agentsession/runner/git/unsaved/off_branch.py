"""Finds the work in the clone that a push of the session's branch does not save."""

from agentsession.runner.git.plumbing import content, history, worktrees
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.git.reconcile.checkout import KEPT_REFS, Checkout
from agentsession.runner.git.remote import receipts
from agentsession.runner.git.unsaved import unpushed
from agentsession.runner.git.unsaved.setup_files import SetupFiles

STASH = "refs/stash"
# Any other ref belongs to a tool.
_AGENTS_REFS = ("refs/heads/", "refs/tags/", KEPT_REFS)


async def files(checkout: Checkout, setup_files: SetupFiles) -> list[str]:
    """Returns the uncommitted files of all worktrees, as `git status` lists them."""
    git, common_dir = checkout.git, checkout.git.folder / ".git"
    found = [f"a {operation} is under way"] if (operation := checkout.operation()) else []
    found += await setup_files.without(
        git, await _status(git, *worktrees.exclude_nested(common_dir, git.folder))
    )
    for folder in worktrees.folders(common_dir):
        found += [f"{entry[:3]}{folder}/{entry[3:]}" for entry in await _status(checkout.at(folder))]
    return found


async def tips(git: Git, tip: str, *, is_head: bool) -> dict[str, str]:
    """Returns, by name, the stash and each head with commits that neither the remote nor `tip` has."""
    common_dir = git.folder / ".git"
    listing = await git.lines("for-each-ref", "--format=%(refname) %(objectname)", STASH, *_AGENTS_REFS)
    refs = dict(row.split(" ") for row in listing)
    stash = {STASH: refs.pop(STASH)} if STASH in refs else {}
    known = receipts.read(common_dir, receipts.COMMITS) | {tip}
    if is_head and known.issuperset(refs.values()) and not (common_dir / "worktrees").exists():
        return stash
    found = await unpushed.find(git, common_dir, tip, trust_origin=False)
    named = {ref: commit for ref, commit in found.refs.items() if ref.startswith(_AGENTS_REFS)}
    heads = [
        line[5:] for line in await git.lines("worktree", "list", "--porcelain") if line.startswith("HEAD ")
    ]
    detached = found.commits.intersection(heads).difference(named.values())
    return stash | named | {f"the detached HEAD {commit[:12]}": commit for commit in detached}


async def is_copied(git: Git, head: str, tip: str) -> bool:
    """Tells whether the tip has the other head's changes, through a squash, a rebase or cherry-picks."""
    if await content.contains(git, tip, head):
        return True
    # `=` marks a commit whose patch the other side has too. A merge never gets it.
    marked = await git.lines("rev-list", "--cherry-mark", "--right-only", f"{tip}...{head}", "--")
    return all(line.startswith("=") for line in marked)


async def describe(git: Git, name: str, head: str, tip: str, base: str) -> str:
    if name == STASH:
        return "stashed changes"
    commits = await history.between(git, [head], tip, base)
    return f"commits on {unpushed.short_name(name)} that your branch lacks ({len(commits)}): {commits[-1]}"


async def _status(git: Git, *pathspecs: str) -> list[str]:
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return await git.lines("status", *options, "--", *pathspecs)
