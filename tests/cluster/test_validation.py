"""The API server itself refuses a bad manifest, with a message that names the field."""

import json

import pytest

from agentsession.domain.names import API_VERSION
from dev.kubectl import Kubectl
from dev.process import DevError
from tests.cluster.harness.objects import merged

GOOD = {
    "AgentSession": {"project": "app", "prompt": "Fix it."},
    "AgentProject": {
        "repository": {"url": "https://git.invalid/acme/shop", "secretName": "git"},
        "agent": {},
    },
}


def manifest(kind, changes, name="sample"):
    spec = merged(GOOD[kind], changes)
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def dry_run(document):
    """Creates the object as a server-side dry run. Nothing is stored, so these tests need no namespace."""
    return json.loads(Kubectl()("create", "--dry-run=server", "-f-", "-ojson", stdin=json.dumps(document)))


def refusal(attempt, *arguments):
    """Returns the API server's error message, without the first line, which repeats the command."""
    with pytest.raises(DevError) as error:
        attempt(*arguments)
    return str(error.value).partition("\n")[2]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"project": None}, "spec.project: Required"),
        ({"prompt": None}, "give a prompt, an issue or both"),
        ({"prompt": " \n"}, "spec.prompt"),
        ({"prompt": "x" * 100_001}, "spec.prompt: Too long"),
        ({"promt": "Fix it."}, 'unknown field "spec.promt"'),
        ({"issue": 0}, "spec.issue"),
        ({"branch": "agent/../main"}, "spec.branch"),
        ({"baseBranch": "--force"}, "spec.baseBranch"),
        ({"doneWhen": "Soon"}, "spec.doneWhen: Unsupported value"),
        ({"state": "Paused"}, "spec.state: Unsupported value"),
        ({"restores": -1}, "spec.restores"),
        ({"ttlAfterEnd": "1 week"}, "spec.ttlAfterEnd"),
        (
            {"messages": [{"id": "a", "text": "One."}, {"id": "a", "text": "Two."}]},
            "spec.messages[1]: Duplicate",
        ),
        ({"messages": [{"id": "a"}]}, "give either a text, or a request and its answer"),
        ({"messages": [{"id": "a", "answer": "allow"}]}, "request and answer go together"),
    ],
)
def test_a_bad_session_is_refused(changes, words):
    assert words in refusal(dry_run, manifest("AgentSession", changes))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"repository": {"url": "acme/shop"}}, "must look like https://HOST/OWNER/NAME"),
        ({"repository": {"url": "https://me:token@git.invalid/a/b"}}, "must not hold a credential"),
        ({"repository": {"secretName": None}}, "spec.repository.secretName: Required"),
        ({"agent": {"type": "other"}}, "spec.agent.type: Unsupported value"),
        ({"agent": {"type": "custom"}}, "command goes with type custom"),
        ({"timing": {"probeEvery": "5"}}, "spec.timing.probeEvery"),
        ({"workspace": {"size": "10GB"}}, "spec.workspace.size"),
        ({"limits": {"costUSD": 0}}, "spec.limits.costUSD"),
        ({"reactions": {"ci-broke": {}}}, "the reactions are ci-failed"),
        ({"reactions": {"ci-failed": {"action": "auto-merge"}}}, "auto-merge is only for approved-and-green"),
    ],
)
def test_a_bad_project_is_refused(changes, words):
    assert words in refusal(dry_run, manifest("AgentProject", changes))


def test_a_name_too_long_for_a_label_is_refused():
    assert "metadata.name" in refusal(dry_run, manifest("AgentSession", {}, name="x" * 64))


def test_minimal_manifests_are_accepted_and_given_their_defaults():
    session, project = (dry_run(manifest(kind, {}))["spec"] for kind in GOOD)
    assert session["state"] == "Running"
    assert (project["agent"]["type"], project["repository"]["allowedBranches"]) == (
        "claude-code",
        ["agent/*"],
    )


def test_the_fields_of_the_task_cannot_be_changed_added_or_removed(kubectl):
    kubectl.apply(manifest("AgentSession", {"issue": 7}))
    changes = {
        "project": "other",
        "prompt": "More.",
        "issue": None,
        "branch": "agent/b",
        "baseBranch": "next",
    }
    words = refusal(kubectl.patch, "ags", "sample", {"spec": changes})
    assert [field for field in changes if f"{field} is immutable" not in words] == []
