"""Creates a project on the local cluster, for the benchmarks that need real pods."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dev import accounts, project, services
from dev.accounts import Accounts
from dev.gitea import Repository
from dev.kubectl import Kubectl, Manifest
from dev.process import wait_until


@dataclass(frozen=True)
class Site:
    """A benchmark's namespace, with the project `app` and its repository."""

    kubectl: Kubectl
    users: Accounts
    repository: Repository

    def url(self, gitea: str = services.GITEA_URL_IN_CLUSTER) -> str:
        """Returns the repository's clone URL, with the agent's credential in it."""
        return (
            f"{gitea.replace('://', f'://{accounts.AGENT}:{self.users.agent_token}@')}/{self.repository}.git"
        )

    def start(self, name: str, prompt: str) -> None:
        self.kubectl.apply(project.session(name, {"project": "app", "prompt": prompt}))

    def idle_pod(self, name: str) -> Manifest:
        self.kubectl("wait", "--for=jsonpath={.status.session.state}=idle", f"ags/{name}", "--timeout=3m")
        [pod] = self.kubectl.items("pods", f"--selector=agentsession.dev/session={name}")
        return pod

    def await_no_pod(self) -> None:
        wait_until(lambda: not self.kubectl.items("pods"), "the pods to go", every=0.5)


def many_files(count: int) -> str:
    """Returns input for `git fast-import`: a commit on main that adds `count` files, 100 to a folder."""
    commit = (
        "commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 4\nGrow\nfrom main^0\n"
    )
    return commit + "".join(
        f"M 644 inline src/{n // 100}/{n}.txt\ndata <<END\nFile {n}\nEND\n" for n in range(count)
    )


@contextmanager
def site(**timing: str) -> Iterator[Site]:
    users, kubectl = accounts.load(), Kubectl(f"bench-{secrets.token_hex(3)}")
    repository = project.create_repository(users, kubectl.namespace)
    manifest = project.project("app", repository)
    manifest["spec"]["timing"] = timing
    try:
        kubectl.apply(
            *project.surroundings(kubectl.namespace, users, project.scripted_model("bench")), manifest
        )
        kubectl("wait", "--for=condition=Ready", "agentproject/app")
        yield Site(kubectl, users, repository)
    finally:
        kubectl("delete", "namespace", kubectl.namespace, "--wait=false")
        repository.call("DELETE", "")
