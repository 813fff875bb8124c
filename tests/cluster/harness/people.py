"""Accounts on Gitea other than the reviewer and the agent."""

import secrets

from dev.layout import LOCAL
from dev.process import locked


def add_collaborator(repository, user, permission):
    """Adds the user to the repository with `read` or `write` permission, and returns it as they see it."""
    gitea = repository.gitea
    with locked(LOCAL / "people.lock", quietly=True):
        if not gitea.find(f"/users/{user}"):
            account = {"username": user, "email": f"{user}@example.com", "password": secrets.token_hex(12)}
            gitea.call("POST", "/admin/users", account | {"must_change_password": False})
    repository.allow(user, permission)
    return repository.as_user(user)
