"""Reads check runs and commit statuses: the newest of each, which are required, and their logs."""

import asyncio
from urllib.parse import quote

from cachetools import LRUCache, TTLCache
from yarl import URL

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.concurrency import gather_or_cancel
from agentsession.adapters.forges.github.graphql import PagedList
from agentsession.adapters.forges.logs import excerpt_of, fetch_excerpt
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, CheckState

CONTEXTS = PagedList(
    "StatusCheckRollup",
    "contexts",
    """__typename
    ... on StatusContext { id context state description targetUrl createdAt }
    ... on CheckRun {
      databaseId name conclusion title detailsUrl url
      checkSuite { app { slug } workflowRun { event workflow { id } } }
    }""",
)
# Any other state counts as pending: running, cancelled, stale, waiting for a person, or never started.
_STATES = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), CheckState.PASSED),
    **dict.fromkeys(("FAILURE", "ERROR", "TIMED_OUT"), CheckState.FAILED),
}
_RULES_SECONDS = 300


class GitHubChecks:
    def __init__(self, api: ForgeApi) -> None:
        self._api = api
        self._started: LRUCache[int, bool] = LRUCache(20_000)
        self._required: TTLCache[str, frozenset[str]] = TTLCache(1000, _RULES_SECONDS)
        self._lock = asyncio.Lock()

    async def from_contexts(self, contexts: list[Json]) -> tuple[Check, ...]:
        runs = _newest([each for each in contexts if each["__typename"] == "CheckRun"])
        # GitHub itself keeps only the newest status of each context.
        statuses = [_check_from_status(each) for each in contexts if each["__typename"] == "StatusContext"]
        failed_jobs = [r["databaseId"] for r in runs if r["conclusion"] == "FAILURE" and _is_job(r)]
        started = dict(
            zip(failed_jobs, await gather_or_cancel(map(self._has_started, failed_jobs)), strict=True)
        )
        checks = [
            *(_check_from_run(each, started=started.get(each["databaseId"], True)) for each in runs),
            *statuses,
        ]
        return tuple(sorted(checks, key=lambda check: (check.name, check.run_id)))

    async def required(self, branch: str) -> frozenset[str]:
        """Returns the names of the checks that branch protection and rulesets require.

        Both endpoints need only read access.
        """
        async with self._lock:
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

    def clear_required(self) -> None:
        self._required.clear()

    async def log_excerpt(self, check: Check) -> str:
        """Returns an excerpt of an Actions job's log, or of another App's check output.

        It never fetches the check's own URL, because whoever reports a check chooses that.
        """
        api, (kind, _, number) = self._api, check.run_id.partition("/")
        if kind == "job":
            return await fetch_excerpt(api, URL(f"{api.repo}/actions/jobs/{number}/logs"), follow=True)
        if kind == "run" and (run := await api.get_if_allowed(f"{api.repo}/check-runs/{number}")):
            return excerpt_of("\n".join(filter(None, (run["output"]["summary"], run["output"]["text"]))))
        return ""

    async def _has_started(self, job: int) -> bool:
        """Returns False for a job that billing stopped. GitHub reports it as failed, but with no steps."""
        if job not in self._started:
            found = await self._api.get_if_allowed(f"{self._api.repo}/actions/jobs/{job}")
            self._started[job] = found is None or found.get("steps") != []
        return self._started[job]


def _newest(runs: list[Json]) -> list[Json]:
    """Returns the newest run of each check.

    A workflow that two events start counts as two checks, unless the later run cancelled the earlier one.
    """
    newest: dict[tuple[object, ...], dict[str, Json]] = {}
    for run in sorted(runs, key=lambda run: run["databaseId"]):
        app, workflow_run = run["checkSuite"]["app"], run["checkSuite"]["workflowRun"]
        check = app and app["slug"], workflow_run and workflow_run["workflow"]["id"], run["name"]
        not_cancelled = {
            event: r for event, r in newest.get(check, {}).items() if r["conclusion"] != "CANCELLED"
        }
        newest[check] = not_cancelled | {workflow_run["event"] if workflow_run else "": run}
    return [run for by_event in newest.values() for run in by_event.values()]


def _is_job(run: Json) -> bool:
    return run["checkSuite"]["workflowRun"] is not None


def _check_from_run(run: Json, *, started: bool) -> Check:
    state = _STATES.get(run["conclusion"], CheckState.PENDING) if started else CheckState.PENDING
    run_id = f"{'job' if _is_job(run) else 'run'}/{run['databaseId']}"
    return Check(run["name"], state, run_id, run["title"] or "", run["detailsUrl"] or run["url"])


def _check_from_status(status: Json) -> Check:
    return Check(
        name=status["context"],
        state=_STATES.get(status["state"], CheckState.PENDING),
        run_id=f"status/{status['id']}/{status['createdAt']}",
        description=status["description"] or "",
        url=status["targetUrl"] or "",
    )
