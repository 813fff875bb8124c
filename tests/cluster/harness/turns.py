"""Waits for points at which a test can assert that nothing more happened, and reads what was said."""

import secrets

# A busy forge can be slow to show a new head commit. With this long grace period, the operator does not
# react again to the old head's failed checks in the meantime.
PATIENT = {"checksGrace": "5m"}


def after_turn(session, number):
    """Returns the status once that turn has ended. Fails at once if a later one has begun."""
    found = session.wait(
        lambda found: (turn := found["status"]["turn"])["number"] >= number and turn["endedAt"],
        f"the end of turn {number}",
    )
    assert found["status"]["turn"]["number"] == number
    return found["status"]


def after_push(session, number):
    """Like `after_turn`, but also waits until that turn's commit is the head of the open pull request."""
    head = after_turn(session, number)["work"]["head"]
    return session.wait(lambda found: found["status"]["pr"]["headSha"] == head, f"head {head}")["status"]


def after_poll(session):
    """Returns the status once the operator has seen, and decided on, the forge's current state.

    It adds a passing check and waits for it to show in the status. It does so twice, because a poll reads the
    checks last: the first check may be seen by a poll that had already read everything else.
    """
    for name in (secrets.token_hex(4), secrets.token_hex(4)):
        session.set_check("success", check=name)
        found = session.wait(
            lambda found, name=name: any(each["name"] == name for each in found["status"]["pr"]["checks"]),
            "a poll of the forge",
        )
    return found["status"]


def after_escalation(session, reaction):
    found = session.wait(lambda found: found["status"]["reactions"][reaction]["escalated"], "an escalation")
    return found["status"]


def pending_reactions(status):
    """Returns the reactions that have a message waiting for the agent."""
    return [name for name, record in status.get("reactions", {}).items() if record["owed"]]


def conversation(project):
    """Returns the messages of the conversation that the model saw last."""
    return project.model_requests()[-1]["messages"]


def event_messages(session, reason):
    """Returns the messages of the session's Events with that reason, once there is at least one."""
    session.wait_for_event(reason)
    return [event["message"] for event in session.events() if event["reason"] == reason]
