"""A person with a clone of the test's repository, for git operations that Gitea's API does not offer."""

from tests.gate.forge import REVIEWER, sh


class Reviewer:
    def __init__(self, repository, folder):
        self._folder = folder
        gitea = repository.gitea
        self._env = REVIEWER | {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: token {gitea.token}",
        }
        self(f"git clone -q {gitea.url}/{repository}.git .")

    def __call__(self, script):
        return sh(script, self._folder, self._env)

    def rewrite(self, branch, script):
        self(
            f"git fetch -q; git checkout -qB work origin/{branch}; {script}; git push -f origin HEAD:{branch}"
        )
