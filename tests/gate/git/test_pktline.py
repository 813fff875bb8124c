from asyncio import IncompleteReadError
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsession.gate.git.pktline import FLUSH, MAX_COMMANDS_BYTES, RefUpdate, packet, read_push
from agentsession.gate.refusal import GateRefusalError

ZERO, ONE = b"0" * 40, b"1" * 40
COMMAND = b"%b %b refs/heads/a" % (ZERO, ONE)

ids = st.sampled_from([ZERO, ONE, b"0" * 64, b"ab" * 32])
refs = st.text("abc/._-é", min_size=1, max_size=30).map(lambda name: f"refs/{name}".encode())
commands = st.lists(st.tuples(ids, ids, refs), min_size=1, max_size=5)


def parse(stream):
    async def read(count):
        if len(data := stream.read(count)) < count:
            raise IncompleteReadError(data, count)
        return data

    try:
        read_push(read).send(None)
    except StopIteration as done:
        return done.value


def encode(commands):
    lines = [b" ".join(command) for command in commands]
    lines[0] += b"\0 report-status side-band-64k"
    return b"".join(map(packet, [b"shallow " + ONE, *lines])) + FLUSH


@given(commands, st.binary())
def test_every_command_is_found_and_the_pack_is_left_unread(commands, pack):
    stream = BytesIO(encode(commands) + pack)
    push = parse(stream)
    assert push.updates == tuple(RefUpdate(ref, old, new) for old, new, ref in commands)
    assert push.capabilities == {b"report-status", b"side-band-64k"}
    assert (push.raw, stream.read()) == (encode(commands), pack)


@given(commands, st.integers(0, 300), st.integers(0, 5), st.binary(max_size=5))
def test_damaged_input_is_refused_or_forwarded_exactly_as_it_was_parsed(commands, at, dropped, added):
    whole = encode(commands)
    stream = BytesIO(damaged := whole[:at] + added + whole[at + dropped :])
    try:
        push = parse(stream)
    except GateRefusalError:
        return
    assert push.raw + stream.read() == damaged
    assert parse(BytesIO(push.raw)) == push


@given(commands, st.data())
def test_input_that_ends_early_is_refused(commands, data):
    whole = encode(commands)
    with pytest.raises(GateRefusalError):
        parse(BytesIO(whole[: data.draw(st.integers(0, len(whole) - 1))]))


@pytest.mark.parametrize(
    "start",
    [
        b"0001",
        b"0004",
        b"+00a123456",
        b"ffff" + b"a" * 65531,
        packet(b"push-cert\0 report-status"),
        packet(COMMAND + b" refs/heads/main"),
        packet(COMMAND) + packet(COMMAND + b"\0push-options"),
    ],
    ids=lambda start: repr(start[:16]),
)
def test_what_is_not_a_plain_command_is_refused(start):
    with pytest.raises(GateRefusalError):
        parse(BytesIO(start + FLUSH))


def test_endless_commands_are_refused_at_the_limit():
    stream = BytesIO(packet(COMMAND) * (MAX_COMMANDS_BYTES // 10))
    with pytest.raises(GateRefusalError, match="too many"):
        parse(stream)
    assert stream.tell() < MAX_COMMANDS_BYTES + 1000
