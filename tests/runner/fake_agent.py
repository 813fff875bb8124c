"""A small ACP agent that follows the lines of its prompt. Its argument is the protocol's version.

    $ COMMAND      run it, once in the conversation
    ask: COMMAND   the same, after asking for permission
    beg: COMMAND   like `ask:`, but it asks only once, and a denial ends the turn
    nag: COMMAND   like `beg:`, but it asks again in every prompt
    say: A|B       say these chunks
    recite: FILE N say the file in HOME, in chunks of N characters
    cost: 1.5      add to the conversation's cost
    until: FILE    go on when the file exists in HOME, or end when cancelled
    deaf           never answer, not even a cancellation
    short: N       end with max_tokens, the first N times
    dangle         leave a tool call open, once
    fail: JSON     fail with this error until HOME/fixed exists
    refuse: JSON   fail with this error, once for each HOME
    die: CODE      exit
    orphan         act as an adapter whose agent has died, once for each HOME
    model: NAME    answer as this model

As Claude Code does in version 2, it also starts background work, whose LINES are joined by ` ;; `:

    subagent: LINES     follows them in a conversation of its own
    job: COMMAND        runs it, and passes on its output
    wake: SECONDS       schedules a wake-up
    then: LINES         follows them in a cycle of its own, a moment after such work has ended

Asked to continue, it resumes the previous message. In version 1 it forgets a message that failed at once,
as Gemini CLI does. It records each request, with its environment, in HOME/requests.
"""

import base64
import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

VERSION = int(sys.argv[1])
HOME = Path(os.environ["HOME"])
cancelled, answers = threading.Event(), queue.Queue()
session = ""
background, afterwards, working = {}, [], threading.Lock()
speaker = threading.local()
is_orphan = is_busy = False
# Claude Code shows a cycle of its own only once the model begins to answer.
MODELS_DELAY = 0.15
STOPPED = {"code": -32603, "message": "Internal error: Claude Code stopped. Resume the session to continue."}


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def update(kind, **fields):
    who = getattr(speaker, "name", session)
    send(method="session/update", params={"sessionId": who, "update": {"sessionUpdate": kind, **fields}})


def report_state(**ending):
    state = "running" if is_busy else "idle"
    update("state_update", state=state, background=list(background.values()), **ending)


def once(name):
    is_first = not (HOME / name).exists()
    (HOME / name).touch()
    return is_first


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


def in_background(line, name, item, work):
    def live():
        work()
        vars(speaker).clear()
        if background.pop(name, None):
            report_state()
        time.sleep(MODELS_DELAY)
        if not is_orphan:
            cycle(afterwards.pop(0) if afterwards else ["say: Noted."])

    remember(line)
    if item:
        background[name] = item
        report_state()
    threading.Thread(target=live, daemon=True).start()


def start_subagent(line, name, lines):
    def work():
        speaker.name = name
        for each in lines.split(" ;; "):
            follow(each)
        update("state_update", state="idle", stopReason="end_turn", background=[])

    update("subagent_update", sessionId=name, title="helper")
    in_background(line, name, {"type": "subagent", "sessionId": name}, work)


def start_job(line, name, command):
    def work():
        for output in child.stdout:
            update("terminal_output_chunk", terminalId=name, data=base64.b64encode(output).decode())

    child = subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, start_new_session=True)
    update("tool_call_update", toolCallId=name, name="Bash", title=command, status="completed")
    in_background(line, name, {"type": "terminal", "terminalId": name}, work)


def schedule_wake_up(line, name, seconds):
    said = f"Next wakeup scheduled for 12:00:00 (in {seconds}s)."
    update("tool_call_update", toolCallId=name, name="ScheduleWakeup", status="completed", rawOutput=said)
    in_background(line, name, None, lambda: time.sleep(int(seconds)))


STARTERS = {"subagent:": start_subagent, "job:": start_job, "wake:": schedule_wake_up}


def permitted(command):
    call = {"toolCallId": "asked", "title": command, "rawInput": {"command": command}}
    about = {"toolCall": call} if VERSION == 1 else {"title": command, "subject": {"toolCall": call}}
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    about |= {"options": options, "sessionId": getattr(speaker, "name", session)}
    send(id="asked", method="session/request_permission", params=about)
    return answers.get()["outcome"].get("optionId") == "allow_once"


def follow(line):
    """Carries out one line. Returns the turn's ending, if this line ends it."""
    word, _, rest = line.partition(" ")
    ending = act(line, word, rest) or tell(line, word, rest) or go_wrong(line, word, rest)
    return ending or ({"stopReason": "cancelled"} if is_cancelled() else None)


