"""Working time, cost and disk space each have a limit, and reaching one loses no work."""

from decimal import Decimal

import pytest

from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import PATIENT, after_push

FILL = "$ [ -e ~/filled ] || { touch ~/filled; cat /dev/zero >~/filler; }"
UNTIL_ROOM = "$ until [ $(df --output=avail -m ~ | tail -1) -gt 8 ]; do sleep 0.2; done"


@pytest.fixture
def fill(kubectl, new_project, small_volume):
    """Starts a session whose agent fills its volume, and returns the session and the volume's name."""
    workspace = small_volume(64)
    name = workspace["storageClassName"]

    def fill(*, grows):
        kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
        kubectl.apply(kind | {"provisioner": "kubernetes.io/no-provisioner", "allowVolumeExpansion": grows})
        session = new_project(workspace=workspace).start(f"{FILL}\n{UNTIL_ROOM}\n{commit()}")
        session.wait_for(session="stuck/disk_full", message="spec.workspace.size")
        return session, name

    yield fill
    kubectl("delete", "storageclass", name, "--ignore-not-found")


def test_working_time_stops_a_turn_and_still_counts_in_the_next_pod(new_project):
    project = new_project(limits={"workingTime": "3s"})
    session = project.start(f"$ until [ -e ~/proceed ]; do sleep 0.2; done\n{commit()}")
    first = session.wait_for(session="stuck/limit_reached", message="limits.workingTime (3s)")
    assert first["usage"]["workingSeconds"] >= 3

    session.proceed()
    project.change(limits={"workingTime": "2s"})
    second = session.wait(
        lambda found: (
            found["status"]["runtime"]["podUid"] != first["runtime"]["podUid"]
            and found["status"]["session"]["reason"] == "limit_reached"
        ),
        "the limit in a new pod",
    )["status"]
    assert second["usage"]["workingSeconds"] == first["usage"]["workingSeconds"]
    assert session.read("change.txt") is None

    project.change(limits={"workingTime": "1h"})
    assert after_push(session, 1)["usage"]["turns"] == 1


def test_cost_adds_up_across_pods_to_the_sessions_limit_and_the_projects_daily_one(new_project):
    project = new_project(timing=PATIENT)
    session = project.start(commit())
    first = after_push(session, 1)
    cost = Decimal(first["usage"]["costUSD"])
    assert cost > 0

    # The changed limit brings a new pod, and a reaction's turn does not reset the limit.
    project.change(limits={"costUSD": float(cost) * 1.25})
    session.set_check("failure", commit("fix.txt"))
    stuck = session.wait_for(session="stuck/limit_reached", message="limits.costUSD")
    assert stuck["runtime"]["podUid"] != first["runtime"]["podUid"]
    assert cost < Decimal(stuck["usage"]["costUSD"]) < 3 * cost

    session.send("say: Going on.")
    found = session.wait(lambda found: found["status"]["result"]["summary"] == "Going on.", "the next turn")
    usage = found["status"]["usage"]
    assert usage["turns"] == 3
    project.wait(lambda found: Decimal(found["status"]["spending"]["costUSD"]) >= Decimal(usage["costUSD"]))

    project.change(limits={"dailyCostUSD": float(cost)})
    queued = project.start(commit(), "queued")
    queued.wait_for(session="not_started/daily_budget_spent", message="limits.dailyCostUSD")
    assert not [name for name in project.pods_and_claims() if "/queued" in name]
    project.change(limits={"dailyCostUSD": 100})
    queued.pod.wait(bool, "it to exist")


def test_a_full_volume_is_stuck_until_a_raised_size_has_reached_the_claim_and_the_volume(fill, cluster):
    session, name = fill(grows=True)
    full = session.status["runtime"]["podUid"]

    session.project.patch(workspace={"size": "96Mi"})
    session.claim.wait(lambda found: found["spec"]["resources"]["requests"]["storage"] == "96Mi", "96Mi")
    session.pod.wait(lambda found: found["metadata"]["uid"] != full, "a new pod")
    cluster.on_node("mount", "--options=remount,size=96m", f"/run/{name}")  # As a storage driver would.
    assert session.wait_for(session="idle/turn_ended", pr="open")["runtime"]["crashes"] == 0
    assert session.read("change.txt") == "changed\n"


def test_storage_that_cannot_grow_is_reported_and_deleting_files_makes_room(fill):
    session, _ = fill(grows=False)
    full = session.status["runtime"]["podUid"]

    session.project.patch(workspace={"size": "96Mi"})
    session.pod.wait(
        lambda found: found["metadata"]["uid"] != full and found["status"]["containerStatuses"][0]["ready"],
        "a new pod",
    )
    session.wait_for(session="stuck/disk_full", message="must support resize")
    session.exec("rm ~/filler")
    session.wait_for_push("change.txt")
