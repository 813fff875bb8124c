"""Lists labelled issues on GitHub, each with the title and body that it had when it was labelled."""

from datetime import datetime

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.concurrency import gather_or_cancel, raise_if_refused
from agentsession.adapters.forges.fingerprint_cache import FingerprintCache
from agentsession.adapters.forges.github.graphql import ACTOR, GraphQLClient, PagedList, Selection, author_of
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.domain.base import Json
from agentsession.domain.forge import LabelledIssue

_WEIGHT = 6  # An issue selects only two lists, but its answer has up to eleven copies of its text.
_DETAIL_SECONDS = 1800

_ISSUES = PagedList(
    "Label",
    "issues",
    "number updatedAt",
    filters="states: OPEN, orderBy: {field: CREATED_AT, direction: ASC}",
)
_EVENTS = PagedList(
    "Issue",
    "timelineItems",
    f"""... on LabeledEvent {{ id createdAt label {{ id }} actor {ACTOR} }}
    ... on RenamedTitleEvent {{ previousTitle }}""",
    filters="itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]",
)
_EDITS = PagedList("Issue", "userContentEdits", f"editedAt deletedAt diff editor {ACTOR}")
_ISSUE = f"""fragment issue on Issue {{
  id number url title body createdAt updatedAt lastEditedAt {_EVENTS.page()} {_EDITS.page(10)}
}}"""


class GitHubIssueReader:
    def __init__(self, api: ForgeApi, graphql: GraphQLClient, permissions: AuthorPermissions) -> None:
        self._api = api
        self._graphql = graphql
        self._permissions = permissions
        self._cache: FingerprintCache[object, LabelledIssue] = FingerprintCache(
            _DETAIL_SECONDS, lambda it: 1000 + len(it.body)
        )
        self._found_some = False

    async def labelled(self, name: str) -> list[LabelledIssue]:
        issues = await self._list(name) if self._found_some or await self._may_be_in_use(name) else []
        self._found_some = bool(issues)
        return issues

    async def _may_be_in_use(self, name: str) -> bool:
        """Returns False if no open issue has the label.

        The REST request costs no quota while its answer is unchanged. It also matches pull requests, and
        can't filter by a name with a comma, so True is only a maybe.
        """
        api = self._api
        return "," in name or bool(await api.get(f"{api.repo}/issues", state="open", labels=name, per_page=1))

    async def _list(self, name: str) -> list[LabelledIssue]:
        label = await self._graphql.select(Selection(f"label(name: $key) {{ id {_ISSUES.page()} }}", name))
        if label is None:
            return []
        issues = {
            each["number"]: self._cache.get(each["number"], (label["id"], each["updatedAt"]))
            for each in await self._graphql.all_nodes(_ISSUES, label)
        }
        began = self._api.now
        stale = (number for number, cached in issues.items() if not cached)
        answers = await self._graphql.select_many(
            {
                number: Selection("issue(number: $key) { ...issue }", number, _WEIGHT, _ISSUE)
                for number in stale
            }
        )
        changed = [issue for issue in map(raise_if_refused, answers.values()) if issue]
        described = await gather_or_cancel(self._describe(issue, label["id"]) for issue in changed)
        for issue, description in zip(changed, described, strict=True):
            issues[description.number] = description
            if self._api.is_final(issue["updatedAt"], as_of=began):
                self._cache.put(description.number, (label["id"], issue["updatedAt"]), description)
        return [issue for issue in issues.values() if issue]

    async def _describe(self, issue: Json, label_id: str) -> LabelledIssue:
        labelling, title = None, None
        for event in await self._graphql.all_nodes(_EVENTS, issue):
            if "previousTitle" in event:
                title = title or event["previousTitle"]
            elif event["label"]["id"] == label_id:
                labelling, title = event, None
        labelled_at = datetime.fromisoformat((labelling or issue)["createdAt"])
        labeller = author_of(labelling["actor"] if labelling else None)
        body = await self._trusted_body(issue, labelled_at)
        return LabelledIssue(
            number=issue["number"],
            url=issue["url"],
            title=title or issue["title"],
            body=issue["body"] if body is None else body,
            event_id=labelling["id"] if labelling else "",
            labelled_by=labeller.login,
            labeller_can_write=await self._permissions.can_write(labeller),
            text_trusted=body is not None,
        )

    async def _trusted_body(self, issue: Json, labelled_at: datetime) -> str | None:
        """Returns the body as it was when labelled, or the current body if only writers edited it since.

        It returns None if neither is possible. An edit in the same second as the labelling counts as after
        it.
        """
        if not issue["lastEditedAt"] or datetime.fromisoformat(issue["lastEditedAt"]) < labelled_at:
            return str(issue["body"])
        # GitHub lists edits newest first. The oldest is the issue as it was opened.
        edits = (await self._graphql.all_nodes(_EDITS, issue))[::-1]
        edits.sort(key=lambda edit: edit["editedAt"])
        later = [edit for edit in edits[1:] if datetime.fromisoformat(edit["editedAt"]) >= labelled_at]
        if not later:
            return None
        at_labelling = edits[-len(later) - 1]
        # In practice `diff` is the whole text. The schema doesn't promise that, so check it on the last edit.
        if not at_labelling["deletedAt"] and edits[-1]["diff"] == issue["body"]:
            return str(at_labelling["diff"] or "")
        by_writers = await gather_or_cancel(
            self._permissions.can_write(author_of(edit["editor"])) for edit in later
        )
        return issue["body"] if all(by_writers) else None
