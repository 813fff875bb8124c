import pytest

from agentsession.runner.git.push.rejections import agent_can_fix


@pytest.mark.parametrize(
    "message",
    [
        "error: User permission denied for writing.",
        "error: Not allowed to push to protected branch agent/work",
        "error: branch agent/work is protected from unverified commit 1a2b3c",
        "GitLab: You are not allowed to push code to this project.",
        "GH006: Protected branch update failed. Changes must be made through a pull request.",
        "GH013: Repository rule violations found. Cannot create ref due to creations being restricted.",
        "GH013: Repository rule violations found. Commits must have verified signatures.",
        "refusing to allow a GitHub App to create or update workflow `ci.yml` without `workflows` permission",
        "TF401027: You need the Git 'GenericContribute' permission to perform this action.",
        "This repository was archived so it is read-only.",
        "unpacker error: No space left on device",
        "Internal Server Error",
        "cannot lock ref 'refs/heads/agent/work': is at 1a2b3c but expected 4d5e6f",
    ],
)
def test_the_agent_is_not_asked_to_fix_access_rules_or_outages(message):
    assert not agent_can_fix(message)


@pytest.mark.parametrize(
    "message",
    [
        "GH001: Large files detected. You may want to try Git Large File Storage",
        "GH013: Repository rule violations found. Push cannot contain secrets",
        "GH006: Protected branch update failed. This branch must not contain merge commits.",
        "error: branch agent/work is protected from force push",
        "error: branch agent/work is protected from changing file LICENSE",
        "GitLab: You are not allowed to force push code to a protected branch on this project.",
        "GitLab: Commit message does not follow the pattern 'SHOP-\\d+'",
        "File docs/quota.pdf is 120 MB; File read-only.bin is 300 MB",
    ],
)
def test_the_agent_is_asked_to_fix_what_different_commits_would_solve(message):
    assert agent_can_fix(message)
