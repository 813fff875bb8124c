"""Handles a change of the project's repository URL.

The new repository must have the work's starting commit.
"""

from agentsession.domain.repository import Repository
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.plumbing import history


class RepositoryChangedError(FailureError):
    """The new repository is unrelated, so a push would copy one repository's history into another."""


async def follow(branch: Branch, url: str) -> None:
    record, origin = branch.file.record, branch.origin
    if Repository.parse(record.repository).identity == Repository.parse(url).identity:
        return
    branches = await origin.branch_names()
    base = record.base if record.base in branches else await origin.default_branch()
    start = await history.fork_point(origin.git, record.base_tip, await branch.tip()) or record.base_tip
    base_tip = await origin.fetch_commit(f"refs/heads/{base}") if base else None
    if not (base_tip and await origin.git.is_ancestor(start, base_tip)):
        raise RepositoryChangedError(
            f"The workspace is a clone of {record.repository or 'another repository'}, and {url} lacks "
            f"commit {start[:10]}, which the work is based on. Nothing was pushed there. Set the project's "
            "repository.url back, or kill this session and start a new one."
        )
    record = record.replace(repository=url, base=base, base_tip=base_tip)
    if not (record.remote_tip and await origin.has(record.remote_tip)):
        # The new repository was copied before the latest push. It lacks those commits, but nobody removed
        # them.
        record = record.replace(remote_tip=None, agreed=None, is_deleted=False, pushing=None)
    branch.file.write(record)
