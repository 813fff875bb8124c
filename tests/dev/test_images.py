import re
from fnmatch import fnmatch

import pytest

from dev.images import AGENT_TYPES, INPUTS, chosen_agents, local_image
from dev.layout import ROOT
from dev.process import DevError


@pytest.mark.parametrize(
    ("path", "changed"),
    [
        ("operator/agentsession/cli/board/static/index.html", {"operator", "agent"}),
        ("requirements/operator.txt", {"operator"}),
        ("images/agents/codex/package-lock.json", {"agent"}),
        ("Dockerfile", {"operator", "agent", "services"}),
        ("operator/agentsession/__pycache__/ports.pyc", set()),
        ("README.md", set()),
    ],
)
def test_a_tag_changes_with_the_inputs_of_its_image_only(tmp_path, path, changed):
    before = {local_image(target, root=tmp_path) for target in INPUTS}
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text("new")
    after = {local_image(target, root=tmp_path) for target in INPUTS}
    assert {image.target for image in after - before} == changed


def test_all_that_the_dockerfile_copies_counts_as_an_input():
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    patterns = {pattern for inputs in INPUTS.values() for pattern in inputs}
    for source in " ".join(copies).split():
        assert any(fnmatch(source, pattern) or pattern.startswith(f"{source}/") for pattern in patterns), (
            source
        )


def test_the_dockerfile_builds_every_agent_by_default():
    assert f'ARG AGENTS="{" ".join(AGENT_TYPES)}"' in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("value", "expected"),
    [("", ["claude-code"]), ("Gemini, codex", ["codex", "gemini"]), ("all", AGENT_TYPES)],
)
def test_the_list_of_agents_ignores_case_and_separators(monkeypatch, value, expected):
    monkeypatch.setenv("AGENTS", value)
    assert list(chosen_agents(["claude-code"])) == expected


def test_an_unknown_agent_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv("AGENTS", "claude")
    with pytest.raises(DevError, match=r"names claude\. Choose from claude-code, "):
        chosen_agents([])
