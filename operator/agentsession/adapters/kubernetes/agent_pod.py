"""Builds the manifest of a session's pod: the agent, and the gate, which alone has the git credential."""

from agentsession.adapters.kubernetes import pod_parts as parts
from agentsession.adapters.kubernetes.pod_parts import (
    Install,
    container,
    environment,
    mount,
    overlay,
    program,
)
from agentsession.adapters.kubernetes.store import owner
from agentsession.domain.base import Json
from agentsession.domain.facts import Claim, Role
from agentsession.domain.names import (
    AGENT_CONTAINER,
    AGENT_SECRET,
    CLONE,
    CONFIG_VARIABLE,
    GIT_SECRET,
    HOME,
    SETUP_SECRET,
    TOOLS,
)
from agentsession.domain.protocol.launch import Remote, RunnerConfig
from agentsession.domain.protocol.link import Totals
from agentsession.domain.repository import Repository
from agentsession.domain.resources.status import Usage
from agentsession.ports import Launch

_RESOURCES = {"requests": {"cpu": "250m", "memory": "512Mi"}, "limits": {"memory": "4Gi"}}
_ANNOTATIONS = {
    "kubectl.kubernetes.io/default-container": AGENT_CONTAINER,
    # Autoscalers should leave the pod alone: it exists only while there is work, and briefly afterwards.
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
# These make up half of the image's files and are never used. Copying them would slow each start.
_UNUSED = "*.d.ts *.d.[cm]ts *.map bin/perl* perl5 libpython3* t[ck]*8.6 idlelib share/locale share/terminfo"
_EXCLUDES = " ".join(f"--exclude={pattern}" for pattern in _UNUSED.split())
# The agent's type is passed as an argument, so the shell never interprets it.
_COPY_TOOLS = f"""set -efo pipefail; cd {TOOLS}
wanted=(bin etc lib libexec share ssl); [ ! -d "agents/$1" ] || wanted+=("agents/$1")
tar -c {_EXCLUDES} "${{wanted[@]}}" | tar -x -C /tools"""
# A podTemplate may override these, although only some of the project's pods have them.
_OPTIONAL_INIT_CONTAINERS = ("tools", "setup")


def agent_pod(launch: Launch, claim: Claim, install: Install, nonce: str, token_hash: str) -> Json:
    session, policy, project = launch.session, launch.policy, launch.policy.spec
    assert policy.git_secret is not None
    config = _runner_config(launch, token_hash)
    spec = parts.pod_spec(install, claim.name)
    items = [{"key": key, "path": path} for path, key in policy.git_secret.keys.items()]
    spec["volumes"].append({"name": "git", "secret": {"secretName": policy.git_secret.name, "items": items}})
    spec["initContainers"] = [
        container(
            install,
            "gate",
            program("gate"),
            mount("git", GIT_SECRET, read_only=True),
            env=environment({**install.network, CONFIG_VARIABLE: config.remote.model_dump_json()}),
            restartPolicy="Always",
        )
    ]
    if project.agent.image:
        spec["volumes"].append({"name": "tools", "emptyDir": {}})
        copy = ["bash", "-c", _COPY_TOOLS, "bash", project.agent.type]
        spec["initContainers"].append(container(install, "tools", copy, mount("tools", "/tools")))

    def runner(name: str, command: str, secret_name: str | None, secret_path: str) -> Json:
        manifest = _runner_container(launch, install, config, name, command)
        if secret_name:
            spec["volumes"].append({"name": f"{name}-secret", "secret": {"secretName": secret_name}})
            manifest["volumeMounts"].append(mount(f"{name}-secret", secret_path, read_only=True))
        return manifest

    if claim.pristine and project.setup.once and project.setup.secret_name:
        spec["initContainers"].append(runner("setup", "prepare", project.setup.secret_name, SETUP_SECRET))
    spec["containers"] = [
        runner(AGENT_CONTAINER, "run", project.agent.secret_name, AGENT_SECRET) | {"workingDir": CLONE}
    ]

    identity = {
        "name": session.identity,
        "namespace": session.key.namespace,
        "labels": parts.labels(session.key, Role.AGENT),
        "ownerReferences": owner("AgentSession", session.key.name, session.metadata.uid),
        "annotations": {
            parts.SERVES: session.metadata.uid,
            parts.REVISION: policy.revision,
            parts.INSTALL: install.digest,
            parts.NONCE: nonce,
        },
    }
    pod = overlay({"metadata": {"annotations": _ANNOTATIONS}, "spec": spec}, project.pod_template or {})
    merged: Json = overlay(pod, {"metadata": identity, "spec": {"restartPolicy": "Never"}})
    if isinstance(init_containers := merged["spec"].get("initContainers"), list):
        init_containers[:] = [each for each in init_containers if not _overrides_absent_container(each)]
    return merged


def _overrides_absent_container(container: object) -> bool:
    return (
        isinstance(container, dict)
        and container.get("name") in _OPTIONAL_INIT_CONTAINERS
        and "image" not in container
    )


def _runner_container(
    launch: Launch, install: Install, config: RunnerConfig, name: str, command: str
) -> Json:
    session, project = launch.session, launch.policy.spec
    variables = {
        **install.network,
        "HOME": HOME,
        "AO_SESSION_ID": session.key.name,
        "AO_PROJECT_ID": session.spec.project,
        "AO_ISSUE_ID": str(session.spec.issue_number or session.spec.issue or ""),
        CONFIG_VARIABLE: config.model_dump_json(exclude_none=True),
    }
    manifest = container(
        install,
        name,
        program("runner", command),
        *parts.workspace_mounts(),
        env=environment(variables),
        resources=project.resources or _RESOURCES,
    )
    if project.agent.image:
        manifest["image"] = project.agent.image
        manifest["volumeMounts"].append(mount("tools", TOOLS, read_only=True))
        del manifest["imagePullPolicy"]
    return manifest


def _runner_config(launch: Launch, token_hash: str) -> RunnerConfig:
    session, project = launch.session, launch.policy.spec
    repository, usage = project.repository, session.status.usage or Usage()
    return RunnerConfig(
        session=str(session.key),
        token_hash=token_hash,
        remote=Remote(
            url=repository.address.url,
            branch=session.branch,
            also_reads=tuple(Repository.parse(url).url for url in repository.also_reads),
        ),
        base_branch=session.spec.base_branch or repository.base_branch or launch.policy.default_branch,
        submodules=repository.submodules,
        lfs=repository.lfs,
        filter=repository.filter,
        setup_once=project.setup.once,
        setup_every_start=project.setup.every_start,
        agent=project.agent.replace(instructions=""),  # They come over the link, with the task.
        working_seconds_limit=project.limits.working_time.total_seconds(),
        cost_usd_limit=project.limits.cost_usd,
        epoch=session.status.handled.epoch,
        earlier_totals=Totals(
            turns=usage.turns,
            working_seconds=usage.working_seconds,
            cost_usd=float(usage.cost_usd) if usage.cost_usd else None,
        ),
        guidance=launch.guidance,
        last_death=session.status.runtime.last_death,
    )
