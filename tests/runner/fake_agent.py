"""A small ACP agent that follows the lines of its prompt. Its argument is the protocol's version.

    $ COMMAND      run it, once in the conversation
    ask: COMMAND   the same, after asking for permission
    beg: COMMAND   the same, but a denial ends the turn, and it is asked for only once
    nag: COMMAND   the same, but it is asked for in every prompt
    say: A|B       say these chunks
    recite: FILE N say the file in HOME, in chunks of N characters
    cost: 1.5      add to the conversation's cost
    until: FILE    go on when the file exists in HOME, or end when cancelled
    deaf           never answer, not even a cancellation
    short: N       end with max_tokens, the first N times
    dangle         leave a tool call open, once
    fail: JSON     fail with this error until HOME/mended exists
    die: CODE      exit

It records each request, with its environment, in HOME/heard.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

VERSION = int(sys.argv[1])
HOME = Path(os.environ["HOME"])
cancelled, answers = threading.Event(), queue.Queue()
session = ""


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def update(kind, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(*chunks):
    for text in chunks:
        update("agent_message_chunk", content={"type": "text", "text": text})


def chunks_of(name, size):
    with (HOME / name).open() as file:
        yield from iter(lambda: file.read(int(size)), "")


def history():
    return (HOME / session).read_text().splitlines()


def times_seen(line):
    return history().count(line)


def remember(line):
    with (HOME / session).open("a") as file:
        file.write(f"{line}\n")


def run(line, command):
    remember(line)
    name = os.urandom(4).hex()
    update("tool_call", toolCallId=name, title=command, status="in_progress")
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    update("tool_call_update", toolCallId=name, status="completed", rawOutput=done.stdout)


def permitted(command):
    call = {"toolCallId": "asked", "title": command, "rawInput": {"command": command}}
    about = {"toolCall": call} if VERSION == 1 else {"title": command, "subject": {"toolCall": call}}
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    send(id="asked", method="session/request_permission", params={"options": options, **about})
    return answers.get()["outcome"].get("optionId") == "allow_once"


def follow(line):
    """The turn's ending, if this line ends it."""
    word, _, rest = line.partition(" ")
    if word in ("$", "ask:") and not times_seen(line) and (word == "$" or permitted(rest)):
        run(line, rest)
    elif word == "nag:" or (word == "beg:" and not times_seen(line)):
        remember(line)
        return run(line, rest) if permitted(rest) else {"stopReason": "cancelled"}
    elif word in ("say:", "recite:"):
        say(*rest.split("|") if word == "say:" else chunks_of(*rest.split()))
    elif word == "cost:" and not times_seen(line):
        remember(line)
        cost = sum(float(each[6:]) for each in history() if each.startswith("cost: "))
        update("usage_update", cost={"amount": cost, "currency": "USD"})
    elif word == "until:":
        (HOME / "waiting").touch()
        while not (HOME / rest).exists() and not cancelled.wait(0.01):
            pass
    elif word == "deaf":
        (HOME / "waiting").touch()
        threading.Event().wait()
    elif word == "short:" and times_seen(line) < int(rest):
        remember(line)
        return {"stopReason": "max_tokens"}
    elif word == "dangle" and not times_seen(line):
        remember(line)
        update("tool_call", toolCallId="dangling", title="dangling", status="in_progress")
    elif word == "fail:" and not (HOME / "mended").exists():
        return {"stopReason": "error", "error": json.loads(rest)}
    elif word == "die:":
        print("the last straw", file=sys.stderr, flush=True)
        os._exit(int(rest))
    return {"stopReason": "cancelled"} if cancelled.is_set() else None


def turn(number, text):
    if VERSION == 2:
        send(id=number, result={"messageId": "m"})
        update("state_update", state="running")
    endings = (follow(line.lstrip("> ")) for line in text.splitlines())
    ending = next(filter(None, endings), {"stopReason": "end_turn"})
    if VERSION == 2:
        update("state_update", state="idle", **ending)
    elif "error" in ending:
        send(id=number, error=ending["error"])
    else:
        send(id=number, result=ending)


print("Not every line is a message.", flush=True)
for raw in sys.stdin:
    message = json.loads(raw)
    method, number, params = message.get("method"), message.get("id"), message.get("params")
    with (HOME / "heard").open("a") as heard:
        heard.write(json.dumps(message | {"env": dict(os.environ)}) + "\n")
    if method is None:
        answers.put(message["result"])
    elif method == "initialize":
        send(id=number, result={"protocolVersion": VERSION, "agentCapabilities": {"loadSession": True}})
    elif method == "session/new":
        session = f"conversation-{os.urandom(4).hex()}"
        remember("")
        send(id=number, result={"sessionId": session})
    elif method == ("session/load", "session/resume")[VERSION - 1] and (HOME / params["sessionId"]).exists():
        session = params["sessionId"]
        say("replayed history")
        update("state_update", state="idle")
        send(id=number, result={})
    elif method == "session/prompt":
        cancelled.clear()
        threading.Thread(target=turn, args=(number, params["prompt"][0]["text"]), daemon=True).start()
    elif method == "session/cancel":
        cancelled.set()
    elif method in ("session/set_mode", "session/set_model", "authenticate", "auth/login"):
        send(id=number, result={})
    else:
        send(id=number, error={"code": -32002, "message": "Not found"})
