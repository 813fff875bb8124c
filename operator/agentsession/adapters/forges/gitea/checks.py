"""Reads commit statuses, which are Gitea's only kind of check, and their logs."""

import re

from yarl import URL

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.logs import fetch_excerpt, fetch_public_excerpt
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, CheckState

_STATES = {
    "success": CheckState.PASSED,
    "warning": CheckState.PASSED,
    "skipped": CheckState.PASSED,
    "failure": CheckState.FAILED,
    "error": CheckState.FAILED,
}
# Gitea Actions reports a cancelled job as a failure with this description.
_CANCELLED = "Has been cancelled"
_ACTIONS_JOB = re.compile(r"(/actions/runs/\d+)/jobs/\d+$")


class GiteaChecks:
    def __init__(self, api: ForgeApi, site: str) -> None:
        self._api = api
        self._site = site

    async def for_commit(self, sha: str) -> tuple[Check, ...]:
        """Returns the newest status of each context, which is all that the combined status contains."""
        statuses = await self._api.get_all(f"{self._api.repo}/commits/{sha}/status", within="statuses")
        return tuple(self._check(sha, each) for each in sorted(statuses, key=lambda each: each["context"]))

    def _check(self, sha: str, status: Json) -> Check:
        url, cancelled = status["target_url"], status["description"] == _CANCELLED
        return Check(
            name=status["context"],
            state=CheckState.PENDING if cancelled else _STATES.get(status["status"], CheckState.PENDING),
            run_id=f"{sha}/{status['id']}",
            description=status["description"],
            url=f"{URL(self._site).origin()}{url}" if url.startswith("/") else url,
        )

    async def log_excerpt(self, check: Check) -> str:
        api = self._api
        try:
            url = URL(check.url).with_user(None)
            origin = url.origin()
        except ValueError:
            return ""
        if (job := _ACTIONS_JOB.search(url.path)) and f"/{api.repository}/".lower() in url.path.lower():
            return await self._job_log(check.run_id.partition("/")[0], run=job[1], job=job[0])
        site = URL(self._site)
        if (origin.scheme, origin.host, origin.port) != (site.scheme, site.host, site.port):
            return ""
        # Whoever sets a status chooses its URL, so the token is sent only to this repository's paths.
        own_paths = tuple(f"{URL(home).path}/".lower() for home in (api.repo, f"{site}/{api.repository}"))
        if url.path.lower().startswith(own_paths) and ".." not in url.path:
            return await fetch_excerpt(api, url, follow=False)
        return await fetch_public_excerpt(api.http, url, follow=False)

    async def _job_log(self, sha: str, *, run: str, job: str) -> str:
        """Returns an excerpt of an Actions job's log.

        The status links to the job by its position in the run, but the log's URL needs the job's id.
        """
        actions = f"{self._api.repo}/actions"
        runs = await self._api.get_all(f"{actions}/runs", within="workflow_runs", head_sha=sha)
        for found in (each for each in runs if each["html_url"].endswith(run)):
            for each in await self._api.get_all(f"{actions}/runs/{found['id']}/jobs", within="jobs"):
                if each["html_url"].endswith(job):
                    return await fetch_excerpt(
                        self._api, URL(f"{actions}/jobs/{each['id']}/logs"), follow=True
                    )
        return ""
