"""Executes GraphQL on plain data: a dict is an object, a list is a connection, and a function is called."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import graphql
from graphql import DocumentNode, GraphQLError, GraphQLResolveInfo

from dev.github.schema import schema

Json = dict[str, Any]


@dataclass
class FieldError(Exception):
    """Makes a field fail. Raise it in a resolver, or store it as the field's value."""

    kind: str
    message: str


def execute(document: DocumentNode, variables: Json, root: Json, viewer: str) -> Json:
    result = graphql.execute_sync(
        schema(), document, root, viewer, variable_values=variables, field_resolver=_resolve
    )
    errors = [_error_json(error) for error in result.errors or ()]
    return {"data": result.data} | ({"errors": errors} if errors else {})


def _error_json(error: GraphQLError) -> Json:
    if isinstance(cause := error.original_error, FieldError):
        return {"type": cause.kind, "path": error.path, "message": cause.message}
    return dict(error.formatted)


def _resolve(source: Json, info: "GraphQLResolveInfo[str]", **arguments: Any) -> Any:
    if info.field_name == "viewerDidAuthor":
        return source["author"]["login"] == info.context
    if info.field_name not in source:
        raise NotImplementedError(f"The stand-in has no {info.parent_type.name}.{info.field_name}.")
    value = source[info.field_name]
    if isinstance(value, FieldError):
        raise value
    if callable(value):
        value = value(**arguments)
    if graphql.get_named_type(info.return_type).name.endswith("Connection"):
        return _page([node for node in value if _matches(node, arguments, info.context)], arguments)
    return value


def _matches(node: Json, arguments: Json, viewer: str) -> bool:
    is_draft = node.get("state") == "PENDING" and "author" in node
    return (
        (not is_draft or node["author"]["login"] == viewer)
        and ("states" not in arguments or node["state"] in arguments["states"])
        and ("itemTypes" not in arguments or _item_type(node) in arguments["itemTypes"])
        and ("headRefName" not in arguments or node["headRefName"] == arguments["headRefName"])
    )


def _item_type(node: Json) -> str:
    return re.sub(r"\B[A-Z]", r"_\g<0>", node["__typename"]).upper()


def _page(nodes: list[Json], arguments: Json) -> Json:
    if (arguments.get("orderBy") or {}).get("direction") == "DESC":
        nodes.reverse()
    start = (
        max(len(nodes) - arguments["last"], 0) if "last" in arguments else int(arguments.get("after") or 0)
    )
    end = start + (arguments.get("first") or arguments["last"])

    def counts(kind: str) -> list[Json]:
        of_kind = (node for node in nodes if node["__typename"] == kind)
        states = Counter(node.get("state") or node["conclusion"] or "IN_PROGRESS" for node in of_kind)
        return [{"state": state, "count": count} for state, count in sorted(states.items())]

    return {
        "nodes": nodes[start:end],
        "totalCount": len(nodes),
        "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)},
        "checkRunCountsByState": lambda: counts("CheckRun"),
        "statusContextCountsByState": lambda: counts("StatusContext"),
    }
