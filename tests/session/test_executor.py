"""The executor alone, with effects that do what the test says."""

import asyncio
from dataclasses import replace

import pytest

from agentsession.domain.effects import MergePullRequest, ReadPod, StartAgentPod
from agentsession.domain.names import Key
from agentsession.domain.protocol.link import Guidance
from agentsession.ports import ForgeError, PortError, Subject
from agentsession.session.context import Context
from agentsession.session.executor import Executor

pytestmark = pytest.mark.looptime
KEY = Key("team", "task")
MERGE, READ, START = MergePullRequest(1, "c1"), ReadPod("task"), StartAgentPod(Guidance())


class Rig:
    """Stands in for the reducer: each wake leads to a pass that lists `wanted`."""

    def __init__(self, behaviour):
        self.wanted, self.attempts, self._behaviour = [], [], behaviour
        self._loop = asyncio.get_running_loop()
        self._began, self._passes = self._loop.time(), set()
        self.executor = Executor(self._wake, self._perform)

    async def lists(self, *effects, key=KEY):
        self.wanted = effects
        self.executor.note_decision(key, "uid", effects)
        await self.executor.start(Context(None, None, key, Subject("AgentSession", key, "uid", 1)), effects)

    def times(self, effect):
        return [at for each, at in self.attempts if each == effect]

    def _wake(self, key, after):
        def run_pass():
            self._passes.add(asyncio.create_task(self.lists(*self.wanted, key=key)))

        self._loop.call_later(after + 0.001, run_pass)

    async def _perform(self, effect, context, confirm):
        self.attempts.append((effect, round(self._loop.time() - self._began, 1)))
        await self._behaviour(effect, confirm)


async def fail(effect, confirm):
    raise PortError("no")


async def test_a_failure_backs_off_and_is_remembered_only_while_the_effect_is_listed():
    rig = Rig(fail)
    await rig.lists(MERGE)
    await asyncio.sleep(10)
    assert rig.times(MERGE) == [0, 0.5, 1.5, 3.5, 7.5]

    await rig.lists(replace(MERGE, may_start=False))
    await asyncio.sleep(100)
    assert (len(rig.attempts), rig.executor.errors(KEY, "uid")) == (5, {MergePullRequest: "no"})

    await rig.lists()
    assert rig.executor.errors(KEY, "uid") == {}


async def test_a_rate_limit_is_waited_out():
    async def limited(effect, confirm):
        raise ForgeError("rate limit", retry_after=300)

    rig = Rig(limited)
    await rig.lists(MERGE)
    await asyncio.sleep(400)
    assert rig.times(MERGE) == [0, 300]
    await rig.lists()


async def test_an_unexpected_errors_message_is_not_shown():
    async def leak(effect, confirm):
        raise ValueError("the token is abc")

    rig = Rig(leak)
    await rig.lists(READ)
    assert "abc" not in rig.executor.errors(KEY, "uid")[ReadPod]
    await rig.lists()


async def test_a_success_is_not_repeated_by_itself_and_not_at_once():
    rig = Rig(lambda effect, confirm: asyncio.sleep(0))
    await rig.lists(READ)
    await asyncio.sleep(1)
    await rig.lists(READ)
    await asyncio.sleep(100)
    assert rig.times(READ) == [0, 2]


async def test_a_decision_from_before_the_preparation_ended_confirms_nothing():
    acted = []

    async def prepare_then_act(effect, confirm):
        await asyncio.sleep(5)
        await confirm()
        acted.append(effect)

    rig = Rig(prepare_then_act)
    rig.executor = Executor(lambda key, after: None, rig._perform)
    await rig.lists(MERGE)
    rig.executor.note_decision(KEY, "uid", [MERGE])
    await asyncio.sleep(6)  # That decision's status write takes this long.
    await rig.executor.start(Context(None, None, KEY, Subject("AgentSession", KEY, "uid", 1)), [MERGE])
    await asyncio.sleep(1)
    assert not acted

    await rig.lists(MERGE)
    await asyncio.sleep(1)
    assert acted == [MERGE]


async def test_hanging_requests_of_one_type_are_bounded_and_hold_up_no_other_type_or_namespace():
    rig = Rig(lambda effect, confirm: asyncio.sleep(1000 if effect == START else 0))
    for number in range(100):
        await rig.lists(START, key=Key("hanging", str(number)))
    assert len(rig.times(START)) == 24

    await rig.lists(READ, key=Key("hanging", "other"))
    await rig.lists(START)
    assert (len(rig.times(READ)), len(rig.times(START))) == (1, 25)
    await rig.executor.close()
