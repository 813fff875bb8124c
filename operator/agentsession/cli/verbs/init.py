"""Creates a project and its two Secrets from the current git clone.

The forge token comes from --token-file, GITHUB_TOKEN or GH_TOKEN (on GitHub), GITEA_TOKEN (on Gitea) or
GIT_TOKEN. The model key comes from the agent's usual variable, such as ANTHROPIC_API_KEY. You are asked for
whatever is missing. An existing Secret is used as it is.
"""

import os
import sys
from argparse import Namespace
from getpass import getpass
from typing import NamedTuple

from agentsession.cli.errors import CliError, HttpStatusError
from agentsession.cli.kube.cluster import PROJECTS, SECRETS, Cluster
from agentsession.cli.naming import slug
from agentsession.cli.options import VerbParser, read_text, session_name
from agentsession.cli.render.formats import print_object, reference
from agentsession.cli.render.terminal import note, say, warn
from agentsession.cli.verbs import _clone
from agentsession.domain.names import API_VERSION
from agentsession.domain.read_model.view import Json

# The variables that can hold each agent's model key. If none is set, the user is asked for the first.
MODEL_KEYS = {
    "claude-code": ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    "codex": ("OPENAI_API_KEY",),
    "gemini": ("GEMINI_API_KEY",),
    "opencode": ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"),
}
_TOKENS = {"github": ("GITHUB_TOKEN", "GH_TOKEN"), "gitea": ("GITEA_TOKEN",), "none": ()}


class _Credential(NamedTuple):
    values: dict[str, str]
    source: str


def configure(parser: VerbParser) -> None:
    add = parser.add_argument
    add("project", nargs="?", type=session_name, metavar="NAME", help="by default, the repository's name")
    add("--url", help="the repository's URL, as pods reach it; by default, the clone's remote")
    add(
        "--forge", choices=_TOKENS, type=str.lower, help="by default github on github.com, and otherwise none"
    )
    add("--agent", choices=MODEL_KEYS, type=str.lower, default="claude-code", help="by default claude-code")
    add("--image", help="an image with the project's toolchain")
    add("--token-file", metavar="FILE", help="read the forge token from a file, or - for standard input")
    add(
        "--agent-env",
        action="append",
        default=[],
        metavar="VARIABLE",
        help="also copy this variable into the agent's Secret",
    )
    add("--git-secret", metavar="NAME", help="use this existing Secret for the repository")
    add("--agent-secret", metavar="NAME", help="use this existing Secret for the agent")
    parser.add_flag("--dry-run", help="print the project, and create nothing")


def run(cluster: Cluster, options: Namespace) -> None:
    project = _project(options, cluster.namespace)
    name, spec = project["metadata"]["name"], project["spec"]
    if options.dry_run:
        print_object(project, "yaml")
        return
    try:  # A dry run finds problems before the user is asked for anything, or a Secret is created.
        cluster.create(PROJECTS.path(cluster.namespace), project, dry_run=True)
    except HttpStatusError as error:
        if error.status == 409:
            raise CliError(
                f"Project {name} exists. Change it with `kubectl edit agp {name}`, or give another name."
            ) from error
        raise
    secrets = {}
    if not options.git_secret and _is_missing(cluster, spec["repository"]["secretName"], "--git-secret"):
        secrets[spec["repository"]["secretName"]] = _forge_token(options, spec["forge"]["type"])
    if not options.agent_secret and _is_missing(cluster, spec["agent"]["secretName"], "--agent-secret"):
        secrets[spec["agent"]["secretName"]] = _model_key(options)
    for secret, credential in secrets.items():
        cluster.create(
            SECRETS.path(cluster.namespace), {"metadata": {"name": secret}, "stringData": credential.values}
        )
        say(f"secret/{secret} created from {credential.source}")
    say(f"{reference(cluster.create(PROJECTS.path(cluster.namespace), project))} created")
    if spec["forge"]["type"] == "none" and not options.forge:
        warn("The forge is not known, so sessions push branches and open no pull requests. See --forge.")
    note(f'Next: `kubectl agent doctor`, then `kubectl agent run --project {name} "A task."`')


def _project(options: Namespace, namespace: str) -> Json:
    repository = _clone.parse_hosted(options.url) if options.url else _clone.origin()
    if not repository:
        cause = (
            "--url is not a repository's address"
            if options.url
            else "This folder is not a git clone with a hosted remote"
        )
        raise CliError(f"{cause}. Give one as --url https://HOST/OWNER/NAME.")
    name = options.project or slug(repository.full_name.rpartition("/")[2], 50) or "project"
    agent = {"type": options.agent, "secretName": options.agent_secret or f"{name}-agent"}
    return {
        "apiVersion": API_VERSION,
        "kind": "AgentProject",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "repository": {"url": repository.url, "secretName": options.git_secret or f"{name}-git"},
            "forge": {
                "type": options.forge or ("github" if repository.origin == "https://github.com" else "none")
            },
            "agent": agent | ({"image": options.image} if options.image else {}),
        },
    }


def _is_missing(cluster: Cluster, secret: str, option: str) -> bool:
    if not cluster.can_i("create", "secrets", cluster.namespace):
        raise CliError(
            f"You may not create Secrets in {cluster.namespace}. Ask for one, and name it with {option}."
        )
    if cluster.can_i("get", "secrets", cluster.namespace) and cluster.find(
        SECRETS.path(cluster.namespace, secret)
    ):
        say(f"secret/{secret} unchanged")
        return False
    return True


def _forge_token(options: Namespace, forge: str) -> _Credential:
    if options.token_file:
        if token := read_text([], options.token_file, 10_000, "token"):
            return _Credential({"token": token}, options.token_file)
        raise CliError(f"{options.token_file} is empty. Put the forge token in it.")
    found = _from_environment_or_prompt((*_TOKENS[forge], "GIT_TOKEN"), "forge token", "--git-secret")
    return _Credential({"token": next(iter(found.values.values()))}, found.source)


def _model_key(options: Namespace) -> _Credential:
    if unset := [name for name in options.agent_env if name not in os.environ]:
        variable = unset[0].partition("=")[0]
        raise CliError(f"--agent-env takes the name of a variable that is set. Export {variable} first.")
    more = {name: os.environ[name].strip() for name in options.agent_env}
    usual = MODEL_KEYS[options.agent]
    if more and not any(os.environ.get(name) for name in usual):
        # The variables hold the credentials of another provider, such as Bedrock.
        return _Credential(more, ", ".join(f"${name}" for name in more))
    key = _from_environment_or_prompt(usual, "model key", "--agent-secret")
    return _Credential(key.values | more, ", ".join([key.source, *(f"${name}" for name in more)]))


def _from_environment_or_prompt(variables: tuple[str, ...], what: str, option: str) -> _Credential:
    for name in variables:
        if value := os.environ.get(name, "").strip():
            return _Credential({name: value}, f"${name}")
    try:
        typed = getpass(f"The {what} ({variables[0]}): ").strip() if sys.stdin.isatty() else ""
    except EOFError:
        typed = ""
    if not typed:
        raise CliError(f"There is no {what}. Set {variables[0]}, or name a Secret with {option}.")
    return _Credential({variables[0]: typed}, "what you typed")
