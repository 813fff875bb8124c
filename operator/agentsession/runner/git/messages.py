"""The messages that tell the agent what others did to its branch, and what it must do about that."""

import shlex
from collections.abc import Sequence

from agentsession.domain.text import clip, quote
from agentsession.runner.git.plumbing.history import Commit

_PUSHED_FOR_YOU = "The branch is pushed when your turn ends; do not force a push."


def others_pushed(branch: str, commits: Sequence[Commit]) -> str:
    return f"Others pushed these commits to {branch}. Keep them:\n{_as_list(commits)}"


def others_rewrote(branch: str, gone: Sequence[Commit]) -> str:
    if not gone:
        return f"Someone rebased {branch} on the remote, so its commits have new ids."
    return (
        f"Someone rewrote {branch} on the remote, and removed or changed these commits. Respect that: "
        f"bring one back, with `git cherry-pick`, only if you are asked to.\n{_as_list(gone)}"
    )


def removed_again(commits: Sequence[Commit]) -> str:
    return (
        f"Your branch had commits that someone removed earlier. They are left out again:\n{_as_list(commits)}"
    )


def deleted(branch: str) -> str:
    return (
        f"Someone deleted {branch} on the remote. Once you change the branch, all of its commits are pushed "
        "again, so first remove those that are no longer wanted."
    )


def retargeted(base: str) -> str:
    return f"The base branch is now {base}."


def moved_onto_base(base: str, *, was_merged: bool) -> str:
    return (
        f"{_base_cause(base, was_merged)}. Your branch now starts from {base}, with only the later changes."
    )


def moved_to_head(branch: str) -> str:
    return f"You committed on another branch or a detached HEAD, so {branch} was moved to that commit."


def not_checked_out(branch: str) -> str:
    return f"Your branch is not checked out. Run `git switch {shlex.quote(branch)}` before you work on it."


def must_merge(branch: str, remote: str, paths: Sequence[str]) -> str:
    return (
        f"{branch} has commits that others pushed, which can't be merged with yours{_in_paths(paths)}. "
        f"Commit your own changes, run `git merge --autostash {shlex.quote(remote)}` and resolve any "
        f"conflict. {_PUSHED_FOR_YOU}"
    )


def must_restore(remote: str, commits: Sequence[Commit]) -> str:
    return (
        f"Your branch would drop commits that others pushed: {_inline(commits)}. Run `git merge --autostash "
        f"{shlex.quote(remote)}` to get them back. To undo a commit after that, use `git revert`."
    )


def must_pick_again(commits: Sequence[Commit]) -> str:
    ids = " ".join(commit.id[:12] for commit in commits[:20])
    return (
        f"Your commits undo what others have just pushed: {_inline(commits)}. Run `git cherry-pick {ids}` "
        "to get that back. To undo a commit after that, use `git revert`."
    )


def must_redo_on_branch(branch: str, command: str, paths: Sequence[str], removed: Sequence[Commit]) -> str:
    gone = f" Do not bring back what they removed from these commits: {_inline(removed)}." if removed else ""
    return (
        f"Someone changed {branch} on the remote, and your later changes conflict with it{_in_paths(paths)}. "
        f"Commit your own changes, {command}. {_PUSHED_FOR_YOU}{gone}"
    )


def must_check(branch: str, paths: Sequence[str]) -> str:
    return (
        f"Someone rewrote {branch} on the remote, and you have put your changes on top of that. Check that "
        f"you brought back nothing that they removed{_in_paths(paths)}, and end your turn. {_PUSHED_FOR_YOU}"
    )


def must_redo_on_base(base: str, command: str, paths: Sequence[str], *, was_merged: bool) -> str:
    return (
        f"{_base_cause(base, was_merged)}, and your later changes conflict with {base}{_in_paths(paths)}. "
        f"Commit your own changes, {command}. {_PUSHED_FOR_YOU}"
    )


def by_rebase(onto: str, since: str) -> str:
    return f"run `git rebase --autostash --onto {shlex.quote(onto)} {since[:12]}` and resolve any conflict"


def by_hand(onto: str, since: str, tip: str) -> str:
    return (
        f"run `git reset --hard {shlex.quote(onto)}`, and make your own changes again: "
        f"`git diff {since[:12]} {tip[:12]}` shows them"
    )


def files_in_the_way(cause: str) -> str:
    return (
        "Your branch must be updated from the remote, but uncommitted files are in the way. "
        f"Commit them or move them, and end your turn. {clip(cause, 400)}"
    )


def operation_in_progress(operation: str) -> str:
    return f"A {operation} is under way. Finish or abort it."


def stale_lock(path: str) -> str:
    return f"A git command has left {path} behind. If none is still running, delete that file."


def unrelated(base: str) -> str:
    return f"Your branch shares no history with {base}. Put your changes on top of origin/{base}."


def dangling_submodule(path: str) -> str:
    return (
        f"Your commits point {path} at a commit that exists only here, and you can push to no other "
        "repository. Point it back at a commit that its remote has, and describe the change that it needs in "
        "your summary."
    )


def embedded_repository(path: str) -> str:
    return (
        f"You committed {path}, which is a repository of its own, so none of its files would be pushed. "
        f"Run `git rm --cached {shlex.quote(path)}`. To commit its files, remove its .git first."
    )


def push_needs_reconciling(branch: str) -> str:
    return (
        "This push would drop commits that others pushed, or bring back commits that were removed or merged. "
        f"Commit your work on {branch} and end your turn: it is then reconciled and pushed for you."
    )


def _base_cause(base: str, was_merged: bool) -> str:
    if was_merged:
        return "The pull request was merged"
    return f"Your branch had commits that were merged into {base} earlier, or removed from it"


def _in_paths(paths: Sequence[str]) -> str:
    return f" (in {clip(', '.join(paths[:5]), 200)})" if paths else ""


def _lines(commits: Sequence[Commit], most: int) -> list[str]:
    return [*map(str, commits[:most]), *([f"and {len(commits) - most} more"] if len(commits) > most else [])]


def _as_list(commits: Sequence[Commit]) -> str:
    return quote("\n".join(_lines(commits, 20)))


def _inline(commits: Sequence[Commit]) -> str:
    return clip("; ".join(_lines(commits, 3)), 300)
