"""Git's pkt-line format, as far as the gate needs it: the commands that open a push, and the response.

The parser is strict. It refuses anything that the remote might read differently.
"""

import re
from asyncio import IncompleteReadError
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agentsession.gate.refusal import GateRefusalError

FLUSH = b"0000"
MAX_PACKET = 65520
MAX_COMMANDS_BYTES = 1024 * 1024

ReadExactly = Callable[[int], Awaitable[bytes]]

_LENGTH = re.compile(rb"[0-9a-f]{4}")
_ID = rb"(?:[0-9a-f]{40}|[0-9a-f]{64})"
_SHALLOW = re.compile(rb"shallow %b\n?" % _ID)
_COMMAND = re.compile(rb"(%b) (%b) ([^\0- \x7f]{1,1000})(?:\0([ -~]*))?\n?" % (_ID, _ID))


@dataclass(frozen=True)
class RefUpdate:
    ref: bytes
    old: bytes
    new: bytes

    @property
    def deletes(self) -> bool:
        return not self.new.strip(b"0")


@dataclass(frozen=True)
class PushRequest:
    updates: tuple[RefUpdate, ...]
    capabilities: frozenset[bytes]
    raw: bytes
    """Every byte that was read. The pack follows in the stream."""

    def refusal(self, message: str) -> bytes:
        """Returns a response that git shows as `[remote rejected]`, with the message."""
        lines = [b"unpack ok\n", *(b"ng %b %b\n" % (update.ref, message.encode()) for update in self.updates)]
        packets = [*map(packet, lines), FLUSH]
        if b"side-band-64k" in self.capabilities:
            packets = [*(packet(b"\1" + inner) for inner in packets), FLUSH]
        return b"".join(packets)


def packet(payload: bytes) -> bytes:
    return b"%04x%b" % (len(payload) + 4, payload)


def fatal(message: str) -> bytes:
    """Returns a response to a push that git shows as a connection error, not as a rejection."""
    return packet(b"\3%b\n" % message.encode())


async def read_packet(read: ReadExactly) -> bytes | None:
    """Returns the next packet's payload, or None for a flush packet."""
    try:
        length = await read(4)
        if length == FLUSH:
            return None
        if not _LENGTH.fullmatch(length) or not 4 < int(length, 16) <= MAX_PACKET:
            raise GateRefusalError("This is not git's smart HTTP protocol: a packet has a bad length.", 400)
        return await read(int(length, 16) - 4)
    except IncompleteReadError:
        raise GateRefusalError("This is not git's smart HTTP protocol: a packet ends early.", 400) from None


async def read_push(read: ReadExactly) -> PushRequest:
    raw = bytearray()
    updates: list[RefUpdate] = []
    capabilities = b""
    while (line := await read_packet(read)) is not None:
        raw += packet(line)
        if len(raw) > MAX_COMMANDS_BYTES:
            raise GateRefusalError("This push names too many refs. Push only the session's branch.", 413)
        if _SHALLOW.fullmatch(line):
            continue
        command = _COMMAND.fullmatch(line)
        if not command or (updates and command[4] is not None):
            raise GateRefusalError(
                "This push has a command that the gate does not pass. Use plain `git push`."
            )
        capabilities = command[4] or capabilities
        updates.append(RefUpdate(ref=command[3], old=command[1], new=command[2]))
    return PushRequest(tuple(updates), frozenset(capabilities.split()), bytes(raw + FLUSH))
