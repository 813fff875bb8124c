"""Measures the time from `kubectl apply` to the agent's first request to the model.

The baselines are pods that only clone the repository and run the agent.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable

from agentsession.adapters.kubernetes import pod_parts as parts
from agentsession.domain.names import TOOLS, VOLUME
from dev import project, services
from dev.bench.real import Site, site
from dev.bench.report import await_quiet, in_turns, ratios, show
from dev.gitea import LOOPBACK
from dev.kubectl import Manifest
from dev.process import wait_until

# The kubelet checks its containers once a second, so single starts differ by that much.
_ROUNDS = 5
_BARE = f"""git clone --quiet "$1" repo && cd repo &&
exec {TOOLS}/agents/claude-code/node_modules/@anthropic-ai/claude-agent-sdk-linux-*/claude --print "$2" """


class _Contenders:
    def __init__(self, bench_site: Site) -> None:
        self._site = bench_site
        bench_site.start("sleeper", "say: ready")
        self._agent = bench_site.idle_pod("sleeper")["spec"]["containers"][0]
        self._messages: list[Manifest] = []

    def new_session(self, name: str) -> None:
        self._site.start(name, name)

    def wake(self, name: str) -> None:
        self._messages.append({"id": name, "text": name})
        self._site.kubectl.patch("agentsession", "sleeper", {"spec": {"messages": self._messages}})

    def bare_pod(self, name: str) -> None:
        self._site.kubectl.apply(self._pod(name, {"emptyDir": {}}))

    def bare_pod_with_claim(self, name: str) -> None:
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
        claim = {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": name},
            "spec": spec,
        }
        self._site.kubectl.apply(claim, self._pod(name, {"persistentVolumeClaim": {"claimName": name}}))

    def time(self, begin: Callable[[str], None]) -> float:
        self._site.await_no_pod()
        await_quiet()
        name, began = f"run-{secrets.token_hex(4)}", time.monotonic()
        begin(name)
        wait_until(lambda: _model_got_request(name), "the agent's first request", every=0.05)
        seconds = time.monotonic() - began
        self._site.kubectl("delete", "pod", name, "--ignore-not-found", "--now")
        return seconds

    def _pod(self, name: str, volume: Manifest) -> Manifest:
        install = parts.Install(self._agent["image"])
        variables = project.scripted_model("bench") | {
            "HOME": VOLUME,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        container = parts.container(
            install,
            "agent",
            ["sh", "-c", _BARE, "sh", self._site.url(), name],
            *parts.workspace_mounts(),
            env=parts.environment(variables),
            resources=self._agent["resources"],
            workingDir=VOLUME,
        )
        spec = parts.pod_spec(install, name) | {"containers": [container]}
        spec["volumes"][0] = {"name": "workspace", **volume}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def _model_got_request(marker: str) -> bool:
    with LOOPBACK.open(f"{services.MODEL_URL}/requests?marker={marker}") as answer:
        return bool(answer.read() != b"[]")


def run(scale: float) -> None:
    with site(hibernateAfter="3s") as bench_site:
        contenders, seconds = _Contenders(bench_site), defaultdict(list)
        ours = {"a new session": contenders.new_session, "waking": contenders.wake}
        baselines = {
            "a bare pod": contenders.bare_pod,
            "a bare pod with a claim": contenders.bare_pod_with_claim,
        }
        for who, begin in in_turns(list((ours | baselines).items()), max(1, round(_ROUNDS * scale))):
            seconds[who].append(contenders.time(begin))
    for who, values in seconds.items():
        show(who, values, "s")
    for who in ours:
        for baseline in baselines:
            show(f"{who} / {baseline}", ratios(seconds[who], seconds[baseline]), "x", at_most=1.3)
