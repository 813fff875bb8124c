"""Builds the environment of the programs that the runner starts."""

import os
import pwd
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from agentsession.certificates import write_bundle
from agentsession.domain.names import CA_VARIABLE, CONFIG_VARIABLE
from agentsession.domain.resources.agent import Agent
from agentsession.runner.layout import Layout
from agentsession.runner.volume import write_atomically

_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT")
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy")
_PATH_VARIABLE = "AGENTSESSION_PATH"
_PROFILE = f"""# /etc/profile may have replaced the image's PATH.
PATH=${{{_PATH_VARIABLE}:+${_PATH_VARIABLE}:}}$PATH
"""


def read_secret(folder: Path) -> dict[str, str]:
    """Reads a mounted Secret.

    Skips the kubelet's own entries, and values with a NUL, which no variable can hold.
    """
    files = [path for path in folder.glob("*") if not path.name.startswith("..") and path.is_file()]
    values = {path.name: os.fsdecode(path.read_bytes()).strip() for path in files}
    return {key: value for key, value in values.items() if "\0" not in value}


def workspace_environment(layout: Layout, agent: Agent) -> dict[str, str]:
    """Returns the environment for git, the setup scripts and the agent. It holds nothing from a Secret."""
    env = {name: value for name, value in layout.environment.items() if name != CONFIG_VARIABLE}
    if authorities := env.pop(CA_VARIABLE, "").strip():
        env |= _ca_bundle_variables(authorities, layout)
    env |= {"HOME": str(layout.home), "GIT_TERMINAL_PROMPT": "0"}
    if os.getuid() not in (user.pw_uid for user in pwd.getpwall()):
        env |= {"USER": "agent", "LOGNAME": "agent"}
    if any(map(env.get, _PROXY_VARIABLES)):
        env["NODE_USE_ENV_PROXY"] = "1"
    env |= {variable.name: variable.value for variable in agent.env}
    env["PATH"] = env[_PATH_VARIABLE] = _join_unique(":", env.get("PATH", os.defpath), f"{layout.tools}/bin")
    direct = _join_unique(",", env.get("NO_PROXY", ""), env.get("no_proxy", ""), "localhost,127.0.0.1,::1")
    return env | {"NO_PROXY": direct, "no_proxy": direct}


def keep_path_in_login_shells(layout: Layout) -> None:
    """Writes a `~/.profile` that restores PATH, because some agents run each command in a login shell."""
    profile = layout.home / ".profile"
    if not profile.exists():
        write_atomically(profile, _PROFILE.encode())


def proxy_passwords(env: Mapping[str, str]) -> set[str]:
    """Returns the passwords in the proxy URLs, both as written and decoded."""
    written = set(re.findall(r"//[^:/\n]*:(.+)@", "\n".join(env.get(name, "") for name in _PROXY_VARIABLES)))
    return written | set(map(unquote, written))


def _join_unique(separator: str, *lists: str) -> str:
    return separator.join(dict.fromkeys(filter(None, separator.join(lists).split(separator))))


def _ca_bundle_variables(authorities: str, layout: Layout) -> dict[str, str]:
    """Writes a CA bundle with the extra authorities, and returns the variables that point tools to it."""
    bundle = layout.scratch / "agentsession-ca.pem"
    write_bundle(bundle, authorities, base=layout.environment.get("SSL_CERT_FILE"))
    return dict.fromkeys((*_BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS"), str(bundle))
