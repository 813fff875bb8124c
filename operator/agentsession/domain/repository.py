"""A repository's address, however a person wrote it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

_SSH = re.compile(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|[^@/:]+@([^:/]+):/?)(.*)", re.IGNORECASE)
_URL = re.compile(r"(?:([a-z][-+.a-z0-9]*)://([^/?#]*))?([^?#]*)", re.IGNORECASE)
_DEFAULT_PORTS = {"https": ":443", "http": ":80"}


@dataclass(frozen=True)
class Repository:
    origin: str
    """Scheme, host and port, in lower case: `https://github.com`."""
    path: str
    """The path as written, without outer slashes. A final `.git` stays, because some servers need it."""

    @classmethod
    @lru_cache(4096)
    def parse(cls, url: str) -> Self:
        """Never raises. An SSH address is taken to mean the same repository over HTTPS."""
        url = url.strip()
        if ssh := _SSH.fullmatch(url):
            url = f"https://{ssh[1] or ssh[2]}/{ssh[3]}"
        # Not `urlsplit`, which raises on a mistyped host. Whoever connects reports that, with the cause.
        scheme, authority, path = _URL.findall(url)[0]
        host = authority.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(scheme.lower(), ""))
        return cls(f"{scheme.lower()}://{host}", path.strip("/"))

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.path}"

    @property
    def full_name(self) -> str:
        """`owner/name`, as a forge calls it."""
        return "/".join(self.path.removesuffix(".git").split("/")[-2:])

    @property
    def identity(self) -> str:
        """Equal for every spelling of one repository."""
        return self.url.lower().removesuffix(".git")

    @property
    def gate_path(self) -> str:
        """Where the gate serves it: `/github.com/acme/shop`."""
        return f"/{self.url.partition('://')[2].removesuffix('.git')}"
