"""manifests/examples/nightly-upgrade.yaml, with only its placeholders filled in."""

import yaml

from dev.layout import ROOT
from tests.cluster.harness.objects import Object, merged
from tests.cluster.harness.receiver import Receiver
from tests.cluster.harness.sessions import Session, commit

EXAMPLE = ROOT / "manifests" / "examples" / "nightly-upgrade.yaml"


def test_the_job_skips_a_night_while_a_pull_request_is_open_and_is_silent_without_changes(
    kubectl, new_project, operator
):
    receiver = Receiver(kubectl)
    example, cron_job, *rights = yaml.safe_load_all(EXAMPLE.read_text())
    project = new_project(example["metadata"]["name"], apply=False, notify={"secretName": "notify"})
    project.manifest = merged(example, project.manifest)
    project.set_secret("notify", urls=receiver.url())
    [container] = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    container["image"] = operator.get()["spec"]["template"]["spec"]["containers"][0]["image"]
    cron_job["spec"]["suspend"] = True  # Otherwise the real schedule could start a job during the test.
    kubectl.apply(project.manifest, cron_job, *rights)

    def night(name):
        """Runs the CronJob once. Returns the session that it started, or else what it printed."""
        kubectl("create", "job", name, "--from=cronjob/nightly-upgrade")
        Object(kubectl, "Job", name).wait(lambda found: found["status"]["succeeded"], "the Job to succeed")
        said = kubectl("logs", f"job/{name}").splitlines()[-1]
        return Session(project, kubectl.get(*said.split()[0].split("/"))) if "created" in said else said

    quiet = night("monday").wait_for(session="done/nothing_to_change")
    assert (quiet["outbox"], project.repository.pulls()) == ([], [])

    project.patch(agent={"instructions": commit("requirements.txt")})
    project.wait(lambda found: found["status"]["observedGeneration"] == found["metadata"]["generation"])
    upgrade = night("tuesday")
    receiver.wait_for("is ready to merge")
    assert night("wednesday") == f"Skipped project {project.name}: session {upgrade.name} is still active."

    project.patch(limits={"running": 0})
    project.repository.merge(upgrade.pull_number)
    upgrade.wait_for_condition("Complete")
    night("thursday").wait_for(session="not_started/queued")
    assert len(project.repository.pulls()) == 1
    assert len(receiver.received()) == 1
