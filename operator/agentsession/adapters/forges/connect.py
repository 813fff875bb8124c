"""Creates the adapter for a project's type of forge."""

import re
from collections.abc import Callable, Mapping

import aiohttp

from agentsession.adapters.forges.gitea.forge import Gitea
from agentsession.adapters.forges.github.forge import GitHub
from agentsession.domain.resources.project import ForgeType, ProjectSpec
from agentsession.ports import Forge, ForgeError

_FORGES: dict[ForgeType, Callable[[ProjectSpec, Mapping[str, str], aiohttp.ClientSession], Forge]] = {
    ForgeType.GITHUB: GitHub,
    ForgeType.GITEA: Gitea,
}


def connect(spec: ProjectSpec, secret: Mapping[str, str], http: aiohttp.ClientSession) -> Forge:
    """Returns a new adapter, without making a request.

    The adapter caches what it reads, so keep it until the project's spec or Secret changes.
    """
    if spec.forge_type not in _FORGES:
        raise ForgeError(f"The project has no forge: set forge.type to {' or '.join(_FORGES)}.")
    if not re.fullmatch(r"(?!\.\.?/)[\w.-]+/(?!\.\.?$)[\w.-]+", spec.repository.address.full_name):
        raise ForgeError("repository.url names no repository: write it as https://HOST/OWNER/NAME.")
    try:
        return _FORGES[spec.forge_type](spec, secret, http)
    except ValueError:
        raise ForgeError("repository.url or forge.url has an invalid host or port: correct it.") from None
