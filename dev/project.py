"""Builds what a project needs: its repository in Gitea, its namespace, its Secrets and its AgentProject."""

from agentsession.domain.names import API_VERSION
from dev import services
from dev.accounts import AGENT, ORGANISATION, Accounts
from dev.gitea import Repository
from dev.kubectl import Manifest, restricted_namespace, secret
from dev.layout import OPERATOR, ROOT

SAMPLE = ROOT / "dev" / "sample"


def create_repository(accounts: Accounts, name: str, files: dict[str, str] | None = None) -> Repository:
    repository = Repository(accounts.reviewer, ORGANISATION, name)
    sample = {path.name: path.read_text() for path in sorted(SAMPLE.iterdir()) if path.is_file()}
    repository.create(sample | (files or {}), writer=AGENT)
    return repository


def webhook_url(namespace: str, project: str) -> str:
    return f"http://{OPERATOR}.{OPERATOR}.svc:8080/webhooks/{namespace}/{project}"


def scripted_model(key: str) -> dict[str, str]:
    return {"ANTHROPIC_BASE_URL": services.MODEL_URL_IN_CLUSTER, "ANTHROPIC_API_KEY": key}


def surroundings(namespace: str, accounts: Accounts, model: dict[str, str]) -> list[Manifest]:
    """Returns the manifests that a project depends on: its namespace, and the Secrets `git` and `model`."""
    git = {"token": accounts.agent_token, "webhookSecret": accounts.webhook_secret}
    return [restricted_namespace(namespace), secret("git", git), secret("model", model)]


def project(name: str, repository: Repository) -> Manifest:
    spec = {
        "repository": {"url": f"{services.GITEA_URL_IN_CLUSTER}/{repository}", "secretName": "git"},
        "forge": {"type": "gitea"},
        "agent": {"type": "claude-code", "secretName": "model"},
    }
    return {"apiVersion": API_VERSION, "kind": "AgentProject", "metadata": {"name": name}, "spec": spec}


def session(name: str, spec: Manifest) -> Manifest:
    return {"apiVersion": API_VERSION, "kind": "AgentSession", "metadata": {"name": name}, "spec": spec}
