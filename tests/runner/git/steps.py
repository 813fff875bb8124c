"""Steps that the tests of the branch share."""

from tests.gate.forge import BRANCH, sh


def squash_merge(forge, *, delete=True):
    head = forge.tip()
    forge.work(f"git merge -q --squash origin/{BRANCH}; git commit -qm Squashed; git push -q origin main")
    if delete:
        sh(f"git branch -qD {BRANCH}", forge.bare())
    return head


async def announce_merge(session, head):
    """Reports a merge as the operator does, and returns the work once the runner has handled it."""
    await session.guide(merged_head=head)
    return (await session.until(lambda report: report.work.merged_head == head)).work


async def during_a_turn(session, script, meanwhile):
    """Calls `meanwhile` after the turn has begun and before the agent runs the script. Returns the work."""
    await session.send(f"until: go\n$ {script}")
    await session.agent_waits()
    meanwhile()
    session.release()
    return (await session.finishes()).work


def rewrite(forge, script, branch=BRANCH):
    """A person changes the branch, and force-pushes it."""
    forge.work(f"git checkout -q {branch}; {script}; git push -qf origin {branch}")


def files(forge, branch=BRANCH):
    return set(sh(f"git ls-tree -r --name-only 'refs/heads/{branch}'", forge.bare()).split()) - {"README"}


def advised_command(work):
    """Returns the first command in the runner's message to the agent."""
    return work.push_error.split("`")[1]
