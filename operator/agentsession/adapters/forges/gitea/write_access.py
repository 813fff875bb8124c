"""Works out whether a person can write to the repository.

Gitea answers that directly only to the repository's administrators.
"""

from urllib.parse import quote

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError
from agentsession.adapters.forges.permissions import Author
from agentsession.domain.base import Json

_WRITE_PERMISSIONS = ("write", "admin", "owner")


def author_of(item: Json) -> Author:
    """Returns the author of a comment, review, issue or event.

    Gitea gives a deleted account the id -1, and system accounts such as Actions a lower one. A deleted
    account and the author of an imported comment get an empty login.
    """
    user = item["user"]
    is_known = user and user["id"] != -1 and not item.get("original_author")
    return Author(user["login"] if is_known else "", is_app=bool(user) and user["id"] < -1)


class GiteaWriteAccess:
    def __init__(self, api: ForgeApi) -> None:
        self._api = api

    async def can_write(self, login: str) -> bool:
        api = self._api
        reported = await api.get_if_allowed(f"{api.repo}/collaborators/{quote(login)}/permission")
        if reported and reported["permission"] in _WRITE_PERMISSIONS:
            return True
        # Every writer can be assigned, but so can the members of teams that only read.
        if all(user["login"] != login for user in await api.get(f"{api.repo}/assignees")):
            return False
        teams = await self._teams()
        read_only_teams = [team for team in teams if not _can_write_code(team)]
        if not read_only_teams:
            return True
        # The reported permission ignores a team's separate permission for code, so check the teams too.
        if await self._is_in_any(login, [team for team in teams if _can_write_code(team)]):
            return True
        return not reported and not await self._is_in_any(login, read_only_teams)

    async def _teams(self) -> list[Json]:
        try:
            return list(await self._api.get(f"{self._api.repo}/teams"))
        except RequestRefusedError as error:
            if error.status == 405:  # The owner is a person, and so has no teams.
                return []
            raise

    async def _is_in_any(self, login: str, teams: list[Json]) -> bool:
        for team in teams:
            try:
                members = await self._api.get_all(f"{self._api.root}/teams/{team['id']}/members")
            except RequestRefusedError as error:
                raise RequestRefusedError(
                    f"Gitea won't say whether {login} can write to {self._api.repository}. Make the token's "
                    "account a member of the organization, and give the token the scope read:organization."
                ) from error
            if any(member["login"] == login for member in members):
                return True
        return False


def _can_write_code(team: Json) -> bool:
    return (
        team["permission"] in ("admin", "owner")
        or (team["units_map"] or {}).get("repo.code") in _WRITE_PERMISSIONS
    )
