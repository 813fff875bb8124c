"""What the runner remembers about the branch. It is kept outside the clone, out of git's reach."""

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
    """The branch's latest head on the remote. It stays when the branch is deleted."""
    agreed: str | None = None
    """The latest of the remote's heads that the local branch has taken in."""
    base_at_last_sight: str | None = None
    """The base's head when `remote_tip` was last seen on the remote. That dates it against a merge."""
    is_deleted: bool = False
    may_recreate: bool = False
    """The deleted branch was merged, or the agent knows that it is deleted."""
    theirs: tuple[str, ...] = ()
    """Commits that others pushed to the branch."""
    removed: tuple[str, ...] = ()
    """Commits that others took off the branch."""
    replaced: tuple[str, ...] = ()
    """Commits that the base stands in for: it has them squashed or rebased, or they were taken off it."""
    off_base: tuple[str, ...] = ()
    """Those of them that were taken off it."""
    just_removed: tuple[str, ...] = ()
    """Taken off either since the last reconciliation. The agent may have copied these without knowing."""
    merged_head: str = ""
    """The head of the latest merged pull request that the operator has told of."""
    merging: str | None = None
    """The head of a merged pull request, until the local branch has left it behind."""
    asked_on_branch: str | None = None
    asked_on_base: str | None = None
    """The head of the branch, or of the base, on which the agent was asked to redo its changes."""
    carried: dict[str, str] = Field(default_factory=dict)
    """Heads that the runner rewrote, each with its result, until that result is on the remote."""
    pushing: str | None = None
    """Set before a push, whose answer may never come."""
    moving: Move | None = None
    """Set before a move, which a crash may leave half done."""
    notices: tuple[str, ...] = ()
    """What the agent has yet to be told."""

    @property
    def has_unfinished_steps(self) -> bool:
        """Something that was seen or begun has yet to be dealt with."""
        pending = (self.merging, self.pushing, self.moving, self.just_removed, self.carried)
        return any(pending) or self.agreed != self.remote_tip

    @property
    def expected_tip(self) -> str | None:
        """What a push must find on the remote: the branch's head, or None if there is no such branch."""
        return None if self.is_deleted else self.remote_tip

    @property
    def fallback_tip(self) -> str:
        """The commit that stands in for the local branch if the agent has deleted or renamed it."""
        return self.agreed or self.base_tip

    def pushed(self, head: str) -> "BranchRecord":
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
