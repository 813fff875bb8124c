"""Tests of `ls` and `show`."""

import json

import pytest
import yaml

from tests.cli.samples import ago, asking, session


@pytest.fixture
def fleet(api):
    api.add(
        session("a-working"),
        session("b-done", "done/turn_complete"),
        session("c-review", "idle/turn_ended", "open/review_pending", usage={"costUSD": "0.8412"}),
        asking("d-asks", labels={"team": "payments"}, spec={"project": "docs"}),
        session("e-crashed", "terminated/agent_process_exited"),
    )


def test_ls_puts_those_that_need_a_person_first_and_leaves_out_the_ended(fleet, agent):
    assert agent("ls").rows == [
        ["NAME", "PROJECT", "STATUS", "REASON", "NEEDS", "PR", "COST", "AGE"],
        ["d-asks", "docs", "needs_input", "permission_requested", "you", "-", "-", "3m"],
        ["e-crashed", "shop", "killed", "agent_process_exited", "you", "-", "-", "3m"],
        ["c-review", "shop", "review_pending", "turn_ended", "-", "#57", "$0.84", "3m"],
        ["a-working", "shop", "working", "task_in_progress", "-", "-", "-", "3m"],
    ]
    assert agent("ls", "--all").rows[-1][:3] == ["b-done", "shop", "done"]


def test_ls_takes_kubectls_selectors_and_formats(fleet, agent):
    assert agent("ls", "-l", "team=payments", "-o", "name").out == "agentsession.agentsession.dev/d-asks\n"
    assert [row[:2] for row in agent("ls", "-A", "-p", "Docs", "--no-headers").rows] == [["demo", "d-asks"]]
    assert "Asks to: Run `npm publish`" in agent("ls", "-o", "wide").out
    listed = json.loads(agent("ls", "-o", "json").out)
    assert len(listed["items"]) == 4
    assert yaml.safe_load(agent("ls", "-o", "yaml").out) == listed


def test_ls_reads_every_page(api, agent):
    one = session()
    api.add(*(one | {"metadata": one["metadata"] | {"name": f"s{n}"}} for n in range(1100)))
    assert len(agent("ls", "--no-headers").rows) == 1100


def test_an_empty_list_is_reported_on_standard_error(api, agent):
    assert agent("ls") == (0, "", "No sessions in namespace demo.\n")
    api.add(session("s", "done/turn_complete"))
    assert "--all" in agent("ls").err


def test_watching_prints_each_change_once_even_after_the_watch_expired(api, launch):
    api.add(session("one"), session("two"))
    lines = (line.split()[0:3:2] for line in launch("ls", "--watch", "--no-headers").stdout)
    assert [next(lines), next(lines)] == [["one", "working"], ["two", "working"]]
    api.until(lambda: api.watches)
    api.change("one", {"status": {"usage": {"turns": 2}}})
    api.add(session("one", "done/turn_complete"))
    assert next(lines) == ["one", "done"]
    with api.lock:
        api.expire_watches()
        api.remove("two")
    assert next(lines) == ["two", "deleted"]


def test_show_prints_the_status_the_history_and_the_next_step(api, agent):
    checks = [{"name": "lint", "state": "failed"}]
    api.add(asking(pr="open/ci_failing", checks=checks, spec={"messages": [{"id": "m", "text": "Hurry."}]}))
    for name, minutes, uid in [("Second", 1, "uid-task"), ("First", 5, "uid-task"), ("Foreign", 1, "other")]:
        metadata = {"namespace": "demo", "name": name}
        api.put(
            "events",
            {"metadata": metadata, "reason": name, "eventTime": ago(minutes), "regarding": {"uid": uid}},
        )
    out = agent("show", "ags/Task").out
    assert out.startswith("task  needs_input (permission_requested) for 3m\n  Asks to: Run `npm publish`\n")
    assert "lint   failed" in out
    assert "Not read yet:\n  Hurry." in out
    assert out.index("First") < out.index("Second")
    assert "Foreign" not in out
    assert "kubectl agent answer task allow -n demo\n" in out


def test_show_names_the_model_that_answered(api, agent):
    api.add(session(usage={"model": "claude-opus-4-5"}))
    assert ["Model", "claude-opus-4-5"] in [
        line.replace(":", "").split() for line in agent("show", "task").out.splitlines()
    ]


def test_show_draws_missing_shared_and_circular_dependencies(api, agent):
    waiting = "not_started/awaiting_dependency"
    api.add(
        session(
            "ui",
            waiting,
            spec={"dependsOn": ["api", "schema", "gone", "typo"]},
            dependencies=[{"name": "gone"}],
        ),
        session("api", waiting, spec={"dependsOn": ["schema", "ui"]}),
        session("schema", "done/turn_complete"),
    )
    drawn = """Depends on:
  ├─ api  spawning
  │  ├─ schema  done
  │  └─ ui  cycle
  ├─ schema  see above
  ├─ gone  deleted, met
  └─ typo  missing
"""
    assert drawn in agent("show", "ui").out
