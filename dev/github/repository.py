"""One repository, stored in the shape of GitHub's schema, with methods for what people and CI do to it."""

from collections.abc import AsyncIterator, Callable
from datetime import datetime
from itertools import count
from secrets import token_hex
from typing import Any

from dev.github.resolver import FieldError, Json

_IDS = count(1)


def actor(login: str) -> Json:
    """Returns the GraphQL actor for a login. GraphQL leaves the `[bot]` off an App's login."""
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


class Repository:
    def __init__(self, full_name: str, url: str, nodes: dict[str, Json], now: Callable[[], datetime]) -> None:
        self.full_name, self.url = full_name, url
        self._nodes, self._now = nodes, now
        self.roles: dict[str, str] = {}
        self.items: dict[int, Json] = {}
        """Issues and pull requests. Set a field to a FieldError to make it fail."""
        self.branches: dict[str, Json] = {"main": {"oid": token_hex(20), "__typename": "Commit"}}
        self.protected_checks: list[str] = []
        self.ruleset_checks: list[str] = []
        self.runs: dict[int, Json] = {}
        self.logs: dict[int, Callable[[], AsyncIterator[bytes]]] = {}
        self._labels: dict[str, Json] = {}
        self.node = self._make(
            "Repository",
            pullRequest=lambda number: self.item(number, "PullRequest"),
            issue=lambda number: self.item(number, "Issue"),
            issueOrPullRequest=self.item,
            pullRequests=lambda **_: [each for each in self.items.values() if "headRefName" in each],
            label=lambda name: self._labels.get(name.casefold()),
        )

    def item(self, number: int, kind: str = "") -> Json:
        if (found := self.items.get(number)) is None or kind not in ("", found["__typename"]):
            raise FieldError("NOT_FOUND", f"Could not resolve to a {kind} with the number of {number}.")
        return found

    def fill(self, pull_requests: int) -> list[Json]:
        """Opens pull requests, each with three checks, a review with an inline comment, and a comment."""
        self.roles["reviewer"] = "write"
        pulls = []
        for _ in range(pull_requests):
            self.push(branch := f"agent/{token_hex(4)}")
            pulls.append(pull := self.open_pull(branch))
            for name in ("lint", "test", "build"):
                self.run_check(pull["number"], name, "SUCCESS")
            self.review(pull["number"], "reviewer", "COMMENTED", "Nearly.", {("a.txt", 1): "Rename this."})
            self.comment(pull["number"], "reviewer", "Thank you.")
        return pulls

    def push(self, branch: str) -> str:
        head = self.branches.setdefault(branch, {"__typename": "Commit"})
        head["oid"] = sha = token_hex(20)
        for pull in self.items.values():
            if pull.get("headRefName") == branch and pull["state"] == "OPEN":
                pull["timelineItems"].append(self._make("PullRequestCommit"))
                self._touch(pull, headRefOid=sha, statusCheckRollup=None)
        return sha

    def open_pull(self, branch: str, base: str = "main", *, fork: bool = False, **fields: Any) -> Json:
        pull = self._open(
            "PullRequest",
            headRefName=branch,
            headRefOid=token_hex(20) if fork else self.branches[branch]["oid"],
            isCrossRepository=fork,
            baseRefName=base,
            baseRefOid=self.branches[base]["oid"],
            baseRef={"target": self.branches[base]},
            isDraft=False,
            mergeable="MERGEABLE",
            mergeStateStatus="CLEAN",
            reviewDecision=None,
            statusCheckRollup=None,
            reviews=[],
            reviewThreads=[],
            reviewRequests=[],
        )
        pull.update(fields)
        return pull

    def open_issue(self, title: str, body: str = "", by: str = "owner") -> Json:
        return self._open("Issue", title=title, body=body, author=actor(by), lastEditedAt=None)

    def close(self, number: int, state: str = "CLOSED") -> None:
        self._touch(self.items[number], state=state)

    def comment(self, number: int, by: str, body: str) -> Json:
        item = self.items[number]
        item["comments"].append(comment := self._make_comment("IssueComment", by, body))
        item["timelineItems"].append(comment)
        self._touch(item, totalCommentsCount=item["totalCommentsCount"] + 1)
        return comment

    def review(
        self,
        number: int,
        by: str,
        state: str,
        body: str = "",
        lines: dict[tuple[str, int], str] | None = None,
    ) -> Json:
        pull, is_draft = self.items[number], state == "PENDING"
        at = None if is_draft else self._timestamp()
        commit = {"oid": pull["headRefOid"]}
        review = self._make_comment("PullRequestReview", by, body, state=state, submittedAt=at, commit=commit)
        pull["reviews"].append(review)
        pull["timelineItems"].append(review)
        for (path, line), text in (lines or {}).items():
            comment_state = "PENDING" if is_draft else "SUBMITTED"
            comment = self._make_comment(
                "PullRequestReviewComment", by, text, state=comment_state, publishedAt=at
            )
            place = {"path": path, "line": line, "originalLine": line, "isResolved": False}
            pull["reviewThreads"].append(self._make("PullRequestReviewThread", comments=[comment], **place))
        if not is_draft:
            self._touch(pull)
        return review

    def request_review(self, number: int) -> None:
        pull = self.items[number]
        pull["reviewRequests"].append(self._make("ReviewRequest"))
        pull["timelineItems"].append(self._make("ReviewRequestedEvent"))
        self._touch(pull)

    def dismiss(self, number: int) -> None:
        """Dismisses the latest review."""
        pull = self.items[number]
        pull["reviews"][-1]["state"] = "DISMISSED"
        pull["timelineItems"].append(self._make("ReviewDismissedEvent"))
        self._touch(pull)

    def run_check(
        self, number: int, name: str, conclusion: str | None, workflow: str | None = "CI", event: str = "push"
    ) -> Json:
        """Adds a check run, which belongs to another App than Actions if there is no `workflow`.

        As on GitHub, the pull request's `updatedAt` doesn't change.
        """
        started = {"event": event, "workflow": {"id": workflow}} if workflow else None
        suite = {"app": {"slug": "github-actions" if workflow else "scanner"}, "workflowRun": started}
        run = self._make("CheckRun", name=name, conclusion=conclusion, checkSuite=suite, title=None)
        run.update(detailsUrl=None, summary=None, text=None, steps=[{"name": "Set up job"}])
        self.runs[run["databaseId"]] = run
        self._contexts(number).append(run)
        return run

    def set_status(self, number: int, context: str, state: str, url: str | None = None) -> None:
        status = self._make("StatusContext", context=context, state=state, description=None, targetUrl=url)
        contexts = self._contexts(number)
        contexts[:] = [*(each for each in contexts if each.get("context") != context), status]

    def label(self, number: int, name: str, by: str) -> None:
        key, item = name.casefold(), self.items[number]
        if key not in self._labels:
            self._labels[key] = self._make(
                "Label", name=name, issues=lambda **_: self._issues_with_label(key)
            )
        if any(each is self._labels[key] for each in item["labels"]):
            return
        item["labels"].append(self._labels[key])
        item["timelineItems"].append(self._make("LabeledEvent", label=self._labels[key], actor=actor(by)))
        self._touch(item)

    def unlabel(self, number: int) -> None:
        self._touch(self.items[number], labels=[])

    def edit(self, number: int, by: str, title: str, body: str) -> None:
        """Edits an issue. As on GitHub, the first edit also adds the original text to the history."""
        issue = self.items[number]
        edits = issue["userContentEdits"]
        if title != issue["title"]:
            issue["timelineItems"].append(self._make("RenamedTitleEvent", previousTitle=issue["title"]))
        original = [] if edits else [(issue["createdAt"], issue["author"], issue["body"])]
        for at, editor, text in (*original, (self._timestamp(), actor(by), body)):
            edits.insert(0, {"editedAt": at, "editor": editor, "diff": text, "deletedAt": None})
        self._touch(issue, title=title, body=body, lastEditedAt=self._timestamp())

    def _issues_with_label(self, key: str) -> list[Json]:
        issues = (each for each in self.items.values() if each["__typename"] == "Issue")
        return [issue for issue in issues if any(each is self._labels[key] for each in issue["labels"])]

    def _contexts(self, number: int) -> list[Json]:
        pull = self.items[number]
        pull["statusCheckRollup"] = pull["statusCheckRollup"] or self._make("StatusCheckRollup", contexts=[])
        contexts: list[Json] = pull["statusCheckRollup"]["contexts"]
        return contexts

    def _open(self, kind: str, **fields: Any) -> Json:
        number = max(self.items, default=0) + 1
        item = self.items[number] = self._make(
            kind, number=number, state="OPEN", body="", totalCommentsCount=0
        )
        item.update(comments=[], labels=[], assignees=[], timelineItems=[], userContentEdits=[])
        self._touch(item, **fields)
        return item

    def _make_comment(self, kind: str, by: str, body: str, **fields: Any) -> Json:
        return self._make(kind, author=actor(by), body=body, **fields)

    def _make(self, kind: str, **fields: Any) -> Json:
        serial = next(_IDS)
        node = {"__typename": kind, "id": f"{kind}_{serial}", "url": f"{self.url}/{kind}/{serial}"}
        made: Json = node | {
            "databaseId": serial,
            "fullDatabaseId": str(serial),
            "createdAt": self._timestamp(),
        }
        self._nodes[made["id"]] = made
        made.update(fields)
        return made

    def _touch(self, item: Json, **fields: Any) -> None:
        item.update(fields, updatedAt=self._timestamp())

    def _timestamp(self) -> str:
        return self._now().strftime("%Y-%m-%dT%H:%M:%SZ")
