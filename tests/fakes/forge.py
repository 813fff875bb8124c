"""An in-memory Forge and Notifier."""

from dataclasses import replace

from agentsession.domain.forge import Issue, LabelledIssue, PullRequest, opened_for
from agentsession.domain.states import PrState
from agentsession.ports import ForgeError, PortError


class FakeForge:
    quota = None

    def __init__(self):
        self.heads, self.pulls, self.proposals, self.comments, self.logs = {}, {}, {}, {}, {}
        self.trouble = None
        self.token = None
        self.issues, self.locked, self.hides_issues = {}, set(), False

    def push(self, branch, sha):
        self.heads[branch] = sha
        if (pull := self.latest(branch)) and pull.state == PrState.OPEN:
            self.change(pull.number, head_sha=sha, checks=())

    def change(self, number, **changes):
        self.pulls[number] = replace(self.pulls[number], **changes)

    def latest(self, branch):
        numbers = [number for number, new in self.proposals.items() if new.branch == branch]
        return self.pulls[numbers[-1]] if numbers else None

    def label(self, number, body="They round up."):
        url = f"https://forge.example/issues/{number}"
        self.issues[number] = LabelledIssue(number, url, "Fix totals", body, "1", "dev", True, True)

    def labelled(self, label):
        if self.hides_issues:
            raise ForgeError("the token may not read issues")
        return self._answer(list(self.issues.values()))

    def said(self, number):
        [text] = [text for (at, _), text in self.comments.items() if at == number]
        return text

    def default_branch(self):
        return self._answer("main")

    def git_token(self):
        return self._answer(self.token)

    def read(self, lookups, *, fresh=False):
        found = {
            each: self.pulls.get(each.number) if each.number else self.latest(each.branch) for each in lookups
        }
        return self._answer(found)

    def open(self, new):
        pull = self._answer(self.latest(new.branch))
        if pull and pull.state == PrState.OPEN:
            return pull.number
        number = len(self.pulls) + 1
        self.proposals[number] = new
        url, head = f"https://forge.example/pulls/{number}", self.heads[new.branch]
        self.pulls[number] = PullRequest(
            number,
            url,
            PrState.OPEN,
            head,
            base_branch="main",
            opened_for=opened_for(new.body),
            conflicts=False,
        )
        return number

    def merge(self, number, head_sha, method):
        if self._answer(self.pulls[number]).head_sha != head_sha:
            raise ForgeError("the head has moved")
        self.change(number, state=PrState.MERGED)

    def comment(self, number, key, text):
        if number in self.locked:
            raise ForgeError("the issue is locked")
        self.comments[number, key] = self._answer(text)

    def comment_text(self, number, key):
        return self._answer(self.comments.get((number, key)))

    def log_excerpt(self, check):
        return self._answer(self.logs.get(check.name, ""))

    def issue(self, number):
        return self._answer(
            Issue(number, "Totals are wrong", "They round up.", "https://forge.example/issue")
        )

    def _answer(self, answer):
        if self.trouble:
            raise ForgeError(self.trouble)
        return answer


class FakeNotifier:
    def __init__(self):
        self.received, self.broken = {}, False

    def notify(self, urls, notice_id, title, text):
        if self.broken:
            raise PortError("the receiver is down")
        self.received[notice_id] = (title, text)

    @property
    def titles(self):
        return [title for title, _ in self.received.values()]
