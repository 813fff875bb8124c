"""The inspection and `diff` give the right answer on an earlier release's volume.

They may meet one before any runner of this version has started on it.
"""

import json

import pytest

from agentsession.runner.__main__ import main
from agentsession.runner.layout import Layout
from tests.formats.volumes import each_volume, unpack
from tests.gate.forge import BRANCH, sh


@pytest.fixture
def layout(archive, tmp_path):
    volume = tmp_path / "volume"
    unpack(archive, volume)
    return Layout(volume=volume, tools=tmp_path, scratch=tmp_path, termination_log=tmp_path / "proof")


def run(subcommand, layout):
    """Also checks that it writes nothing, since its pod mounts the volume read-only."""
    checksums = "find . -type f -exec cksum {} + | sort"
    before = sh(checksums, layout.volume)
    assert main([subcommand], layout) == 0
    assert sh(checksums, layout.volume) == before


def unsaved(layout):
    run("inspect", layout)
    return json.loads(layout.termination_log.read_text())["unsaved"]


def diff(layout, capfd):
    """The lines that it adds or removes, for each file."""
    capfd.readouterr()
    run("diff", layout)
    patches = [patch.splitlines() for patch in capfd.readouterr().out.split("diff --git a/")[1:]]
    return {
        header.split()[0]: [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]
        for header, *lines in patches
    }


@each_volume("pushed")
def test_pushed_work_is_saved_and_in_the_diff(layout, capfd):
    assert unsaved(layout) == []
    assert diff(layout, capfd) == {"pushed.txt": ["+pushed"]}


@each_volume("cut-off")
def test_all_work_of_a_turn_that_was_cut_off_is_unsaved_and_in_the_diff(layout, capfd):
    assert unsaved(layout) == [
        "changed files (1): README.md",
        "untracked files (1): untracked.txt",
        f"commits never pushed (1): on {BRANCH}",
    ]
    assert diff(layout, capfd) == {
        "README.md": ["+changed"],
        "pushed.txt": ["+pushed"],
        "unpushed.txt": ["+unpushed"],
        "untracked.txt": ["+untracked"],
    }


@each_volume("merged")
def test_squash_merged_work_is_saved_and_no_longer_in_the_diff(layout, capfd):
    assert unsaved(layout) == []
    assert diff(layout, capfd) == {}


@each_volume("*")
def test_a_bundle_is_the_remote_that_its_clone_last_saw(archive, tmp_path):
    unpack(archive, tmp_path / "volume", remote=tmp_path / "remote")
    seen = sh(f"git rev-parse origin/main origin/{BRANCH}", tmp_path / "volume/repo")
    assert sh(f"git rev-parse main {BRANCH}", tmp_path / "remote") == seen
