"""Takes a pull request's comments through `decide`, to an agent that finishes each turn at once."""

import timeit
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import orjson

from agentsession.decide.compose import decide
from agentsession.domain.effects import Deliver
from agentsession.domain.facts import Claim, Facts, ForgeRead, Link, Pod, Policy, Role
from agentsession.domain.forge import Feedback, PullRequest
from agentsession.domain.protocol.conversation import Ledger, Work
from agentsession.domain.protocol.link import MAX_COMMAND_BYTES, MAX_REPORT_BYTES, Delivery, Report, Turn
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.resources.schema import in_bytes
from agentsession.domain.resources.session import AgentSession
from agentsession.session import prompts
from dev.bench.report import ROUNDS, ratios, show

_PASSES = 200


def measure(pull: PullRequest) -> None:
    now = datetime.now(UTC)
    source = {"url": "https://github.com/acme/shop", "secretName": "git"}
    policy = Policy(ProjectSpec.model_validate({"repository": source, "agent": {}}), default_branch="main")
    metadata = {"namespace": "bench", "name": "crowded", "uid": "1", "creationTimestamp": now}
    session = AgentSession.model_validate({"metadata": metadata, "spec": {"project": "shop", "prompt": "Go"}})
    session = session.replace(status=decide(session, policy, Facts(), now).status)
    claim = Claim(session.identity, "3", size=in_bytes(policy.spec.workspace.size))
    pod = Pod(session.identity, "2", Role.AGENT, now, serves="1", revision=policy.revision, node="node")
    ledger, sent, frames = Ledger(count=1), list[Feedback](), [0]

    while True:
        now += timedelta(seconds=1)
        turn, work = Turn(number=ledger.count, finished=True), Work(head=pull.head_sha, commits=1)
        report = Report(briefed=True, ledger=ledger, turn=turn, work=work)
        link, read = Link(pod.uid, report, now), ForgeRead(pull, now, now)
        facts = Facts(pod=pod, claim=claim, link=link, forge=read)
        decision = decide(session, policy, facts, now)
        session = session.replace(status=decision.status)
        if not (delivery := next((each for each in decision.effects if isinstance(each, Deliver)), None)):
            break
        ledger = delivery.ledger
        sent += delivery.feedback
        frames.append(len(Delivery(ledger=ledger, text=prompts.review(delivery.feedback)).model_dump_json()))

    every = len(pull.feedback)
    show("reviews and comments sent without a person's help", [len(set(sent))], at_least=every)
    show("in turns", [len(frames) - 1])
    show("the largest message's frame", [max(frames) / 1024], "KiB", at_most=MAX_COMMAND_BYTES / 1024)
    show("the last report's", [len(report.model_dump_json()) / 1024], "KiB", at_most=MAX_REPORT_BYTES / 1024)
    show("the status", [len(orjson.dumps(session.status.to_json())) / 1024], "KiB")

    def microseconds(shown: PullRequest) -> float:
        once = partial(decide, session, policy, replace(facts, forge=ForgeRead(shown, now, now)), now)
        return timeit.timeit(once, number=_PASSES) / _PASSES * 1e6

    plain = replace(pull, feedback=(), checks=pull.checks[:3])
    ours, baseline = zip(*((microseconds(pull), microseconds(plain)) for _ in range(ROUNDS)), strict=True)
    show("`decide`", ours, "µs")
    show("  / that with three checks and no comment", ratios(ours, baseline), "x")
