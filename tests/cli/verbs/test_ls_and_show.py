"""`ls` and `show`."""

import json

import pytest
import yaml

from tests.cli.samples import ago, asking, session

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b1m\rover\u202eride"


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


def test_ls_follows_kubectls_habits(fleet, agent):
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


def test_an_empty_list_says_so_beside_the_output(api, agent):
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


def test_show_says_where_it_stands_how_it_got_there_and_what_to_do(api, agent):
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


def test_show_draws_the_chain_with_what_is_missing_shared_or_circular(api, agent):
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


@pytest.mark.parametrize(
    "arguments", ["show task", "ls -o wide", "ls -o yaml", "wait task", "answer task deny"]
)
def test_an_agents_text_cannot_drive_the_terminal(api, agent, arguments):
    api.add(asking(title=HOSTILE, result={"summary": HOSTILE}, spec={"prompt": HOSTILE}))
    out = agent(*arguments.split()).out
    assert "title" in out
    assert not {*"\x1b\x07\x9b\r"} & {*out}


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_list_that_is_printed_item_by_item_is_one_document(api, agent, count):
    for number in range(count):
        api.add(session(f"s{number}", spec={"prompt": "null\n\n  two\n\n"}))
    listed = json.loads(out := agent("ls", "-o", "json").out)
    assert out == json.dumps(listed, indent=4) + "\n"
    assert listed == yaml.safe_load(agent("ls", "-o", "yaml").out)
    assert listed == {"apiVersion": "v1", "kind": "List", "items": api.all()}
