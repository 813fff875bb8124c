"""Secrets can be rotated during a conversation, and are redacted even when the agent prints them."""

import json

from dev.process import wait_until
from tests.cluster.harness.receiver import Receiver
from tests.cluster.harness.sessions import commit, model_key
from tests.cluster.harness.turns import after_push, after_turn

LEFT_BEHIND = "the-registry-token"


def test_rotated_secrets_take_effect_and_the_conversation_goes_on(project, accounts):
    session = project.start(commit("first.txt"))
    after_push(session, 1)
    key = f"{model_key(project.kubectl)}-next"

    # Only the new token's owner may write.
    project.set_secret("git", token=f"{accounts.reviewer_token}\n")
    project.set_secret("model", ANTHROPIC_API_KEY=f"{key}\n")
    project.repository.allow("agent", "read")
    may_write = "git push --dry-run --quiet && echo yes || true"
    wait_until(lambda: "yes" in session.exec(may_write), "the kubelet to bring the gate its token", every=1)
    project.reread_secrets()
    session.send(commit("second.txt"))

    session.wait_for_push("second.txt")
    request = project.model_requests()[-1]
    assert key in request["key"]
    assert "first.txt" in request["messages"][0]


def test_secrets_that_the_agent_prints_reach_no_transcript_status_event_pull_request_or_notification(
    kubectl, new_project
):
    key, receiver = model_key(kubectl), Receiver(kubectl)
    project = new_project(
        apply=False,
        setup={"once": "echo $NPM_TOKEN >~/.npmrc", "secretName": "npm"},
        notify={"secretName": "notify"},
        reactions={"agent-idle": {"action": "notify"}},
    )
    project.set_secret("npm", NPM_TOKEN=LEFT_BEHIND)
    project.set_secret("notify", urls=receiver.url())
    project.apply()
    both = "$ANTHROPIC_API_KEY $(cat ~/.npmrc)"
    script = [
        "$ printenv ANTHROPIC_API_KEY",
        f'$ echo a >a && git add a && git commit -qm "Use {both}" && touch {both}',
        f"say: They are {key} and {LEFT_BEHIND}.",
    ]
    session = project.start("\n".join(script))

    assert after_turn(session, 1)["result"]["summary"] == "They are [redacted] and [redacted]."
    pull = project.repository.pull(session.pull_number)
    session.wait_for_event("AgentIdle")
    wait_until(lambda: "[redacted]" in json.dumps(receiver.received()), "a notification", every=1)
    assert pull["title"] == "Use [redacted] [redacted]"
    told = {
        "status": session.status,
        "Events": [event["message"] for event in session.events()],
        "pull request": pull,
        "notifications": receiver.received(),
    }
    leaks = [
        (place, each) for place in told for each in (key, LEFT_BEHIND) if each in json.dumps(told[place])
    ]
    assert leaks == []
    # The agent's container never holds the setup Secret, so the transcript redacts only the agent's key.
    transcript = session.pod.logs()
    assert "They are [redacted]" in transcript
    assert key not in transcript + session.exec("cat /workspace/.agentsession/transcript.txt")
