"""A repository's address, however a person wrote it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from urllib.parse import urlsplit

_SSH = re.compile(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|[^@/:]+@([^:/]+):/?)(.*)", re.IGNORECASE)
_DEFAULT_PORTS = {"https": ":443", "http": ":80"}


@dataclass(frozen=True)
class Repository:
    origin: str
    """Scheme, host and port, in lower case: `https://github.com`."""
    path: str
    """As written, without outer slashes: some servers need the `.git`."""

    @classmethod
    @lru_cache(4096)
    def parse(cls, url: str) -> Self:
        """An SSH address stands for the same repository over HTTPS."""
        url = url.strip()
        if ssh := _SSH.fullmatch(url):
            url = f"https://{ssh[1] or ssh[2]}/{ssh[3]}"
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
        return cls(f"{parts.scheme}://{host}", parts.path.strip("/"))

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
