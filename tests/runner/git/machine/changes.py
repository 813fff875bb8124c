"""Tracks what should happen to each change. A change is a unique line, in its own file or a shared one."""

from dataclasses import dataclass, field
from itertools import count

# Resolves a conflict as a careful person would: it keeps each line that neither side has removed.
CAREFUL_MERGE = r"""sort -u %A %B | grep -vxF "$(grep -vxFf %A %O; grep -vxFf %B %O)" >%A.new; mv %A.new %A"""


@dataclass
class Changes:
    wanted: set = field(default_factory=set)
    """These must never be lost."""
    forbidden: set = field(default_factory=set)
    """A person removed these, so they must never return."""
    undone: set = field(default_factory=set)
    """The agent removed these changes of its own, so the remote must lose them too."""
    theirs: set = field(default_factory=set)
    """People made these."""
    numbers: count = field(default_factory=count)

    def new(self, *, by_person, in_shared_file):
        """Returns a new change, and the command that writes and stages it."""
        line = f"change-{next(self.numbers)}"
        self.wanted.add(line)
        if by_person:
            self.theirs.add(line)
        file = "shared" if in_shared_file else line
        return line, f"echo {line} >>{file}; git add {file}"

    def stop_checking(self, lines):
        """Allows either outcome: two people disagree on these changes, or nobody knows who removed them."""
        for group in (self.wanted, self.forbidden, self.undone):
            group -= lines

    def forbid(self, lines):
        self.stop_checking(lines)
        self.forbidden |= lines

    def undo(self, lines):
        self.undone |= (lines & self.wanted) - self.theirs
        self.wanted -= self.undone


def listing(*revisions):
    """Returns the command that prints the changes in those commits, or in the files if none is given."""
    return f"{{ git grep -h --no-color '^change-' {' '.join(revisions)} -- 2>/dev/null || true; }}"
