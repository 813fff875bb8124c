"""How many requests a session costs, as counted by the API server."""

from dev.layout import OPERATOR
from dev.process import wait_until
from dev.simulation.requests import counting

# A start that takes longer than `probeEvery` costs extra status writes. On a busy machine it can.
RARE_PROBES = {"probeEvery": "5m"}
SCHEDULING_GATE = {"spec": {"schedulingGates": [{"name": "agentsession.dev/test"}]}}


def test_a_session_costs_three_writes_until_its_pod_exists_six_until_working_and_none_when_idle(
    kubectl, new_project
):
    project = new_project(timing=RARE_PROBES, podTemplate=SCHEDULING_GATE)
    with counting(kubectl, kubectl.namespace) as count:
        session = project.start("$ until [ -e /tmp/go ]; do sleep 0.2; done")
        [pod] = wait_until(lambda: kubectl.items("pods"), "the pod")
        assert count()["writes"] == 3

        kubectl.patch("pod", pod["metadata"]["name"], {"spec": {"schedulingGates": None}})
        session.wait_for(session="working")
        session.wait_for_event("Working")
        assert count()["writes"] <= 6

        session.exec("touch /tmp/go")
        session.wait_for(session="idle")
        session.wait_for_event("AgentIdle")
        wait_for_lease_renewals(kubectl, 2)
        at_rest = count()["writes"]
        wait_for_lease_renewals(kubectl, 4)
        assert (count()["writes"], count()["reads"]) == (at_rest, 0)


def wait_for_lease_renewals(kubectl, wanted):
    """Waits until the operator has renewed its Lease that many times, which shows that it is running."""
    seen = set()

    def enough():
        seen.add(kubectl.within(OPERATOR).get("lease", OPERATOR)["spec"]["renewTime"])
        return len(seen) > wanted

    wait_until(enough, "the Lease's renewals", every=1)
