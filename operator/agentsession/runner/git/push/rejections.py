"""Decides whether the agent or a person must fix a rejected push.

The agent can fix its commits: a file that is too large, a commit message, a rewritten history. It can't fix
access rights, a branch rule or the server, so those pushes are retried without involving it.
"""

import re

_NOT_CAUSED_BY_COMMITS = re.compile(
    "|".join(
        (
            # Somebody else pushed at the same time.
            r"stale info|fetch first|cannot lock ref|failed to update ref|incorrect old value",
            # The account lacks a permission.
            r"permission denied (?:for|to) |not (?:allowed|authorized) to (?:push|create)|refusing to allow",
            r"need the git \S+ permission",
            # A rule forbids the push, whatever its commits are.
            r"update this protected ref|creations being restricted|only be modified through pull requests",
            r"made through a pull request|locked branch|(?:verified|valid) signature|unverified commit",
            # The repository or its server can't accept the push.
            r"is archived|was archived|is read-only|quota exceeded|no space left|unpacker error",
            r"internal (?:server )?error|default branch, which no session|the repository is empty",
        )
    ),
    re.IGNORECASE,
)


def agent_can_fix(message: str) -> bool:
    """An unknown rejection goes to the agent, because most come from a hook that checks the commits."""
    return not _NOT_CAUSED_BY_COMMITS.search(message)
