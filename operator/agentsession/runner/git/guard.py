"""The clone's pre-push hook. It stops a force push over other people's commits, and sends LFS objects.

It guards against a mistake, not against ill will: the gate is what holds the session to its branch.
"""

import sys
from pathlib import Path

from agentsession.runner.failure import FailureError
from agentsession.runner.git import history, lfs
from agentsession.runner.git.command import Git
from agentsession.runner.layout import Layout


async def guard(layout: Layout) -> int:
    git = Git(Path.cwd(), {**layout.environment, "PATH": layout.own_path})
    try:
        own = f"refs/heads/{await git('config', 'agentsession.branch')}"
        for line in sys.stdin:
            _, new_tip, ref, remote_tip = line.rsplit(maxsplit=3)
            if ref == own and new_tip.strip("0"):
                if remote_tip.strip("0"):
                    await _check(git, remote_tip, new_tip, own)
                await lfs.send(git, await git.store(), new_tip)
    except FailureError as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


async def _check(git: Git, remote_tip: str, new_tip: str, ref: str) -> None:
    remedy = "Take them in with `git pull --no-rebase`, then push again."
    # In a partial clone, asking for a missing commit would fetch it.
    if not await git.using(GIT_NO_LAZY_FETCH="1").commit(remote_tip):
        raise FailureError(f"This push would drop commits that others pushed. {remedy}")
    if commits := await history.endangered(git, remote_tip, new_tip, ref):
        names = "; ".join(history.listed(commits, 5))
        raise FailureError(f"This push would drop commits that others pushed: {names}. {remedy}")
