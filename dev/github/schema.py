"""Validates queries against GitHub's published schema and limits, and computes their cost in points."""

import json
import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import graphql
from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    GraphQLSchema,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
)

from dev.layout import LOCAL, TOOLS
from dev.process import locked, run

_HERE = Path(__file__).parent
_MOST_NODES = 500_000


@cache
def schema() -> GraphQLSchema:
    """Returns the schema, and installs its npm package on first use."""
    lock, modules = _HERE / "package-lock.json", _HERE / "node_modules"
    with locked(LOCAL / "github-schema.lock", quietly=True):
        installed = modules / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            path = {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
            run("npm", "ci", "--ignore-scripts", "--no-audit", cwd=_HERE, env=os.environ | path)
    published = json.loads((modules / "@octokit/graphql-schema/schema.json").read_bytes())
    # The schema breaks a newer GraphQL rule about deprecation, so it isn't checked. Queries still are.
    return graphql.build_client_schema(published.get("data", published), assume_valid=True)


@lru_cache(maxsize=500)
def validate_query(query: str) -> tuple[DocumentNode, int]:
    """Returns the parsed query and its cost in points. Raises GraphQLError if GitHub would reject it."""
    document = graphql.parse(query)
    if errors := graphql.validate(schema(), document):
        raise errors[0]
    fragments = {d.name.value: d for d in document.definitions if isinstance(d, FragmentDefinitionNode)}
    [operation] = (d for d in document.definitions if isinstance(d, OperationDefinitionNode))

    def connections(selections: SelectionSetNode, parent: Any, times: int) -> Iterator[tuple[int, int]]:
        """Yields, for each connection, the requests that it takes and the most nodes it can return."""
        for node in selections.selections:
            if isinstance(node, FragmentSpreadNode | InlineFragmentNode):
                part = fragments[node.name.value] if isinstance(node, FragmentSpreadNode) else node
                on = schema().type_map[part.type_condition.name.value] if part.type_condition else parent
                yield from connections(part.selection_set, on, times)
            elif isinstance(node, FieldNode) and node.selection_set:
                kind = graphql.get_named_type(parent.fields[node.name.value].type)
                size = _page_size(node) if kind.name.endswith("Connection") else None
                if size:
                    yield times, times * size
                yield from connections(node.selection_set, kind, times * (size or 1))

    counted = list(connections(operation.selection_set, schema().get_root_type(operation.operation), 1))
    if sum(nodes for _, nodes in counted) > _MOST_NODES:
        raise GraphQLError(f"This query may return more than {_MOST_NODES} nodes.")
    return document, max(1, (sum(requests for requests, _ in counted) + 50) // 100)


def _page_size(field: FieldNode) -> int:
    given = {each.name.value: graphql.value_from_ast_untyped(each.value) for each in field.arguments or ()}
    size = given.get("first") or given.get("last")
    if not isinstance(size, int) or not 1 <= size <= 100:
        raise GraphQLError(f"`{field.name.value}` needs a literal `first` or `last` from 1 to 100.")
    return size
