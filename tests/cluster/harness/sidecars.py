"""A server beside the agent, for a project's podTemplate."""

from tests.cluster.harness.operator import Operator


def python_sidecar(name, port, *arguments, **fields):
    """Returns a sidecar that is listening on the loopback port before the agent's container starts."""
    listens = {"command": ["bash", "-c", f": </dev/tcp/127.0.0.1/{port}"]}
    return {
        "name": name,
        "image": Operator().agent_image,
        "command": ["dumb-init", "python", *arguments],
        "restartPolicy": "Always",
        "startupProbe": {"exec": listens, "periodSeconds": 1, "timeoutSeconds": 30, "failureThreshold": 120},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        **fields,
    }
