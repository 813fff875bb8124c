"""Prints objects in kubectl's machine-readable formats: `-o json`, `-o yaml` and `-o name`."""

import json
from collections.abc import Iterable

import yaml

from agentsession.domain.read_model.view import Json

FORMATS = ("json", "yaml", "name")


def reference(item: Json) -> str:
    """Returns the object's name as kubectl prints it: `agentsession.agentsession.dev/fix-rounding`."""
    group = item["apiVersion"].rpartition("/")[0]
    return f"{item['kind'].lower()}{group and '.'}{group}/{item['metadata']['name']}"


def print_data(data: object, style: str) -> None:
    """Prints JSON or YAML. Both escape control characters, so they are safe for a terminal."""
    if style == "json":
        print(json.dumps(data, indent=4), flush=True)
        return
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    print(yaml.dump(data, Dumper=dumper, sort_keys=False, allow_unicode=True), end="", flush=True)


def print_object(item: Json, style: str) -> None:
    if style == "name":
        print(reference(item), flush=True)
    else:
        print_data(printed_part(item, style), style)


def print_list(items: Iterable[Json], style: str) -> None:
    """Prints a `List` one item at a time, since formatting thousands at once takes far more memory."""
    if style == "name":
        print("".join(f"{reference(item)}\n" for item in items), end="", flush=True)
        return
    envelope = {"apiVersion": "v1", "kind": "List"}
    if not (items := [printed_part(item, style) for item in items]):
        print_data(envelope | {"items": []}, style)
    elif style == "yaml":
        print_data(envelope, style)
        print("items:")
        for item in items:
            print_data([item], style)
    else:
        start, end = json.dumps(envelope | {"items": [None]}, indent=4).split("null")
        margin = start[start.rindex("\n") :]
        for number, item in enumerate(items):
            print(
                f",{margin}" if number else start,
                json.dumps(item, indent=4).replace("\n", margin),
                sep="",
                end="",
            )
        print(end, flush=True)


def printed_part(item: Json, style: str) -> Json:
    """Returns the part of an object that this format shows."""
    if style == "name":
        return {key: item[key] for key in ("apiVersion", "kind")} | {
            "metadata": {"name": item["metadata"]["name"]}
        }
    return item | {"metadata": {k: v for k, v in item["metadata"].items() if k != "managedFields"}}
