"""Check runs and commit statuses: which of them count, which are required, and the logs behind them."""

import asyncio
from urllib.parse import quote

from cachetools import LRUCache, TTLCache
from yarl import URL

from agentsession.adapters.forges.api import Api
from agentsession.adapters.forges.calls import together
from agentsession.adapters.forges.github.graph import Paged
from agentsession.adapters.forges.logs import excerpt_of, fetch_excerpt
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, CheckState

CONTEXTS = Paged(
    "StatusCheckRollup",
    "contexts",
    """__typename
    ... on StatusContext { id context state description targetUrl createdAt }
    ... on CheckRun {
      databaseId name conclusion title detailsUrl url
      checkSuite { app { slug } workflowRun { event workflow { id } } }
    }""",
)
# All else is pending: still running, cancelled, stale, waiting for a person, or never started.
_STATES = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), CheckState.PASSED),
    **dict.fromkeys(("FAILURE", "ERROR", "TIMED_OUT"), CheckState.FAILED),
}
_RULES_SECONDS = 300


class Checks:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._started: LRUCache[int, bool] = LRUCache(20_000)
        self._required: TTLCache[str, frozenset[str]] = TTLCache(1000, _RULES_SECONDS)
        self._asking = asyncio.Lock()

    async def among(self, contexts: list[Json]) -> tuple[Check, ...]:
        runs = _newest([each for each in contexts if each["__typename"] == "CheckRun"])
        # GitHub itself keeps only the newest status of each context.
        statuses = [_status(each) for each in contexts if each["__typename"] == "StatusContext"]
        failed_jobs = [r["databaseId"] for r in runs if r["conclusion"] == "FAILURE" and _is_job(r)]
        started = dict(zip(failed_jobs, await together(map(self._has_started, failed_jobs)), strict=True))
        checks = [*(_run(each, started=started.get(each["databaseId"], True)) for each in runs), *statuses]
        return tuple(sorted(checks, key=lambda check: (check.name, check.run_id)))

    async def required(self, branch: str) -> frozenset[str]:
        """By the branch's protection and by rulesets, both of which anyone who can read may see here."""
        async with self._asking:
            if (names := self._required.get(branch)) is None:
                api, path = self._api, quote(branch)
                described = await api.get_if_allowed(f"{api.repo}/branches/{path}") or {}
                rules = await api.get_if_allowed(f"{api.repo}/rules/branches/{path}", per_page=100) or []
                protected = described.get("protection", {}).get("required_status_checks", {})
                names = self._required[branch] = frozenset(protected.get("contexts", ())) | {
                    check["context"]
                    for rule in rules
                    if rule["type"] == "required_status_checks"
                    for check in rule["parameters"]["required_status_checks"]
                }
        return names

    def forget_rules(self) -> None:
        self._required.clear()

    async def log_excerpt(self, check: Check) -> str:
        """A check's own URL is never fetched: whoever reports a check chooses it."""
        api, (kind, _, number) = self._api, check.run_id.partition("/")
        if kind == "job":
            return await fetch_excerpt(api, URL(f"{api.repo}/actions/jobs/{number}/logs"), follow=True)
        if kind == "run" and (run := await api.get_if_allowed(f"{api.repo}/check-runs/{number}")):
            return excerpt_of("\n".join(filter(None, (run["output"]["summary"], run["output"]["text"]))))
        return ""

    async def _has_started(self, job: int) -> bool:
        """A job that billing stopped is called a failure, but has no steps."""
        if job not in self._started:
            found = await self._api.get_if_allowed(f"{self._api.repo}/actions/jobs/{job}")
            self._started[job] = found is None or found.get("steps") != []
        return self._started[job]


def _newest(runs: list[Json]) -> list[Json]:
    """A workflow that two events start makes two checks, unless the later run cancelled the earlier."""
    newest: dict[tuple[object, ...], dict[str, Json]] = {}
    for run in sorted(runs, key=lambda run: run["databaseId"]):
        app, started = run["checkSuite"]["app"], run["checkSuite"]["workflowRun"]
        check = app and app["slug"], started and started["workflow"]["id"], run["name"]
        standing = {event: r for event, r in newest.get(check, {}).items() if r["conclusion"] != "CANCELLED"}
        newest[check] = standing | {started["event"] if started else "": run}
    return [run for by_event in newest.values() for run in by_event.values()]


def _is_job(run: Json) -> bool:
    return run["checkSuite"]["workflowRun"] is not None


def _run(run: Json, *, started: bool) -> Check:
    state = _STATES.get(run["conclusion"], CheckState.PENDING) if started else CheckState.PENDING
    run_id = f"{'job' if _is_job(run) else 'run'}/{run['databaseId']}"
    return Check(run["name"], state, run_id, run["title"] or "", run["detailsUrl"] or run["url"])


def _status(status: Json) -> Check:
    return Check(
        name=status["context"],
        state=_STATES.get(status["state"], CheckState.PENDING),
        run_id=f"status/{status['id']}/{status['createdAt']}",
        description=status["description"] or "",
        url=status["targetUrl"] or "",
    )
