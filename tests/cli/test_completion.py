"""Shell completion, in this process and through the real kubectl."""

import pytest

from agentsession.cli import completion
from tests.cli.samples import project, session


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["res"], ["resume", "restore", ":4"]),
        (["run", "--pro"], ["--project", ":4"]),
        (["run", "--project", ""], ["shop", ":4"]),
        (["run", "-f", ""], [":0"]),
        (["ls", "-o", "w"], ["wide", ":4"]),
        (["answer", "-n", "demo", "task", ""], ["allow", "deny", ":4"]),
        (["kill", "other", ""], ["task", ":4"]),
        (["send", "task", ""], [":4"]),
    ],
)
def test_completion_offers_what_may_follow_the_typed_words(api, agent, capsys, typed, offered):
    api.add(session())
    api.put("agentprojects", project())
    completion.complete(typed)
    assert [line.partition("\t")[0] for line in capsys.readouterr().out.splitlines()] == offered


def test_kubectl_completes_through_the_plugin(api, launch):
    api.add(session("fix-rounding"), session("other"))
    out, _ = launch("__complete", "agent", "show", "fi", program="kubectl").communicate()
    assert out.split() == ["fix-rounding", ":4"]


def test_completion_offers_nothing_in_an_empty_namespace(api, launch):
    out, err = launch("__complete", "agent", "show", "", program="kubectl").communicate()
    assert (out.split(), "Traceback" in err) == ([":4"], False)
