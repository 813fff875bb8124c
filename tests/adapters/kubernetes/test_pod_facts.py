"""Tests the facts read from a pod, using statuses as the kubelet and the controllers write them."""

from agentsession.adapters.kubernetes.pod_facts import pod_fact
from tests.decide.given import START, table

RUNNING = {"running": {"startedAt": "2030-01-01T09:00:03Z"}}
INITIALIZING = {"waiting": {"reason": "PodInitializing"}}
DELETED = {"deletionTimestamp": "2030-01-01T10:00:00Z"}


def ended(code, reason="Error", **fields):
    return {"terminated": {"exitCode": code, "reason": reason, **fields}}


def waiting(reason, message):
    return {"waiting": {"reason": reason, "message": message}}


def conditions(**statuses):
    return [{"type": name, "status": str(status)} for name, status in statuses.items()]


def pod(phase="Running", role="agent", metadata=None, spec=None, init=None, containers=None, **status):
    """Returns a pod's fact. `init` and `containers` map each container to its state, in spec order."""

    def statuses(states):
        return [{"name": name, "image": f"{name}:1", "state": state} for name, state in states.items()]

    containers = containers or {"agent": RUNNING}
    known = {
        "name": "fix",
        "uid": "pod-1",
        "resourceVersion": "12",
        "creationTimestamp": "2030-01-01T09:00:00Z",
    }
    return pod_fact(
        {
            "metadata": known | {"labels": {"agentsession.dev/role": role}} | (metadata or {}),
            "spec": {"containers": [{"name": name} for name in containers]} | (spec or {}),
            "status": {
                "phase": phase,
                "initContainerStatuses": statuses(init or {}),
                "containerStatuses": statuses(dict(sorted(containers.items()))),
                **status,
            },
        }
    )


def failed(state, **fields):
    return pod("Failed", containers={"agent": state}, **fields)


def pending(state=INITIALIZING, **fields):
    return pod("Pending", containers={"agent": state}, **fields)


def evicted(message, **fields):
    return failed(ended(137, "ContainerStatusUnknown"), reason="Evicted", message=message, **fields)


def test_a_running_pod_has_no_obstacle_and_no_death():
    annotations = {f"agentsession.dev/{name}": name for name in ("serves", "revision", "install", "nonce")}
    found = pod(
        metadata={"annotations": annotations},
        spec={"nodeName": "node-a"},
        podIP="10.0.0.7",
        conditions=conditions(Ready=True, ContainersReady=True),
    )
    assert (found.created_at, found.version, found.address, found.node) == (START, 12, "10.0.0.7", "node-a")
    assert (found.serves, found.revision, found.install, found.nonce) == (
        "serves",
        "revision",
        "install",
        "nonce",
    )
    assert not any((found.obstacle, found.death, found.stopping, found.node_lost))


@table(
    "found, reason, text",
    {
        "the runner exits": (
            failed(ended(1, message="The agent died\n")),
            "crashed",
            "Exit code 1: The agent died",
        ),
        "it exits while the gate still runs": (
            pod(init={"gate": RUNNING}, containers={"agent": ended(1)}),
            "crashed",
            "Exit code 1",
        ),
        "it exits behind a mesh's proxy": (
            pod(containers={"linkerd-proxy": RUNNING, "agent": ended(1)}),
            "crashed",
            "Exit code 1",
        ),
        "out of memory": (failed(ended(137, "OOMKilled")), "out_of_memory", "resources.limits.memory"),
        "evicted under node pressure": (
            evicted(
                "The node was low on resource: memory. Threshold quantity: 100Mi, available: 52Mi. Container "
                "agent was using 900Mi, request is 512Mi, has larger consumption of memory. ",
                conditions=conditions(DisruptionTarget=True),
            ),
            "disrupted",
            "low on resource",
        ),
        "evicted for the pod's own storage": (
            evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. "),
            "crashed",
            "1Gi",
        ),
        "evicted for a container's own storage": (
            evicted('Container agent exceeded its local ephemeral storage limit "1Gi". '),
            "crashed",
            "1Gi",
        ),
        "evicted for its own emptyDir": (
            evicted('Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". '),
            "crashed",
            "tmp",
        ),
        "drained": (
            failed(ended(143), metadata=DELETED, conditions=conditions(DisruptionTarget=True)),
            "disrupted",
            "from outside",
        ),
        "deleted": (failed(ended(137), metadata=DELETED), "disrupted", "from outside"),
        "its node shut down": (
            failed(
                ended(143),
                reason="Terminated",
                message="Pod was terminated in response to imminent node shutdown.",
            ),
            "disrupted",
            "node shutdown",
        ),
        "its node rejected it": (
            failed({}, reason="OutOfcpu", message="Pod was rejected: Node didn't have enough resource: cpu"),
            "disrupted",
            "rejected",
        ),
        "its container vanished": (failed(ended(137, "ContainerStatusUnknown")), "disrupted", "from outside"),
        "its node rebooted": (failed(ended(255, "Unknown")), "disrupted", "from outside"),
        "setup fails, and the gate is stopped with it": (
            failed(INITIALIZING, init={"gate": ended(143), "setup": ended(2, message="make: no rule")}),
            "crashed",
            "Exit code 2: make: no rule",
        ),
        "setup runs out of memory": (
            failed(INITIALIZING, init={"gate": ended(0, "Completed"), "setup": ended(137, "OOMKilled")}),
            "out_of_memory",
            "memory",
        ),
        "a musl image": (
            failed(ended(255, message="exec /opt/agentsession/bin/dumb-init: no such file or directory")),
            "crashed",
            "must have glibc",
        ),
        "a musl image that imitates glibc": (
            failed(ended(127, message="Error relocating /opt/agentsession/bin/python: symbol not found")),
            "crashed",
            "must have glibc",
        ),
        "a tool of the project's that wants a newer glibc": (
            failed(ended(1, message="version `GLIBC_2.38' not found (required by /usr/bin/tool)")),
            "crashed",
            "/usr/bin/tool",
        ),
    },
)
def test_a_dead_pod_has_the_reason_for_its_death(found, reason, text):
    assert (found.death.reason, found.obstacle) == (reason, None)
    assert text in found.death.message