def act(line, word, rest):
    if word in ("$", "ask:") and not times_seen(line) and (word == "$" or permitted(rest)):
        run(line, rest)
    elif word == "nag:" or (word == "beg:" and not times_seen(line)):
        remember(line)
        return run(line, rest) if permitted(rest) else {"stopReason": "cancelled"}
    elif word == "until:":
        (HOME / "waiting").touch()
        while not (HOME / rest).exists() and not is_cancelled():
            time.sleep(0.01)
    elif word in STARTERS and not times_seen(line):
        STARTERS[word](line, os.urandom(4).hex(), rest)
    elif word == "then:" and not times_seen(line):
        remember(line)
        afterwards.append(rest.split(" ;; "))
    return None


def tell(line, word, rest):
    if word in ("say:", "recite:"):
        say(*rest.split("|") if word == "say:" else chunks_of(*rest.split()))
    elif word == "cost:" and not times_seen(line):
        remember(line)
        cost = sum(float(each[6:]) for each in history() if each.startswith("cost: "))
        update("usage_update", cost={"amount": cost, "currency": "USD"})
    elif word == "model:":
        update("usage_update", used=1, size=2, _meta={"_claude/model": rest})


def go_wrong(line, word, rest):
    global is_orphan
    if word == "deaf":
        (HOME / "waiting").touch()
        threading.Event().wait()
    elif word == "short:" and times_seen(line) < int(rest):
        remember(line)
        return {"stopReason": "max_tokens"}
    elif word == "dangle" and not times_seen(line):
        remember(line)
        update("tool_call", toolCallId="dangling", title="dangling", status="in_progress")
    elif (word == "fail:" and not (HOME / "fixed").exists()) or (word == "refuse:" and once("refused")):
        return {"stopReason": "error", "error": json.loads(rest)}
    elif word == "orphan" and once("orphaned"):
        is_orphan = True
        for status in ("in_progress", "failed"):
            update("tool_call_update", toolCallId="fatal", title="kill -9 $PPID", status=status)
        return {"stopReason": "error", "error": STOPPED}
    elif word == "die:":
        print("a fatal error", file=sys.stderr, flush=True)
        os._exit(int(rest))
    return None


def is_cancelled():
    """A cancellation does not affect background work."""
    return cancelled.is_set() and not hasattr(speaker, "name")


def cycle(lines, number=None):
    global is_busy
    with working:
        if not number:
            cancelled.clear()
        if VERSION == 2:
            if number:
                send(id=number, result={"messageId": "m"})
            is_busy = True
            report_state()
        ending = next(filter(None, map(follow, lines)), {"stopReason": "end_turn"})
        if VERSION == 2:
            is_busy = False
            report_state(**ending)
    return ending


def turn(number, text):
    store = HOME / f"{session}.script"
    earlier, lines = store.read_text() if store.exists() else "", text
    if text.startswith("Your turn was cut off.") and "In case it did not reach you" not in text:
        lines = f"{earlier}\n{text}"
    store.write_text(lines)
    done_before = len(history())
    ending = cycle([line.lstrip("> ") for line in lines.splitlines()], number)
    if VERSION == 1 and "error" in ending:
        if len(history()) == done_before:
            store.write_text(earlier)
        send(id=number, error=ending["error"])
    elif VERSION == 1:
        send(id=number, result=ending)


print("Not every line is a message.", flush=True)
for raw in sys.stdin:
    message = json.loads(raw)
    method, number, params = message.get("method"), message.get("id"), message.get("params")
    if method == "session/status":
        send(id=number, result={"status": "saved" if is_orphan else "open"})
        continue
    with (HOME / "requests").open("a") as log:
        log.write(json.dumps(message | {"env": dict(os.environ)}) + "\n")
    if method is None:
        answers.put(message["result"])
    elif method == "initialize":
        abilities = [
            {"agentCapabilities": {"loadSession": True}},
            {"capabilities": {"session": {"status": {}}}},
        ]
        send(id=number, result={"protocolVersion": VERSION, **abilities[VERSION - 1]})
    elif method == "session/new":
        session = f"conversation-{os.urandom(4).hex()}"
        remember("")
        send(id=number, result={"sessionId": session})
    elif method == ("session/load", "session/resume")[VERSION - 1] and (HOME / params["sessionId"]).exists():
        session = params["sessionId"]
        say("replayed history")
        update("state_update", state="idle")
        send(id=number, result={})
    elif method == "session/prompt" and is_orphan:
        send(id=number, error=STOPPED)
    elif method == "session/prompt":
        cancelled.clear()
        threading.Thread(target=turn, args=(number, params["prompt"][0]["text"]), daemon=True).start()
    elif method == "session/cancel":
        cancelled.set()
    elif method in ("session/set_mode", "session/set_model", "authenticate", "auth/login"):
        send(id=number, result={})
    else:
        send(id=number, error={"code": -32002, "message": "Not found"})
