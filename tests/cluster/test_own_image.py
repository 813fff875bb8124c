"""A team brings its own image, settings and pod fields."""

from tests.cluster.company.images import build_and_load
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.sidecars import python_sidecar


def test_an_image_without_glibc_is_reported_and_a_teams_ci_image_works_unchanged(new_project, cluster):
    project = new_project(
        agent={"image": build_and_load(cluster, "bare")},
        setup={"everyStart": "node --version >~/seen-by-setup"},
        podTemplate={"spec": {"securityContext": {"runAsUser": 4321}}},
    )
    team = build_and_load(cluster, "team")
    looks = [
        "node --version; cat ~/seen-by-setup; bash -lc 'node --version'",
        "echo $TOOLCHAIN $USER; getent passwd 4321 || echo nameless",
        "ls /opt/agentsession/agents",
    ]
    session = project.start("\n".join([*(f"$ {each}" for each in looks), commit()]))

    session.wait_for(session="not_started/start_failed", message="agent.image must have glibc")
    project.patch(agent={"image": team})
    session.wait_for(session="idle/turn_ended", pr="open")
    nodes, identity, agents, _ = (result.split() for result in project.outputs())
    assert nodes == ["v8.0.0-team"] * 3
    assert identity == ["team", "agent", "nameless"]
    assert agents == ["claude-code"]
    assert session.read("change.txt") == "changed\n"


def test_settings_and_a_pod_template_reach_the_agent_and_its_pod(kubectl, new_project):
    database = python_sidecar("database", 5432, "-m", "http.server", "5432", "--bind=127.0.0.1")
    mounts = [
        {"name": "cache", "mountPath": "/cache"},
        {"name": "workspace", "mountPath": "/var/cache/build", "subPath": "build-cache"},
    ]
    toleration = {"key": "agents", "operator": "Exists", "effect": "NoSchedule"}
    template = {
        "metadata": {"labels": {"team": "shop"}},
        "spec": {
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "tolerations": [toleration],
            "serviceAccountName": "bedrock",
            "initContainers": [database, {"name": "setup", "volumeMounts": mounts[:1]}],
            "containers": [{"name": "agent", "volumeMounts": mounts}],
            "volumes": [{"name": "cache", "emptyDir": {}}],
        },
    }
    resources = {"requests": {"cpu": "30m", "memory": "128Mi"}, "limits": {"memory": "2Gi"}}
    agent = {
        "model": "claude-sonnet-4-5",
        "env": [{"name": "GREETING", "value": "$(HOME) and 'quotes'"}],
        "instructions": "Follow the house style.",
    }
    kubectl.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "bedrock"}})
    project = new_project(agent=agent, resources=resources, podTemplate=template)
    looks = [
        "printenv GREETING",
        "bash -c ': </dev/tcp/127.0.0.1/5432' && touch /cache/a /var/cache/build/b && echo reached",
        "[ -e /var/run/secrets/kubernetes.io ] || echo no token",
    ]
    session = project.start("\n".join([*(f"$ {each}" for each in looks), commit()]))

    session.wait_for(session="idle/turn_ended", pr="open")
    request = project.model_requests()[-1]
    assert project.outputs()[:3] == [
        "$(HOME) and 'quotes'",
        "reached",
        "no token",
    ]
    assert request["model"].startswith("claude-sonnet-4-5")
    assert "Follow the house style." in request["messages"][0]
    pod = session.pod.get()
    metadata, spec = pod["metadata"], pod["spec"]
    assert (spec["nodeSelector"], spec["serviceAccountName"]) == ({"kubernetes.io/os": "linux"}, "bedrock")
    assert toleration in spec["tolerations"]
    assert spec["containers"][0]["resources"] == resources
    assert metadata["labels"]["team"] == "shop"
    assert metadata["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    assert metadata["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
