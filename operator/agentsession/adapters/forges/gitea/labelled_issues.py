"""Lists labelled issues on Gitea, and decides whether each one's text can be trusted.

Gitea's API has no history of an issue's text, and doesn't say when the text was edited.
"""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.concurrency import gather_or_cancel
from agentsession.adapters.forges.gitea.write_access import author_of
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.domain.base import Json
from agentsession.domain.forge import LabelledIssue

# Deleting an issue or a label changes no timestamp, so everything is listed again this often.
_RELIST_SECONDS = 300
# Gitea timestamps an event and its issue separately, in whole seconds, so they can differ by this much.
_TIMESTAMP_TOLERANCE = timedelta(seconds=1)


class GiteaIssueReader:
    def __init__(self, api: ForgeApi, permissions: AuthorPermissions) -> None:
        self._api = api
        self._permissions = permissions
        self._label = ""
        self._cached: dict[int, tuple[str | None, LabelledIssue]] = {}
        self._since = api.now
        self._relist_at = 0.0

    async def labels(self) -> list[Json]:
        return await self._api.get_all(f"{self._api.repo}/labels")

    async def labelled(self, label: str) -> list[LabelledIssue]:
        api = self._api
        if label != self._label:
            self._label, self._cached, self._relist_at = label, {}, 0
        if time.monotonic() < self._relist_at:
            since = self._since.isoformat()
            changed = await api.get(f"{api.repo}/issues", type="issues", state="all", since=since, limit=1)
            if not changed:
                return [issue for _, issue in self._cached.values()]

        names = {each["name"] for each in await self.labels() if self._is_wanted_label(each)} or {label}
        started = api.now - _TIMESTAMP_TOLERANCE
        issues = {issue["number"]: issue for name in names for issue in await self._list(name)}
        # A list that changes between two pages can skip an issue, and a missing issue ends its session. So
        # read each missing issue directly.
        for number in self._cached.keys() - issues.keys():
            issue = await api.get_if_allowed(f"{api.repo}/issues/{number}")
            if issue and issue["state"] == "open" and self._has_label(issue):
                issues[number] = issue
        numbers = sorted(issues)
        described = await gather_or_cancel(self._describe(issues[number], started) for number in numbers)
        self._cached = dict(zip(numbers, described, strict=True))
        self._since, self._relist_at = started, time.monotonic() + _RELIST_SECONDS
        return [issue for _, issue in described]

    def _is_wanted_label(self, label: Json | None) -> bool:
        return label is not None and label["name"].casefold() == self._label.casefold()

    def _has_label(self, issue: Json) -> bool:
        return any(map(self._is_wanted_label, issue["labels"]))

    async def _list(self, name: str) -> list[Json]:
        """Returns the open issues that have the label.

        It also filters them itself, because Gitea splits the filter at commas and ignores a name that it
        doesn't know.
        """
        found, label_filter = [], "" if "," in name else name
        async for page in self._api.pages(
            f"{self._api.repo}/issues", type="issues", state="open", labels=label_filter
        ):
            matching = list(filter(self._has_label, page))
            if label_filter and not matching:
                break
            found += matching
        return found

    async def _describe(self, issue: Json, started: datetime) -> tuple[str | None, LabelledIssue]:
        """Returns the issue's fingerprint for the cache, and the issue.

        The fingerprint is None if the issue changed so recently that it could change again under the same
        timestamp.
        """
        fingerprint, earlier = self._cached.get(issue["number"], (None, None))
        if earlier and fingerprint == issue["updated_at"]:
            return fingerprint, earlier
        updated = datetime.fromisoformat(issue["updated_at"])
        event = await self._latest_labelling(issue["number"])
        labelled_at = datetime.fromisoformat((event or issue)["created_at"])
        # Only its author and people with write access can edit an issue.
        untouched = updated <= labelled_at + _TIMESTAMP_TOLERANCE
        current = LabelledIssue(
            number=issue["number"],
            url=issue["html_url"],
            title=issue["title"],
            body=issue["body"],
            event_id=str(event["id"]) if event else "",
            labelled_by=author_of(event).login if event else "",
            labeller_can_write=event is not None and await self._permissions.can_write(author_of(event)),
            text_trusted=untouched or await self._permissions.can_write(author_of(issue)),
        )
        if earlier and earlier.text_trusted and earlier.event_id == current.event_id:
            current = replace(current, title=earlier.title, body=earlier.body, text_trusted=True)
        return issue["updated_at"] if updated < started else None, current

    async def _latest_labelling(self, number: int) -> Json | None:
        latest = None
        # Read until a page is empty: hidden events shorten a page, and Gitea's total counts only that page.
        for page in count(1):
            events = await self._api.get(f"{self._api.repo}/issues/{number}/timeline", page=page, limit=50)
            if not events:
                break
            for event in events:
                if (
                    event["type"] == "label"
                    and event["body"] == "1"
                    and self._is_wanted_label(event["label"])
                ):
                    latest = event
        return latest
