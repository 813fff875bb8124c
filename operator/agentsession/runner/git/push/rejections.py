"""Whose matter a refused push is.

The agent can mend its commits: a file that is too large, a message, a rewritten history. It can't mend
access, a rule about the branch or the server's health, so those pushes are tried again without it.
"""

import re

_NOT_CAUSED_BY_COMMITS = re.compile(
    "|".join(
        (
            # Somebody else pushed at the same time.
            r"stale info|fetch first|cannot lock ref|failed to update ref|incorrect old value",
            # The account.
            r"permission denied (?:for|to) |not (?:allowed|authorized) to (?:push|create)|refusing to allow",
            r"need the git \S+ permission",
            # A rule that no commit of this session's can meet.
            r"update this protected ref|creations being restricted|only be modified through pull requests",
            r"made through a pull request|locked branch|(?:verified|valid) signature|unverified commit",
            # The repository and its server.
            r"is archived|was archived|is read-only|quota exceeded|no space left|unpacker error",
            r"internal (?:server )?error|default branch, which no session|the repository is empty",
        )
    ),
    re.IGNORECASE,
)


def agent_can_fix(message: str) -> bool:
    """An unknown refusal is: most come from a hook that looks at the commits."""
    return not _NOT_CAUSED_BY_COMMITS.search(message)
