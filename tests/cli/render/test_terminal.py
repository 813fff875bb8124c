"""Colour, and the escaping of control characters."""

import os
import pty

import pytest

from tests.cli.samples import asking

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b1m\rover\u202eride"


def test_only_a_terminal_gets_colour(api, launch):
    api.add(asking())
    ours, theirs = pty.openpty()
    piped, shown = launch("ls"), launch("ls", stdout=theirs)
    shown.wait()
    assert b"\x1b[33mneeds_input" in os.read(ours, 4096)
    assert "\x1b" not in piped.communicate()[0]
    for end in (ours, theirs):
        os.close(end)


@pytest.mark.parametrize(
    "arguments", ["show task", "ls -o wide", "ls -o yaml", "wait task", "answer task deny"]
)
def test_an_agents_text_cannot_control_the_terminal(api, agent, arguments):
    api.add(asking(title=HOSTILE, result={"summary": HOSTILE}, spec={"prompt": HOSTILE}))
    out = agent(*arguments.split()).out
    assert "title" in out
    assert not {*"\x1b\x07\x9b\r"} & {*out}
