"""GraphQL as GitHub speaks it: many questions in one query, long lists in pages, and errors beside data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from yarl import URL

from agentsession.adapters.forges.api import Api, RefusedError, advice
from agentsession.adapters.forges.calls import apart, unless_refused
from agentsession.adapters.forges.people import Author
from agentsession.domain.base import Json
from agentsession.domain.text import clip

K = TypeVar("K")

ACTOR = "{ __typename login }"
_LARGEST_PAGE = 100
# GitHub charges a point for each hundred lists that a query names, rounded, and at least one.
_LISTS_FOR_A_POINT = 149
_LIKE_HTTP = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


def author_of(actor: Json | None) -> Author:
    return Author(actor["login"], is_app=actor["__typename"] == "Bot") if actor else Author("")


class Ask(NamedTuple):
    """A field of the repository, in which `$key` stands for the value."""

    selection: str
    key: int | str
    weight: int = 1
    """The lists that it names, or more if its answer is large."""
    fragment: str = ""
    """The definition of the one that it uses."""


@dataclass(frozen=True)
class Paged:
    """A list whose first page comes with its owner, which must give its `id`."""

    owner: str
    name: str
    nodes: str
    filters: str = field(default="", kw_only=True)

    def page(self, size: int = _LARGEST_PAGE, after: str = "null") -> str:
        return (
            f"{self.name}(first: {size}, after: {after}, {self.filters}) "
            f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {self.nodes} }} }}"
        )


class Graph:
    def __init__(self, api: Api, url: str) -> None:
        self._api = api
        self._url = URL(url)
        self.repository_id = ""
        """Known once any question has been answered."""

    async def run(self, query: str, **variables: object) -> Json:
        """All of the answer or none of it."""
        data, errors = await self._post(query, variables)
        if errors:
            raise self._refusal(errors[0])
        return data

    async def one(self, ask: Ask) -> Any:
        """None if there is no such thing."""
        [answer] = await self._batch([ask])
        return unless_refused(answer)

    async def many(self, asks: Mapping[K, Ask]) -> dict[K, Any]:
        """Each answer is the thing, None if there is none, or a RefusedError if any part of it failed."""
        answers: dict[K, Any] = {}
        results = await apart(_packed(asks), lambda batch: self._batch([asks[key] for key in batch]))
        for batch, result in results.items():
            each = [result] * len(batch) if isinstance(result, RefusedError) else result
            answers.update(zip(batch, each, strict=True))
        return answers

    async def whole(self, paged: Paged, owner: Json, key: str | None = None) -> list[Json]:
        """`key` is for filters that have a `$key`."""
        page = owner[paged.name]
        nodes = list(page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            keyed = {} if key is None else {"key": key}
            query = (
                f"query($id: ID!, $after: String!, {'$key: String!' if keyed else ''}) "
                f"{{ node(id: $id) {{ ... on {paged.owner} {{ {paged.page(after='$after')} }} }} }}"
            )
            data = await self.run(query, id=owner["id"], after=page["pageInfo"]["endCursor"], **keyed)
            page = data["node"][paged.name]
            nodes += page["nodes"]
        return nodes

    async def _batch(self, asks: list[Ask]) -> list[Any]:
        named = {f"a{position}": ask for position, ask in enumerate(asks)}
        owner, name = self._api.repository.split("/")
        variables = {"owner": owner, "name": name} | {alias: ask.key for alias, ask in named.items()}
        types = (
            f"${each}: {'Int' if isinstance(key, int) else 'String'}!" for each, key in variables.items()
        )
        fields = (f"{alias}: {ask.selection.replace('$key', f'${alias}')}" for alias, ask in named.items())
        repository = f"repository(owner: $owner, name: $name) {{ id {' '.join(fields)} }}"
        fragments = " ".join(dict.fromkeys(ask.fragment for ask in asks))
        data, errors = await self._post(
            f"query({', '.join(types)}) {{ {repository} }} {fragments}", variables
        )
        answers = data.get("repository")
        for error in errors:
            path, is_absent = error.get("path") or [], error.get("type") == "NOT_FOUND"
            if is_absent and path == ["repository"]:
                raise RefusedError(self._api.not_found(), 404)
            if answers is None or len(path) < 2:
                raise self._refusal(error)
            if not (is_absent and len(path) == 2):
                answers[path[1]] = self._refusal(error)
        self.repository_id = data["repository"]["id"]
        return [data["repository"][alias] for alias in named]

    async def _post(self, query: str, variables: Mapping[str, object]) -> tuple[Json, list[Json]]:
        reply = await self._api.request("POST", self._url, {"query": query, "variables": variables})
        answer = reply.body
        errors = answer.get("errors") or []
        if any(e.get("type") == "RATE_LIMITED" or "rate limit" in e["message"].lower() for e in errors):
            raise self._api.pause(reply.headers)
        return answer.get("data") or {}, errors

    def _refusal(self, error: Json) -> RefusedError:
        status = _LIKE_HTTP.get(error.get("type", ""), 422)
        names = [step for step in error.get("path") or () if isinstance(step, str)]
        subject = names[-1] if len(names) > 2 else "a request"
        words = clip(" ".join(error["message"].split()).rstrip("."), 300)
        message = f"GitHub refused {subject} for {self._api.repository}: {words}. {advice(status)}"
        return RefusedError(message.strip(), status)


def _packed(asks: Mapping[K, Ask]) -> list[tuple[K, ...]]:
    """Into queries that cost a point each."""
    batches: list[list[K]] = []
    room = 0
    for key, ask in sorted(asks.items(), key=lambda item: (-item[1].weight, item[1].fragment)):
        if ask.weight > room:
            batches.append([])
            room = _LISTS_FOR_A_POINT
        batches[-1].append(key)
        room -= ask.weight
    return [tuple(batch) for batch in batches]
