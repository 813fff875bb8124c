"""The command line as a whole: help, and the errors for bad input."""

import pytest

from agentsession.cli.verbs import VERBS
from tests.cli.samples import project, session


@pytest.mark.parametrize(
    ("arguments", "code", "expected"),
    [
        ("lss", 2, "Did you mean `ls`?"),
        ("ls --nope", 2, "kubectl agent ls --help"),
        ("ls -- more", 2, "unrecognized"),
        ("show", 2, "SESSION"),
        ("show absent", 1, "no session absent in namespace demo"),
        ("show ../../secrets/git", 2, "is not a session"),
        ("show a?watch=1", 2, "is not a name"),
        ("kill", 1, "Name one or more sessions"),
        ("kill -A", 1, "Name one or more sessions"),
        ("kill task -A", 1, "instead of -A"),
        ("kill -l team=none", 1, "matches team=none"),
        ("wait task --timeout soon", 2, "90s"),
        ("send task", 1, "no message"),
        ("send task -f absent.md", 1, "absent.md"),
        ("answer task allow", 1, "is not asking for permission"),
        ("restore task", 1, "has not ended"),
        ("run", 1, "no task"),
        ("run x --label team", 1, "KEY=VALUE"),
        ("run x --skip-if-active a!=b", 1, "KEY=VALUE"),
        ("run x --project shoop", 1, "It has: shop"),
        ("run x --name task", 1, "exists already"),
        ("run x --ttl week", 2, "duration"),
        ("cleanup --discard", 1, "name of one workspace"),
        ("board --port 99999", 1, "cannot listen"),
    ],
)
def test_bad_input_is_refused_in_a_line_or_two_and_changes_nothing(api, agent, arguments, code, expected):
    api.add(session())
    api.put("agentprojects", project())
    ran = agent(*arguments.split())
    assert (ran.code, ran.out, len(api.changes)) == (code, "", 2)
    assert expected in ran.err
    assert len(ran.err.splitlines()) <= 2


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(agent, verb):
    assert verb in agent().out
    assert "--namespace" in agent(verb, "--help").out.partition("options:")[2]
