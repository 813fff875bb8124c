"""Labelled issues, each with the title and body that whoever labelled it saw."""

from datetime import datetime

from agentsession.adapters.forges.api import Api
from agentsession.adapters.forges.calls import together, unless_refused
from agentsession.adapters.forges.github.graph import ACTOR, Ask, Graph, Paged, author_of
from agentsession.adapters.forges.memory import Memory
from agentsession.adapters.forges.people import People
from agentsession.domain.base import Json
from agentsession.domain.forge import LabelledIssue

_WEIGHT = 6  # An issue names two lists, but brings its text up to eleven times.
_DETAIL_SECONDS = 1800

_ISSUES = Paged(
    "Label",
    "issues",
    "number updatedAt",
    filters="states: OPEN, orderBy: {field: CREATED_AT, direction: ASC}",
)
_EVENTS = Paged(
    "Issue",
    "timelineItems",
    f"""... on LabeledEvent {{ id createdAt label {{ id }} actor {ACTOR} }}
    ... on RenamedTitleEvent {{ previousTitle }}""",
    filters="itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]",
)
_EDITS = Paged("Issue", "userContentEdits", f"editedAt deletedAt diff editor {ACTOR}")
_ISSUE = f"""fragment issue on Issue {{
  id number url title body createdAt updatedAt lastEditedAt {_EVENTS.page()} {_EDITS.page(10)}
}}"""


class Intake:
    def __init__(self, api: Api, graph: Graph, people: People) -> None:
        self._api = api
        self._graph = graph
        self._people = people
        self._known: Memory[object, LabelledIssue] = Memory(_DETAIL_SECONDS, lambda it: 1000 + len(it.body))
        self._found_some = False

    async def labelled(self, name: str) -> list[LabelledIssue]:
        issues = await self._list(name) if self._found_some or await self._may_be_in_use(name) else []
        self._found_some = bool(issues)
        return issues

    async def _may_be_in_use(self, name: str) -> bool:
        """Free while the answer stays the same. It counts pull requests too, and splits a name at commas."""
        api = self._api
        return "," in name or bool(await api.get(f"{api.repo}/issues", state="open", labels=name, per_page=1))

    async def _list(self, name: str) -> list[LabelledIssue]:
        label = await self._graph.one(Ask(f"label(name: $key) {{ id {_ISSUES.page()} }}", name))
        if label is None:
            return []
        issues = {
            each["number"]: self._known.recall(each["number"], (label["id"], each["updatedAt"]))
            for each in await self._graph.whole(_ISSUES, label)
        }
        began = self._api.now
        due = (number for number, known in issues.items() if not known)
        answers = await self._graph.many(
            {number: Ask("issue(number: $key) { ...issue }", number, _WEIGHT, _ISSUE) for number in due}
        )
        changed = [issue for issue in map(unless_refused, answers.values()) if issue]
        described = await together(self._describe(issue, label["id"]) for issue in changed)
        for issue, description in zip(changed, described, strict=True):
            issues[description.number] = description
            if self._api.is_past(issue["updatedAt"], as_of=began):
                self._known.keep(description.number, (label["id"], issue["updatedAt"]), description)
        return [issue for issue in issues.values() if issue]

    async def _describe(self, issue: Json, label_id: str) -> LabelledIssue:
        labelling, title = None, None
        for event in await self._graph.whole(_EVENTS, issue):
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
            labelled_at=labelled_at,
            labelled_by=labeller.login,
            labeller_can_write=await self._people.can_write(labeller),
            text_trusted=body is not None,
        )

    async def _trusted_body(self, issue: Json, labelled_at: datetime) -> str | None:
        """An edit in the very second of the labelling counts as after it."""
        if not issue["lastEditedAt"] or datetime.fromisoformat(issue["lastEditedAt"]) < labelled_at:
            return str(issue["body"])
        # They come newest first, and the oldest is the issue as it was opened.
        edits = (await self._graph.whole(_EDITS, issue))[::-1]
        edits.sort(key=lambda edit: edit["editedAt"])
        later = [edit for edit in edits[1:] if datetime.fromisoformat(edit["editedAt"]) >= labelled_at]
        if not later:
            return None
        stood = edits[-len(later) - 1]
        # `diff` holds the whole text. The schema doesn't promise so, hence the comparison.
        if not stood["deletedAt"] and edits[-1]["diff"] == issue["body"]:
            return str(stood["diff"] or "")
        by_writers = await together(self._people.can_write(author_of(edit["editor"])) for edit in later)
        return issue["body"] if all(by_writers) else None
