"""Constraints that the API server enforces, for the fields of both resources."""

import re
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from agentsession.domain.base import Json


def rules(*checks: tuple[str, str]) -> Json:
    """CEL rules, each with the message that the API server gives when it fails."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def keyed_by(key: str) -> Json:
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]

# The rules of `git check-ref-format --branch`, and no name that looks like a full ref.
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
    """The API server stores a size that is no whole number of bytes, such as 1.1Gi, in thousandths."""
    number, prefix, binary = re.findall(r"^([0-9.]*)([mkKMGTP]?)(i?)", quantity)[0]
    power = -1 if prefix == "m" else " KMGTP".index(prefix.upper() or " ")
    return int(float(number or 0) * (1024 if binary else 1000) ** power)
