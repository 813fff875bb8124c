"""Creates Gitea's users: the admin `reviewer`, and `agent`, who can write only where it is allowed to."""

import secrets
from base64 import b64decode
from dataclasses import dataclass

from dev import services
from dev.gitea import Gitea
from dev.kubectl import secret
from dev.process import DevError, wait_until

REVIEWER = "reviewer"
AGENT = "agent"
ORGANISATION = "demo"


@dataclass(frozen=True)
class Accounts:
    reviewer_token: str
    reviewer_password: str
    agent_token: str
    webhook_secret: str

    @property
    def reviewer(self) -> Gitea:
        return Gitea(services.GITEA_URL, self.reviewer_token)


def load() -> Accounts:
    if accounts := _stored():
        return accounts
    raise DevError("The local cluster has no Gitea yet. Run `make up`.")


def ensure() -> Accounts:
    accounts = _stored()
    if accounts is None:
        password = secrets.token_hex(12)
        reviewer_token = add_user(REVIEWER, password, admin=True)
        accounts = Accounts(reviewer_token, password, add_user(AGENT), secrets.token_hex(16))
        services.kubectl.apply(secret("accounts", vars(accounts)))
    wait_until(lambda: _is_reachable(accounts.reviewer), f"Gitea at {services.GITEA_URL}")
    if not accounts.reviewer.find(f"/orgs/{ORGANISATION}"):
        accounts.reviewer.call("POST", "/orgs", {"username": ORGANISATION})
    return accounts


def add_user(name: str, password: str = "", admin: bool = False) -> str:
    """Creates the user or resets its password, and returns a new token for it."""
    identity = [
        f"--username={name}",
        f"--password={password or secrets.token_hex(12)}",
        "--must-change-password=false",
    ]
    if name in [row.split()[1] for row in _gitea_admin_user("list").splitlines()[1:]]:
        _gitea_admin_user("change-password", *identity)
    else:
        _gitea_admin_user("create", *identity, f"--email={name}@example.com", f"--admin={admin}")
    token = [f"--username={name}", f"--token-name={secrets.token_hex(4)}", "--scopes=all", "--raw"]
    return _gitea_admin_user("generate-access-token", *token).split()[-1]


def _gitea_admin_user(*arguments: str) -> str:
    return services.kubectl("exec", "deployment/gitea", "--", "gitea", "admin", "user", *arguments)


def _stored() -> Accounts | None:
    found = services.kubectl.get("secret", "accounts")
    return (
        Accounts(**{key: b64decode(value).decode() for key, value in found["data"].items()})
        if found
        else None
    )


def _is_reachable(gitea: Gitea) -> bool:
    # The node port starts to work a moment after the pod is ready.
    try:
        return bool(gitea.find("/version"))
    except OSError:
        return False
