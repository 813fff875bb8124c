"""A signed webhook makes the operator read the forge at once."""

import hmac
import json
import shlex

from dev.project import webhook_url
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import PATIENT, after_push

POST = """
import sys, urllib.error, urllib.request
url, body, signature = sys.argv[1:]
headers = {"X-Hub-Signature-256": signature, "Content-Type": "application/json"}
try:
    print(urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)).status)
except urllib.error.HTTPError as error:
    print(error.code, error.read().decode())
"""


def test_signed_webhooks_carry_a_session_to_its_merge_without_polling(new_project, accounts):
    project = new_project(timing=PATIENT | {"pollEvery": "24h"})
    repository, session = project.repository, project.start(commit())
    number = after_push(session, 1)["pr"]["number"]

    def deliver(secret):
        body = json.dumps({"pull_request": {"number": number}})
        signature = "sha256=" + hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
        url = webhook_url(project.kubectl.namespace, project.name)
        return session.exec(shlex.join(["python", "-c", POST, url, body, signature]))

    assert deliver(accounts.webhook_secret) == "202\n"
    assert deliver("another secret").startswith("403 The webhook's X-Hub-Signature-256 is missing or wrong")

    # If one kind of webhook were ignored, a read in progress might hide that. It could not hide all of them.
    session.set_check("failure", commit(text="check"))
    after_push(session, 2)
    repository.comment(number, commit(text="comment"))
    after_push(session, 3)
    session.set_check("success")
    session.wait_for(pr="open/merge_ready")
    repository.review(number, "REQUEST_CHANGES", commit(text="review"))
    after_push(session, 4)
    repository.merge(number)
    session.wait_for_condition("Complete")
