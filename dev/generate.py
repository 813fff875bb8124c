"""Derives the chart's CRD templates from crds/, and the plain install from the chart."""

from pathlib import Path

import yaml

from dev.kubectl import restricted_namespace
from dev.layout import OPERATOR, ROOT, TOOLS
from dev.process import run

CHART = ROOT / "Chart"
CHART_CRDS = CHART / "templates" / "crds"
INSTALL = ROOT / "manifests" / "install.yaml"
NOTICE = "# Written by `make generate`. Do not edit.\n"


def chart_crds() -> dict[Path, str]:
    """Returns the CRDs as templates, because Helm never upgrades what is in a chart's crds/ folder."""
    return {CHART_CRDS / path.name: _template(path) for path in sorted(ROOT.glob("crds/*.yaml"))}


def plain_install() -> str:
    rendered = run(TOOLS / "helm", "template", OPERATOR, CHART, f"--namespace={OPERATOR}")
    return f"{NOTICE}{yaml.safe_dump(restricted_namespace(OPERATOR))}{rendered}"


def write() -> None:
    CHART_CRDS.mkdir(exist_ok=True)
    templates = chart_crds()
    for stale in set(CHART_CRDS.iterdir()) - set(templates):
        stale.unlink()
    for path, text in templates.items():
        path.write_text(text)
    INSTALL.parent.mkdir(exist_ok=True)
    INSTALL.write_text(plain_install())


def _template(source: Path) -> str:
    crd = yaml.safe_load(source.read_text())
    # Deleting a CRD deletes every object of its kind, so `helm uninstall` must keep it.
    crd["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
    text = yaml.safe_dump(crd, sort_keys=False, width=110).replace("{{", '{{ "{{" }}')
    return "{{- if .Values.crds.install }}\n" + NOTICE + text + "{{- end }}\n"
