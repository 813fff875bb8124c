"""A small CI system for the demo: one Job on the cluster for each commit that it is given."""

from pathlib import Path

from dev import services
from dev.gitea import Repository
from dev.kubectl import Kubectl, Manifest
from dev.process import DevError, wait_until


def check(kubectl: Kubectl, repository: Repository, commit: str, hint: str = "") -> tuple[bool, str]:
    """Runs the commit's tests in a Job, and returns whether they passed and their output.

    If they fail, `hint` is appended to the description of the commit status.
    """
    name = f"ci-{commit[:10]}"
    settings = {
        "GITEA": services.GITEA_URL_IN_CLUSTER,
        "REPOSITORY": str(repository),
        "COMMIT": commit,
        "HINT": hint,
    }
    kubectl.apply(_job(name, settings))

    def finished() -> Manifest | None:
        status: Manifest = (kubectl.get("job", name) or {}).get("status", {})
        return status if status.get("succeeded") or status.get("failed") else None

    ran = wait_until(finished, f"Job {name}", timeout=300, every=1).get("succeeded")
    output = kubectl("logs", f"job/{name}")
    if not ran:
        raise DevError(f"Job {name} could not run the tests:\n{output}")
    return repository.call("GET", f"/commits/{commit}/status")["state"] == "success", output


def _job(name: str, settings: dict[str, str]) -> Manifest:
    container = {
        "name": "tests",
        "image": services.kubectl("get", "deployment/gitea", "--output=jsonpath={..containers[0].image}"),
        "command": ["python", "-c", Path(__file__).with_name("job.py").read_text()],
        "workingDir": "/tmp",
        "env": [
            *({"name": key, "value": value} for key, value in settings.items()),
            {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "git", "key": "token"}}},
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    spec = {"backoffLimit": 0, "ttlSecondsAfterFinished": 300, "template": {"spec": pod}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}
