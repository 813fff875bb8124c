"""Constraints that the API server enforces, for the fields of both resources."""

import re
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from agentsession.domain.base import Json


def rules(*checks: tuple[str, str]) -> Json:
    """Returns the schema extension for CEL rules, given as pairs of a rule and its error message."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def keyed_by(key: str) -> Json:
    """Returns the schema extension that makes a list's items unique by `key`, and merges them by it."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]

# Matches the names that `git check-ref-format --branch` refuses, and those that look like a full ref.
_NOT_A_BRANCH = r"^[-./]|\\.\\.|//|/\\.|\\.lock(/|$)|[./]$|@[{]|^@$|^refs/|^HEAD$"
BranchName = Annotated[
    str,
    Field(
        max_length=200,
        pattern=r"^[^\x00-\x20\x7f~^:?*\[\\]+$",
        json_schema_extra=rules((f"!self.matches('{_NOT_A_BRANCH}')", "must be a valid git branch name")),
    ),
]

Quantity = Annotated[str, Field(max_length=20, pattern=r"^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])$")]

FreeForm = Annotated[
    dict[str, Any], WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
]


def in_bytes(quantity: str) -> int:
    """Converts a Kubernetes quantity, such as `10Gi`, to bytes.

    It also accepts the suffix `m` (thousandths), because the API server stores a size in that form if it is
    not a whole number of bytes, as with 1.1Gi.
    """
    number, prefix, binary = re.findall(r"^([0-9.]*)([mkKMGTP]?)(i?)", quantity)[0]
    power = -1 if prefix == "m" else " KMGTP".index(prefix.upper() or " ")
    return int(float(number or 0) * (1024 if binary else 1000) ** power)
