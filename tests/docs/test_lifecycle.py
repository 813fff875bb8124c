"""docs/lifecycle.md explains every word that a status can show, and every deadline."""

import re

import pytest

from agentsession.domain import states
from agentsession.domain.resources.project import Timing
from dev.layout import ROOT

PAGE = (ROOT / "docs" / "lifecycle.md").read_text()


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_each_reason_has_a_row_that_says_what_to_do_and_no_row_is_stale():
    explained = re.findall(r"^\| `(\w+)` \| [^|]+ \| [^|]+ \|$", section("Reasons"), re.MULTILINE)
    assert set(explained) == set(states.Reason)


@pytest.mark.parametrize(
    "words",
    [
        states.SessionState,
        states.PrState,
        states.PrReason,
        states.RuntimeState,
        states.RuntimeReason,
        states.ActivityState,
        states.WorkspaceState,
    ],
)
def test_each_state_of_an_axis_is_listed(words):
    assert [word for word in words if f"`{word}`" not in section("The axes")] == []


def test_each_timing_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| `(\w+)` \|", section("Timing"), re.MULTILINE))
    assert listed.keys() == {field.alias for field in Timing.model_fields.values()}
    assert Timing.model_validate(listed) == Timing()