@table(
    "found",
    {
        "it is shutting down": pod(metadata=DELETED, conditions=conditions(DisruptionTarget=True)),
        "its gate has crashed": pod(init={"gate": ended(1)}),
        "another container has ended": pod(containers={"agent": RUNNING, "database": ended(1)}),
        "its node is lost": pod(metadata=DELETED, conditions=conditions(Ready=False, ContainersReady=True)),
    },
)
def test_a_pod_whose_agent_still_runs_is_not_dead(found):
    assert found.death is None


@table(
    "containers_ready, spec, lost",
    {
        "the containers are still reported ready": (True, {}, True),
        "the kubelet itself says not ready": (False, {}, False),
        "a readiness gate is not met": (
            True,
            {"readinessGates": [{"conditionType": "example.com/mesh"}]},
            False,
        ),
    },
)
def test_a_node_is_lost_only_if_the_node_controller_made_the_pod_unready(containers_ready, spec, lost):
    assert (
        pod(spec=spec, conditions=conditions(Ready=False, ContainersReady=containers_ready)).node_lost is lost
    )


@table(
    "found, reason, text",
    {
        "just made": (pod("Pending", containerStatuses=[]), "pod_starting", "describe pod"),
        "initializing": (pending(init={"gate": RUNNING}), "pod_starting", "describe pod"),
        "no node fits": (
            pending(
                conditions=[{"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available"}]
            ),
            "unschedulable",
            "0/3 nodes",
        ),
        "a pull fails": (pending(waiting("ErrImagePull", "not found")), "image_unavailable", "agent:1"),
        "a pull backs off": (
            pending(init={"gate": waiting("ImagePullBackOff", "Back-off pulling image")}),
            "image_unavailable",
            "gate:1",
        ),
        "a Secret is missing": (
            pending(waiting("CreateContainerConfigError", 'secret "npm" not found')),
            "start_failed",
            'secret "npm" not found',
        ),
    },
)
def test_a_pending_pod_has_the_obstacle_that_keeps_it_from_starting(found, reason, text):
    assert (found.obstacle.reason, found.death) == (reason, None)
    assert text in found.obstacle.message


@table(
    "role, state, unsaved",
    {
        "all is saved": ("inspection", ended(0, message='{"unsaved": []}'), ()),
        "something is unsaved": ("inspection", ended(0, message='{"unsaved": ["1 stash"]}'), ("1 stash",)),
        "still running": ("inspection", RUNNING, None),
        "a failed inspection has no result": ("inspection", ended(1, message='{"unsaved": []}'), None),
        "an empty message is no result": ("inspection", ended(0), None),
        "an empty object is no result": ("inspection", ended(0, message="{}"), None),
        "a truncated message is no result": ("inspection", ended(0, message='{"unsaved": ['), None),
        "an agent's own message is no result": ("agent", ended(0, message='{"unsaved": []}'), None),
    },
)
def test_only_a_successful_inspection_with_a_valid_message_has_a_result(role, state, unsaved):
    name = "inspect" if role == "inspection" else "agent"
    assert pod(role=role, containers={name: state}).unsaved == unsaved


def test_an_inspections_result_is_found_behind_a_meshs_proxy():
    containers = {"linkerd-proxy": RUNNING, "inspect": ended(0, message='{"unsaved": []}')}
    assert pod(role="inspection", containers=containers).unsaved == ()
