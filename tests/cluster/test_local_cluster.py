"""The parts of the local cluster that the product's tests don't cover."""

from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import commit


def test_deleting_a_claim_frees_its_volume(kubectl, new_project):
    # The claim is bound once a pod is scheduled, whether or not that pod can run.
    missing = {"name": "gate", "image": "localhost/missing:1", "imagePullPolicy": "Never"}
    session = new_project(podTemplate={"spec": {"initContainers": [missing]}}).start(commit())
    bound = session.claim.wait(lambda found: found["spec"]["volumeName"], "a volume")
    session.patch(state="Suspended")

    session.claim.delete()

    Object(kubectl, "PersistentVolume", bound["spec"]["volumeName"]).wait_until_gone()
