from agentsession.runner.inspect import reading
from tests.gate.forge import BRANCH, sh
from tests.runner.inspect.workspaces import TRAPS
from tests.runner.pods import commit

EVERY_FILE = "find . -type f -exec cksum {} + | sort"


async def test_the_diff_has_all_work_since_the_base_and_writes_nothing(workspace, capfd):
    layout = workspace(
        f"git checkout -q main; {commit('newer')}; git update-ref refs/remotes/origin/main HEAD; "
        f"git checkout -q agent/work; {commit('committed')}; echo edited >file; "
        f"printf 'new\\033[2J\\n' >':un tracked'; echo x >build.log; git init -q inner; {TRAPS}"
    )
    before = sh(EVERY_FILE, layout.volume)
    assert await reading.diff(layout) == 0
    lines = capfd.readouterr().out.splitlines()
    assert [line for line in lines if line[0] in "+-" and line[1] != line[0]] == [
        "+new",
        "+ours",
        "-one",
        "+edited",
    ]
    assert sh(EVERY_FILE, layout.volume) == before


async def test_an_untracked_file_keeps_its_mode_in_the_diff(workspace, capfd):
    layout = workspace(
        "touch empty; ln -s file link; echo run >run; chmod +x run; rm file; mkdir file; echo in >file/a"
    )
    assert await reading.diff(layout) == 0
    lines = capfd.readouterr().out.splitlines()
    assert [line[-6:] for line in lines if line.startswith("new file")] == [
        "100644",
        "100644",
        "120000",
        "100755",
    ]
    assert {"-one", "+in", "+file", "+run"} < set(lines)


async def test_the_diff_keeps_a_cr_only_at_the_end_of_a_line(workspace, capfdbinary):
    assert await reading.diff(workspace(r"printf 'a\rb\r\n' >file")) == 0
    assert capfdbinary.readouterr().out.endswith(b"+ab\r\r\n")


async def test_the_diff_has_only_the_lfs_files_that_have_changed(session, capfd):
    await session.start(lfs=True)
    await session.exec(f"git lfs track '*.bin'; echo same >'a b.bin'; {commit('c.bin')}")
    await session.exec("touch -d yesterday 'a b.bin'; echo other >c.bin")
    capfd.readouterr()
    assert await reading.diff(session.layout) == 0
    assert {"+other", "+same"} & set(capfd.readouterr().out.splitlines()) == {"+other"}


async def test_long_output_is_cut_and_says_so(workspace, capfd, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    layout = workspace("seq 100000 >long; mkdir ../.agentsession; cp long ../.agentsession/transcript.txt")
    assert await reading.diff(layout) == 0
    diff = capfd.readouterr().out
    assert "[Cut" in diff.splitlines()[-1]
    assert await reading.transcript(layout) == 0
    notice, *lines = capfd.readouterr().out.splitlines()
    assert "[Cut" in notice
    assert lines == [str(number) for number in range(100001 - len(lines), 100001)]
    assert 15 < len(lines) < 1000 / (6 + 40)  # The log puts a time stamp before each.
    assert len(diff.splitlines()) < 1000 / 40
    assert len(diff) < 1100


async def test_an_empty_volume_says_so(workspace, capfd):
    layout = workspace("rm -rf ../repo")
    assert (await reading.transcript(layout), await reading.diff(layout)) == (0, 0)
    assert capfd.readouterr().out == "There is no transcript yet.\nThe repository has not been cloned yet.\n"


async def test_the_diff_of_a_partial_clone_needs_no_network(session, forge, capfd):
    forge.push_file(BRANCH, "README", "two")
    await session.start(filter="blob:none")
    assert await reading.diff(session.layout) == 0
    assert capfd.readouterr().out.endswith("-one\n+two\n")


async def test_the_diff_shows_the_sessions_branch_when_another_is_checked_out(workspace, capfd):
    assert await reading.diff(workspace(f"{commit('committed')}; git checkout -q main")) == 0
    lines = capfd.readouterr().out.splitlines()
    assert ("not checked out" in lines[0], lines[-1]) == (True, "+ours")
