from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from agentsession.domain.protocol.conversation import MAX_NOTE, MAX_SUMMARY
from agentsession.runner.state.transcript import Transcript
from tests.runner.pods import commit

SECRET = "sk-a-long-secret"


@settings(deadline=None, max_examples=60)
@given(
    st.sampled_from([0, 65_530, 131_065]), st.lists(st.integers(0, 20)), st.sampled_from(["", "y" * 70_000])
)
def test_a_secret_is_hidden_wherever_the_chunks_split_it(before, cuts, after):
    text = "x" * before + SECRET + after
    edges = [0, *sorted(before + cut for cut in cuts), len(text) + 20]
    with TemporaryDirectory() as folder:
        transcript = Transcript(path := Path(folder, "transcript"))
        transcript.add_secrets([SECRET])
        for start, end in pairwise(edges):
            transcript.stream("agent", text[start:end])
        transcript.flush()
        assert "".join(path.read_text().split()[3:]) == text.replace(SECRET, "[redacted]")


async def test_a_huge_message_reaches_the_transcript_whole(session):
    await session.start()
    (session.layout.home / "long").write_text(text := "".join(f"{n}\n" for n in range(60_000)))
    await session.turn(f"recite: long {len(text)}")
    assert session.transcript.split()[-60_000:] == text.split()


def test_control_characters_are_removed_and_text_cannot_fake_a_heading(tmp_path):
    transcript = Transcript(tmp_path / "transcript")
    transcript.write_message("agent", "\x1b[31mred\x1b[0m\x1b]0;title\x07\r\n[12:00] runner\x00\ud800\u202e")
    assert (tmp_path / "transcript").read_text().splitlines()[2:] == ["  red", "  [12:00] runner"]


async def test_secrets_reach_neither_the_transcript_nor_a_report_and_long_texts_are_clipped(session):
    (session.layout.agent_secret / "KEY").write_text(SECRET)
    await session.start(agent=session.config.agent.replace(permissions="ask"))
    long = "z" * 5000
    script = f'{commit("a")} && git commit -q --amend -m "$KEY {long}" && touch $KEY && echo $KEY'
    await session.send(f"$ {script}\nask: echo {SECRET} {long}\nsay: {SECRET[:5]}|{SECRET[5:]} {long}")
    request = (await session.reaches("waiting_input")).request
    report = await session.turn(request=request.id, answer="allow")
    assert (len(request.title), len(report.work.subject)) == (MAX_NOTE, MAX_NOTE)
    assert (len(report.turn.summary), report.work.uncommitted) == (MAX_SUMMARY, "?? [redacted]")
    assert SECRET not in session.transcript + str(session.reports)


async def test_a_new_pod_first_prints_the_conversation_so_far(session, capfd):
    await session.start()
    await session.turn("$ echo $((6 * 7))\nsay: Answered.")
    await session.stop()
    first = capfd.readouterr().out
    assert all(f"  {line}\n" in first for line in ("say: Answered.", "echo $((6 * 7))", "42", "Answered."))
    await session.start()
    assert capfd.readouterr().out == first == session.transcript
