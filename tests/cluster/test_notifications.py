"""A notification has the pull request's link and the next command, and arrives even if other receivers
fail."""

import shlex

from dev.process import run
from tests.cluster.harness.receiver import Receiver
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import after_push


def test_a_receiver_gets_each_notification_once_while_others_fail_and_hang(kubectl, new_project):
    receiver = Receiver(kubectl)
    project = new_project(apply=False, notify={"secretName": "notify"})
    urls = [receiver.url("hangs"), receiver.url("fails"), receiver.url()]
    project.set_secret("notify", urls="\r\n".join(urls) + "\n")
    project.apply()
    first = project.start(commit("first.txt"), "first", requestedBy="reviewer")
    second = project.start("say: Which total do you mean?", "second")

    question = receiver.wait_for("second: The agent stopped without making a change")
    assert question["message"].splitlines() == [
        "Which total do you mean?",
        f'kubectl agent send -n {kubectl.namespace} second "..."',
    ]

    pull = after_push(first, 1)["pr"]
    ready = receiver.wait_for(f"first: Pull request #{pull['number']} is ready to merge")
    requester, link, command = ready["message"].splitlines()
    assert (requester, link) == ("Requested by reviewer", pull["url"])
    assert pull["url"] in run(*shlex.split(command), f"--kubeconfig={kubectl.kubeconfig}")

    project.repository.merge(pull["number"])
    first.wait_for_condition("Complete")
    second.patch(allowEmpty=True)
    receiver.wait_for("second: Every session of project app is complete")

    failing = project.wait_for_condition("NotifyWorking", "False", "receiver 2 refused it")
    assert receiver.address not in failing["message"]
    assert second.status["outbox"]

    project.set_secret("notify", urls=receiver.url())
    project.patch(limits={"running": 5})  # Any change makes the operator reread the Secrets.
    for session in (first, second):
        session.wait(lambda found: not found["status"]["outbox"], "an empty outbox")
    project.wait_for_condition("NotifyWorking")
    assert len(receiver.received()) == 3
