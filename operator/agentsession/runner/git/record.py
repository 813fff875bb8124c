"""The branch record: what the runner remembers about the branch.

It is stored in `branch.json`, outside the clone, where no git command can change it. The field names are its
keys, so they must not be renamed.
"""

from typing import Literal

from pydantic import Field, ValidationError

from agentsession.domain.base import Model
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.volume import write_atomically

_MAX_NOTICES = 10


class Move(Model):
    """A move of the local branch, and the record's values once it has happened."""

    old: str
    new: str
    agreed: str | None
    merging: str | None
    notice: str = ""


class BranchRecord(Model):
    version: Literal[1] = 1
    repository: str
    base: str
    """The name of the base branch."""
    base_tip: str
    remote_tip: str | None = None
    """The branch's latest known head on the remote. It is kept when the branch is deleted."""
    agreed: str | None = None
    """The latest remote head that the local branch has incorporated. Both sides are compared with it."""
    base_at_last_sight: str | None = None
    """The base's head when `remote_tip` was last seen. It shows whether that was before or after a merge."""
    is_deleted: bool = False
    may_recreate: bool = False
    """The deleted branch may be pushed again, because it was merged or the agent knows of the deletion."""
    theirs: tuple[str, ...] = ()
    """Commits that others pushed to the branch."""
    removed: tuple[str, ...] = ()
    """Commits that others removed from the branch."""
    replaced: tuple[str, ...] = ()
    """Commits to drop from the branch, because the base has them squashed or rebased, or has lost them."""
    off_base: tuple[str, ...] = ()
    """The commits in `replaced` that were removed from the base."""
    just_removed: tuple[str, ...] = ()
    """Commits removed from the branch or the base since the last reconciliation.

    The agent doesn't know of their removal yet, so it may have copied them, for example by a rebase.
    """
    merged_head: str = ""
    """The head of the latest merged pull request that the operator has reported."""
    merging: str | None = None
    """The head of a merged pull request, until the local branch has been moved onto the base."""
    asked_on_branch: str | None = None
    """The head of the remote branch on which the agent was asked to redo its changes."""
    asked_on_base: str | None = None
    """The head of the base on which the agent was asked to redo its changes."""
    carried: dict[str, str] = Field(default_factory=dict)
    """Maps each head that the runner rewrote to its result, until that result is on the remote."""
    pushing: str | None = None
    """The head that is being pushed. It is stored first, because the response may never arrive."""
    moving: Move | None = None
    """The move in progress. It is stored first, because a crash may leave it half done."""
    notices: tuple[str, ...] = ()
    """The messages that the agent has not received yet."""

    @property
    def has_unfinished_steps(self) -> bool:
        """A change on the remote has not been applied yet, or a push or a move has not been completed."""
        pending = (self.merging, self.pushing, self.moving, self.just_removed, self.carried)
        return any(pending) or self.agreed != self.remote_tip

    @property
    def expected_tip(self) -> str | None:
        """The head that a push must find on the remote, or None if the branch should not exist there."""
        return None if self.is_deleted else self.remote_tip

    @property
    def fallback_tip(self) -> str:
        """The commit that stands in for the local branch if the agent has deleted or renamed it."""
        return self.agreed or self.base_tip

    def pushed(self, head: str) -> "BranchRecord":
        """Returns the record after a successful push of `head`."""
        settled = self.replace(pushing=None, asked_on_branch=None, base_at_last_sight=None)
        return settled.replace(remote_tip=head, agreed=head, is_deleted=False)

    def with_notice(self, notice: str) -> "BranchRecord":
        return self.replace(notices=(*self.notices, notice)[-_MAX_NOTICES:]) if notice else self


class RecordFile:
    def __init__(self, layout: Layout) -> None:
        self.path = layout.state / "branch.json"
        self._record: BranchRecord | None = None

    @property
    def record(self) -> BranchRecord:
        try:
            self._record = self._record or BranchRecord.model_validate_json(self.path.read_bytes())
        except ValidationError:
            raise FailureError(
                f"{self.path} is damaged, or from a later version of the runner. Use that version, or delete "
                "the file: it is then worked out again from the clone."
            ) from None
        return self._record

    def write(self, record: BranchRecord) -> None:
        if record != self._record:
            write_atomically(self.path, record.model_dump_json().encode())
            self._record = record

    def update(self, notice: str = "", **changes: object) -> None:
        self.write(self.record.replace(**changes).with_notice(notice))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        self._record = None
