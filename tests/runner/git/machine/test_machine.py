"""The real runner and gate on real repositories, while the agent and people do anything to the branch.

`EXAMPLES=2000 pytest --timeout=0 tests/runner/git/machine` searches at random, and for longer.
"""

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import pytest
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.gate.forge import BRANCH, TOKEN, Forge, serve, sh
from tests.runner.git.machine import agent, people
from tests.runner.git.machine.changes import Changes
from tests.runner.git.machine.crashes import CrashTimer, KilledError
from tests.runner.pods import eventually, session_on

AGENT_ACTIONS = st.sampled_from(agent.ACTIONS).map("agent.{}".format)
PEOPLE_ACTIONS = st.sampled_from(
    [*(f"people.{name}" for name in people.ACTIONS), "people_and_operator.finish"]
)
ACTIONS = st.one_of(
    st.just("agent.commit"), AGENT_ACTIONS, AGENT_ACTIONS, PEOPLE_ACTIONS, st.just("operator.send_guidance")
)
# Each git command ticks the crash timer twice.
CRASH_POINTS = st.none() | st.integers(0, 120)
MAX_TURNS_TO_SETTLE = 6


class World:
    async def start(self, stack):
        root = Path(stack.enter_context(TemporaryDirectory()))
        self.crash_timer = stack.enter_context(CrashTimer().installed())
        self.forge = forge = Forge(root / "forge")
        forge.create()
        forge.origin = f"http://127.0.0.1:{await stack.enter_async_context(serve(forge.app))}"
        (root / "token").write_text(TOKEN)
        self.session = await stack.enter_async_context(session_on(forge, root, root))
        stack.push_async_callback(self.stop)
        self.changes = Changes()
        self.people = people.People(forge, self.changes)
        self.agent = agent.Agent(self.session, self.people, self.changes)
        self.operator = self.people_and_operator = self
        await self.session.start()
        await self.agent.prepare()

    async def stop(self):
        with suppress(KilledError):
            await self.session.stop()
        self.session.task = self.session.link = None

    async def act(self, name):
        who, what = name.split(".")
        before = self.people.on(BRANCH)
        if done := getattr(getattr(self, who), what)():
            await done
        if not who.startswith("people"):
            self.check_push(before)

    async def send_guidance(self):
        """Reports a merge or a new base, as the operator does some time after it happens."""
        told = {"merged_head": self.people.merged_head, "base_branch": self.people.base}
        self.session.configure(guidance=self.session.config.guidance.model_validate(told))
        await self.session.guide(**told)
        self.people.is_merge_told = True
        if self.session.report.activity == "ready":
            await self.wait_until_idle()

    async def finish(self):
        """The usual end of a pull request: merged, its branch deleted, and the operator sees it at once."""
        earlier = self.people.merged_head
        self.people.merge_squash()
        if self.people.merged_head != earlier:
            self.people.delete(is_merge_told_next=True)
            await self.send_guidance()

    async def wait_until_idle(self):
        """Waits until the runner has handled all of its guidance."""
        session, merged = self.session, self.session.config.guidance.merged_head
        await session.until(
            lambda report: report.work.push != "retrying" and report.work.merged_head == merged
        )
        await session.guide(**session.config.guidance.replace(paused=True).model_dump(by_alias=False))
        await session.guide(**session.config.guidance.model_dump(by_alias=False))
        await session.until(lambda report: report.work.push != "retrying")

    async def run_with_crash(self, crash_at, work):
        """Runs the work, and kills the runner at that tick. Returns False if it was killed and restarted."""
        self.crash_timer.reset(crash_at)
        task = asyncio.create_task(work)
        await eventually(lambda: task.done() or self.crash_timer.has_crashed)
        if not self.crash_timer.has_crashed:
            self.crash_timer.reset()
            await task
            return True
        task.cancel()
        with suppress(asyncio.CancelledError, AssertionError, aiohttp.ClientError):
            await task
        await asyncio.wait([self.session.task])
        await self.stop()
        self.crash_timer.reset()
        await self.session.start()
        return False

    async def begin_turn(self, crash_at):
        session, home = self.session, self.session.layout.home
        for name in ("go", "waiting"):
            (home / name).unlink(missing_ok=True)

        async def begin():
            await session.send("until: go")
            await session.agent_waits()

        if not await self.run_with_crash(crash_at, begin()):
            await self.end_turn(None)
            await self.begin_turn(None)

    async def end_turn(self, crash_at):
        async def end():
            self.session.release()
            await self.session.finishes()
            await self.session.until(lambda report: report.work.push != "retrying")

        if not await self.run_with_crash(crash_at, end()):
            await end()

    async def turn(self, actions, crash_at_start=None, crash_at_end=None, *, follows_advice=False):
        before, work = self.people.on(BRANCH), self.session.report.work
        await self.begin_turn(crash_at_start)
        self.check_push(before)
        await self.agent.begin_turn()
        if follows_advice and (work.push == "rejected" or work.uncommitted):
            await self.agent.follow(self.session.report.work)
        for name in actions:
            await self.act(name)
        before = self.people.on(BRANCH)
        await self.end_turn(crash_at_end)
        note(f"    {self.session.report.work!r}")
        self.check_push(before)
        is_quiet = not any(name.startswith("people") for name in actions)
        await self.check_report(knows_all=is_quiet and self.people.is_merge_told and self.knows_base)

    @property
    def knows_base(self):
        return (self.session.config.guidance.model_dump().get("baseBranch") or "main") == self.people.base

    def check_push(self, before):
        """Checks what must hold after any push, by the runner or by the agent."""
        now, changes = self.people.on(BRANCH), self.changes
        assert not (now - before) & changes.forbidden, "a removed change has returned"
        dropped = before - now - self.people.on(*people.BASES)
        assert not dropped & changes.theirs & changes.wanted, "a person's change was dropped"

    async def check_report(self, *, knows_all):
        work, changes = self.session.report.work, self.changes
        on_branch, on_remote = self.people.on(BRANCH), self.people.on(BRANCH, *people.BASES)
        assert changes.wanted <= on_remote | await self.agent.has_anywhere(), "a change is lost"
        if work.push != "ok":
            return
        if not work.uncommitted:
            assert changes.wanted <= on_remote, "reported as pushed, but a change is not on the remote"
        if knows_all and work.commits:
            assert work.head == self.forge.tip(), "the reported head is not the remote's"
            assert not on_branch & changes.forbidden, "a removed change is still in the pull request"
            assert not (on_branch - self.people.on(*people.BASES)) & changes.undone, "an undone change stays"
            self.check_merge()

    def check_merge(self):
        """Checks that merging the branch would keep every wanted change of both sides."""
        base = self.people.base
        tree = sh(f"git merge-tree {base} {BRANCH} | head -1", self.forge.bare())
        merged = set(sh(f"git grep -h '^change-' {tree} || true", self.forge.bare()).split())
        assert self.changes.wanted & self.people.on(base, BRANCH) <= merged, "the merge would drop a change"

    async def inspect(self):
        work = self.session.report.work
        unsaved = await self.session.unsaved()
        if not self.changes.wanted <= self.people.on(BRANCH, *people.BASES):
            assert unsaved, "the volume would be deleted with a change that is nowhere else"
        if work.push == "ok" and not work.uncommitted:
            assert not unsaved, "reported as pushed, but the inspection disagrees"
        await self.session.start()
        await self.wait_until_idle()

    async def settle(self):
        """Checks that an agent which follows the runner's advice gets all of its work pushed."""
        await self.act("operator.send_guidance")
        for _ in range(MAX_TURNS_TO_SETTLE):
            await self.turn([], follows_advice=True)
            if self.session.report.work.push == "ok" and not self.session.report.work.uncommitted:
                return await self.inspect()
        raise AssertionError(f"the advice does not help: {self.session.report.work!r}")


class BranchMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop, self.stack, self.world = asyncio.Runner(), AsyncExitStack(), World()
        self.last_step_passed = False

    def run(self, work):
        self.last_step_passed = False
        self.loop.run(work)
        self.last_step_passed = True

    @initialize(commits=st.integers(0, 2))
    def start(self, commits):
        self.run(self.world.start(self.stack))
        self.run(self.world.turn(["agent.commit"] * commits))

    @rule(
        actions=st.lists(ACTIONS, min_size=1, max_size=5),
        crash_at_start=CRASH_POINTS,
        crash_at_end=CRASH_POINTS,
        obeys=st.booleans(),
    )
    def turn(self, actions, crash_at_start, crash_at_end, obeys):
        self.run(self.world.turn(actions, crash_at_start, crash_at_end, follows_advice=obeys))

    @rule(actions=st.lists(PEOPLE_ACTIONS | st.just("operator.send_guidance"), min_size=1, max_size=3))
    def between_turns(self, actions):
        for name in actions:
            self.run(self.world.act(name))

    @rule()
    def hibernate(self):
        self.run(self.world.inspect())

    def teardown(self):
        try:
            if self.last_step_passed:
                self.run(self.world.settle())
        finally:
            self.loop.run(self.stack.aclose())
            self.loop.close()


@pytest.mark.parametrize("number", range(2))  # One for each worker.
def test_no_change_is_lost_or_brought_back_and_reports_match_the_remote(number):
    examples = os.environ.get("EXAMPLES")
    chosen = settings(
        max_examples=int(examples or 12),
        stateful_step_count=8,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        phases=[Phase.generate],  # Shrinking would take hours.
        suppress_health_check=list(HealthCheck),
    )
    machine = BranchMachine if examples else seed(number)(lambda: BranchMachine())
    run_state_machine_as_test(machine, settings=chosen)
