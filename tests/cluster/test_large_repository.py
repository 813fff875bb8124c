"""Submodules, LFS and a partial clone through the gate, and a start that is slow."""

import secrets

from dev import project as manifests
from dev import services
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.sidecars import python_sidecar
from tests.cluster.harness.turns import after_push
from tests.gate.forge import REVIEWER, sh

# A relay to Gitea. Files in /tmp choose whether a connection stalls, trickles or flows after 200 kB.
SLOW_RELAY = """
import asyncio, os, sys

async def copy(reader, writer):
    sent = 0
    while chunk := await reader.read(8192):
        writer.write(chunk)
        sent += len(chunk)
        while sent > 200_000 and not os.path.exists("/tmp/flow"):
            await asyncio.sleep(0.3)
            if os.path.exists("/tmp/trickle"):
                break
    writer.close()

async def relay(reader, writer):
    far_reader, far_writer = await asyncio.open_connection(sys.argv[1], 3000)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

async def main():
    await (await asyncio.start_server(relay, "127.0.0.1", 3000)).serve_forever()

asyncio.run(main())
"""


def as_reviewer(script, repository, accounts, folder):
    """Runs the script as the reviewer, in a new clone."""
    url = services.GITEA_URL.replace("//", f"//reviewer:{accounts.reviewer_token}@")
    start = f"rm -rf clone; git lfs install --skip-repo >/dev/null; git clone -q {url}/{repository} clone"
    return sh(f"{start}; cd clone; {script}", folder, REVIEWER | {"HOME": str(folder)})


def test_submodules_lfs_and_a_partial_clone_come_through_the_gate_and_count_as_saved(
    kubectl, new_project, accounts, tmp_path
):
    library = manifests.create_repository(accounts, f"{kubectl.namespace}-lib", {"lib.txt": "shared\n"})
    project = new_project(repository={"submodules": True, "lfs": True, "filter": "blob:none"})
    repository, library_url = project.repository, f"{services.GITEA_URL_IN_CLUSTER}/{library}"
    seed = (
        f"git submodule -q add ../{library.name} lib; git lfs track '*.bin'; echo weights >model.bin; "
        "echo newer >README.md; git add .; git commit -qm 'Grow large'; git push -q"
    )
    as_reviewer(seed, repository, accounts, tmp_path)
    looks = [
        "cat lib/lib.txt model.bin",
        "git rev-list --objects --missing=print HEAD | grep -c '^?'",
        "git show HEAD~:README.md",
        f"git -C lib push {library_url} HEAD:refs/heads/other",
    ]
    session = project.start("\n".join([*(f"$ {each}" for each in looks), commit("new.bin", "trained")]))

    session.wait_for(session="not_started/clone_failed", message="spec.repository.alsoReads")
    project.patch(repository={"alsoReads": [library_url]})
    after_push(session, 1)
    files, missing, fetched_late, push, _ = project.outputs()
    assert (files.split(), missing) == (["shared", "weights"], "1")
    assert fetched_late == (manifests.SAMPLE / "README.md").read_text().strip()
    assert "may only read" in push
    pushed = f"git checkout -q {session.branch}; git show HEAD:new.bin | head -1; cat new.bin"
    assert as_reviewer(pushed, repository, accounts, tmp_path).splitlines() == [
        "version https://git-lfs.github.com/spec/v1",
        "trained",
    ]

    project.patch(workspace={"retainFor": "1s"})
    session.patch(state="Killed")
    session.wait_for(workspace="reclaimed")


def test_a_slow_clone_or_setup_is_stuck_only_while_it_makes_no_progress(new_project):
    gitea, flags = f"gitea.{services.SERVICES}.svc", [{"name": "tmp", "mountPath": "/tmp"}]
    line = python_sidecar("line", 3000, "-c", SLOW_RELAY, gitea, volumeMounts=flags)
    project = new_project(
        apply=False,
        files={"large.txt": secrets.token_hex(4 * 2**20)},
        forge={"type": "none"},
        repository={"filter": "blob:none"},  # Git prints no progress while it fetches the blobs.
        setup={"once": "while true; do [ ! -e /tmp/talk ] || echo Building; sleep 0.5; done"},
        podTemplate={"spec": {"initContainers": [line]}},
        timing={"startTimeout": "5s"},
    )
    project.manifest["spec"]["repository"]["url"] = f"http://127.0.0.1:3000/{project.repository}"
    project.apply()
    session = project.start(commit())

    session.wait_for(session="stuck/cloning")
    session.exec("touch /tmp/trickle")
    session.wait_for(session="not_started/cloning")
    session.exec("touch /tmp/flow")
    session.wait_for(session="stuck/setup")
    session.exec("touch /tmp/talk")
    session.wait_for(session="not_started/setup")
