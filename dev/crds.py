"""Generates crds/ from the pydantic models, as the structural schemas that Kubernetes demands."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from agentsession.domain.base import Json, Model
from agentsession.domain.durations import DURATION, format_duration
from agentsession.domain.names import GROUP, VERSION

FOLDER = Path(__file__).parent.parent / "crds"


def _columns(*columns: tuple[str, str], wide: tuple[tuple[str, str], ...] = ()) -> list[Json]:
    return [
        *({"name": name, "type": "string", "jsonPath": path} for name, path in columns),
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        *({"name": name, "type": "string", "jsonPath": path, "priority": 1} for name, path in wide),
    ]


SESSION_VERSION = {
    "selectableFields": [{"jsonPath": ".spec.project"}, {"jsonPath": ".status.session.state"}],
    "additionalPrinterColumns": _columns(
        ("Project", ".spec.project"),
        ("State", ".status.session.state"),
        ("Reason", ".status.session.reason"),
        ("PR", ".status.pr.state"),
        ("PR-Reason", ".status.pr.reason"),
        ("Runtime", ".status.runtime.state"),
        wide=(("URL", ".status.pr.url"), ("Message", ".status.session.message")),
    ),
}
PROJECT_VERSION = {
    "additionalPrinterColumns": _columns(
        ("Repository", ".spec.repository.url"),
        ("Agent", ".spec.agent.type"),
        ("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        ("Message", '.status.conditions[?(@.type=="Ready")].message'),
    )
}


def _structural(schema: Json, definitions: Json, *, defaults: bool) -> Json:
    """Inlines references and drops what Kubernetes refuses: null types, titles and key constraints."""
    schema = dict(schema)
    if options := schema.pop("anyOf", None):
        (option,) = (option for option in options if option.get("type") != "null")
        schema = option | schema
    if reference := schema.pop("$ref", None):
        schema = definitions[reference.rpartition("/")[2]] | schema
    result: Json = {}
    for key, value in schema.items():
        match key:
            case "properties":
                result[key] = {k: _structural(v, definitions, defaults=defaults) for k, v in value.items()}
            case "items" | "additionalProperties":
                result[key] = _structural(value, definitions, defaults=defaults)
            case "exclusiveMinimum" | "exclusiveMaximum":
                result |= {key: True, key.removeprefix("exclusive").lower(): value}
            case "description":
                result[key] = " ".join(value.split())
            case "default" if not defaults or value in (None, "", []) or isinstance(value, dict):
                pass
            case "default" if schema.get("pattern") == DURATION:  # pydantic writes these as ISO 8601.
                result[key] = format_duration(TypeAdapter(timedelta).validate_python(value))
            case "title" | "propertyNames":
                pass
            case _:
                result[key] = value
    return result


def _crd(model: type[Model], short_name: str, version: Json) -> Json:
    source = model.model_json_schema()
    definitions, parts = source.pop("$defs"), source.pop("properties")
    status = _structural(parts["status"], definitions, defaults=False) | {
        # Without this default, kstatus would report a new object as healthy before the operator has seen it.
        "default": {"observedGeneration": -1},
        # The status has one writer, and tracking an owner for each field would take a third of the object.
        "x-kubernetes-map-type": "atomic",
    }
    schema = _structural(source, definitions, defaults=False) | {
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": _structural(parts["spec"], definitions, defaults=True),
            "status": status,
        },
    }
    kind = model.__name__
    plural = f"{kind.lower()}s"
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "shortNames": [short_name]}
    served = {"name": VERSION, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": names | {"categories": ["agents"]},
            "versions": [served | version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def main() -> None:
    # Reading field docstrings is slow, so only this program turns it on. That must precede the models'
    # import.
    Model.model_config["use_attribute_docstrings"] = True
    from agentsession.domain.resources.project import AgentProject
    from agentsession.domain.resources.session import AgentSession

    FOLDER.mkdir(exist_ok=True)
    for crd in (_crd(AgentProject, "agp", PROJECT_VERSION), _crd(AgentSession, "ags", SESSION_VERSION)):
        text = yaml.dump(crd, Dumper=_Dumper, sort_keys=False, width=110)
        path = FOLDER / f"{crd['spec']['names']['plural']}.yaml"
        path.write_text(f"# Generated from the models by `make generate`.\n{text}")


if __name__ == "__main__":
    main()
