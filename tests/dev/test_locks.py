import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dev.layout import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SHARED, EXTRAS = PROJECT["project"]["dependencies"], PROJECT["project"]["optional-dependencies"]
GROUPS = PROJECT["dependency-groups"]
WANTED = {
    "build": GROUPS["build"],
    "operator": SHARED + EXTRAS["operator"],
    "runner": SHARED + EXTRAS["runner"],
    "dev": SHARED + [line for lines in (EXTRAS | GROUPS).values() for line in lines if isinstance(line, str)],
}
NPM_FOLDERS = [*sorted(ROOT.glob("images/agents/*/")), ROOT / "dev" / "github"]


def pins(name):
    return dict(
        re.findall(r"^([\w.-]+)==(\S+)", (ROOT / f"requirements/{name}.txt").read_text(), re.MULTILINE)
    )


@pytest.mark.parametrize("name", WANTED)
def test_a_python_lock_satisfies_pyproject_and_pins_the_tested_versions(name):
    locked = pins(name)
    for requirement in map(Requirement, WANTED[name]):
        version = locked.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run `make lock`"
    assert locked.items() <= pins("dev").items(), "run `make lock`"


def test_no_python_or_conda_lock_names_a_host():
    assert [path.name for path in ROOT.glob("requirements/*") if "://" in path.read_text()] == []


def test_a_conda_package_has_one_exact_version_everywhere():
    lines = {line for path in ROOT.glob("requirements/conda-*") for line in path.read_text().splitlines()}
    packages = [line.split("==") for line in lines if not line.startswith("#")]
    assert len(dict(packages)) == len(packages)


@pytest.mark.parametrize("folder", NPM_FOLDERS, ids=lambda folder: folder.name)
def test_an_npm_lock_is_current_and_names_no_host(folder):
    packages = json.loads((folder / "package-lock.json").read_text())["packages"]
    assert packages[""]["dependencies"] == json.loads((folder / "package.json").read_text())["dependencies"]
    assert [name for name, package in packages.items() if "resolved" in package] == []
