"""Drivers act on a repository as people and CI do, with the same methods for each forge."""

import asyncio
import time
from base64 import b64encode
from datetime import timedelta
from itertools import count

import aiohttp

from agentsession.domain.forge import Lookup, NewPullRequest, PullRequest
from agentsession.domain.states import PrState
from dev.gitea import Repository
from dev.gitea_process import PASSWORD
from dev.github.server import TOKEN
from dev.process import wait_until
from tests.fakes.forge import FakeForge
from tests.fakes.wire import Wire

BRANCH = "agent/x"
_NAMES = (f"app{n}" for n in count())


class Driver:
    def connect(self, **secret):
        """Returns a new adapter with empty caches, as after a restart."""
        return self.connect_to(self.kind, f"{self.url}.git", **(secret or {"token": self.token}))

    async def open_pull(self, body="", **options):
        self.sha = self.push(BRANCH)
        self.number = await self.forge.open(NewPullRequest(BRANCH, "main", "Change", body, **options))

    async def read(self, until=lambda pull: True, *, fresh=False):
        lookup = Lookup(BRANCH)
        async with asyncio.timeout(60):
            while not until(pull := (await self.forge.read([lookup], fresh=fresh))[lookup]):  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        return pull


class GiteaDriver(Driver):
    kind, bot, more_than_a_page = "gitea", "linter", 4

    def __init__(self, admin, token, connect_to):
        self.repo = Repository(admin, "acme", next(_NAMES))
        admin.call("POST", "/orgs/acme/repos", {"name": self.repo.name, "private": True, "auto_init": True})
        for user, permission in {
            "agent": "write",
            "reviewer": "write",
            "reader": "read",
            "linter": "read",
        }.items():
            self.repo.allow(user, permission)
        self.site, self.url, self.token, self.connect_to = (
            admin.url,
            f"{admin.url}/{self.repo}",
            token,
            connect_to,
        )
        self.forge = self.connect()
        self._labels = {}

    def advance_clock(self):
        """Waits until Gitea's timestamps, which count whole seconds, have moved on."""
        later = int(time.time()) + 2
        wait_until(lambda: time.time() > later, "Gitea's clock", every=0.05)

    def push(self, branch, repo=None):
        files = [{"operation": "create", "path": "a.txt", "content": b64encode(b"two\n").decode()}]
        return (repo or self.repo).call("POST", "/contents", {"new_branch": branch, "files": files})[
            "commit"
        ]["sha"]

    def delete_branch(self):
        self.repo.call("DELETE", f"/branches/{BRANCH}")

    def conflict(self):
        return self.repo.commit("main", {"a.txt": "three\n"})

    def open_pull_from_fork(self):
        stranger = self.repo.as_user("reader")
        stranger.call("POST", "/forks", {})
        self.push(BRANCH, Repository(stranger.gitea, "reader", self.repo.name))
        stranger.call("POST", "/pulls", {"head": f"reader:{BRANCH}", "base": "main", "title": "Theirs"})

    def close(self, number):
        self.repo.call("PATCH", f"/issues/{number}", {"state": "closed"})

    def labels_and_assignees(self):
        pull = self.repo.pull(self.number)
        return [each["name"] for each in pull["labels"]], [each["login"] for each in pull["assignees"] or ()]

    def check(self, name, outcome):
        state, description = ("failure", "Has been cancelled") if outcome == "cancelled" else (outcome, "")
        self.repo.set_status(self.sha, state, description, check=name)

    def require_check(self, name):
        rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": [name]}
        self.repo.call("POST", "/branch_protections", rule)

    def request_review(self):
        self.repo.call("POST", f"/pulls/{self.number}/requested_reviewers", {"reviewers": ["reviewer"]})

    def comment(self, by, body, number=None):
        self.repo.as_user(by).comment(number or self.number, body)

    def comments(self, number):
        return [each["body"] for each in self.repo.comments(number)]

    def review(self, by, state, body="", lines=None):
        verdict = {"CHANGES_REQUESTED": "REQUEST_CHANGES", "COMMENTED": "COMMENT"}.get(state, state)
        self.repo.as_user(by).review(self.number, verdict, body, lines)

    def dismiss(self):
        reviews = f"/pulls/{self.number}/reviews"
        self.repo.call(
            "POST", f"{reviews}/{self.repo.call('GET', reviews)[-1]['id']}/dismissals", {"message": "No"}
        )

    async def request_changes_without_text(self, lines):
        self.review("reviewer", "PENDING", "Unsent", lines)
        form = {"type": "reject", "content": "", "commit_id": self.sha}
        await self._browse(f"pulls/{self.number}/files/reviews/submit", form)

    async def resolve(self):
        reviews = f"/pulls/{self.number}/reviews"
        [comment] = self.repo.call("GET", f"{reviews}/{self.repo.call('GET', reviews)[-1]['id']}/comments")
        form = {"origin": "diff", "action": "Resolve", "comment_id": comment["id"]}
        await self._browse("issues/resolve_conversation", form)

    async def _browse(self, path, form):
        """Submits a web form as the reviewer, for actions that Gitea's API lacks."""
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
            login = {"user_name": "reviewer", "password": PASSWORD}
            await browser.post(f"{self.site}/user/login", data=login)
            form |= {cookie.key: cookie.value for cookie in browser.cookie_jar if cookie.key == "_csrf"}
            await browser.post(f"{self.url}/{path}", data=form, raise_for_status=True)

    def open_issue(self, title, body="", by="owner"):
        return self.repo.as_user(by).open_issue(title, body)

    def edit(self, number, by, title, body):
        self.repo.as_user(by).call("PATCH", f"/issues/{number}", {"title": title, "body": body})

    def new_label(self, name):
        self._labels[name] = self._labels.get(name) or self.repo.new_label(name)
        return self._labels[name]

    def label(self, number, name, by="reviewer"):
        self.repo.as_user(by).set_labels(number, self.new_label(name))

    def unlabel(self, number):
        self.repo.set_labels(number)


class GitHubDriver(Driver):
    kind, bot, more_than_a_page, token = "github", "linter[bot]", 101, TOKEN

    def __init__(self, stand_in, connect_to):
        self.stand_in, self.repo = stand_in, stand_in.create("acme/shop")
        self.repo.roles |= {"owner": "admin", "agent": "write", "reviewer": "maintain", "reader": "triage"}
        self.site, self.url, self.connect_to = stand_in.url, self.repo.url, connect_to
        self.forge = self.connect()
        self.push, self.close, self.edit = self.repo.push, self.repo.close, self.repo.edit
        self.unlabel = self.repo.unlabel

    @property
    def pull(self):
        return self.repo.items[self.number]

    def advance_clock(self, seconds=5):
        self.stand_in.ahead += timedelta(seconds=seconds)

    def delete_branch(self):
        del self.repo.branches[BRANCH]

    def conflict(self):
        self.pull.update(mergeable="CONFLICTING", mergeStateStatus="DIRTY")
        return self.repo.push("main")

    def open_pull_from_fork(self):
        self.repo.open_pull(BRANCH, fork=True)

    def labels_and_assignees(self):
        return [each["name"] for each in self.pull["labels"]], self.pull["assignees"]

    def check(self, name, outcome):
        return self.repo.run_check(self.number, name, None if outcome == "pending" else outcome.upper())

    def require_check(self, name):
        self.repo.protected_checks.append(name)

    def request_review(self):
        self.repo.request_review(self.number)

    def comment(self, by, body, number=None):
        self.repo.comment(number or self.number, by, body)

    def comments(self, number):
        return [each["body"] for each in self.repo.items[number]["comments"]]

    def review(self, by, state, body="", lines=None):
        self.repo.review(self.number, by, state, body, lines)

    def dismiss(self):
        self.repo.dismiss(self.number)

    async def request_changes_without_text(self, lines):
        self.review("reviewer", "CHANGES_REQUESTED", "", lines)

    async def resolve(self):
        self.pull["reviewThreads"][-1]["isResolved"] = True

    def open_issue(self, title, body="", by="owner"):
        return self.repo.open_issue(title, body, by)["number"]

    def new_label(self, name):
        """Does nothing, because GitHub creates a label when it is first used."""

    def label(self, number, name, by="reviewer"):
        self.repo.label(number, name, by)


class FakeDriver(Driver):
    """Drives the in-memory fake.

    It covers only opening, merging and closing pull requests, because tests hand the fake its checks and
    reviews ready-made.
    """

    def __init__(self):
        self.fake = FakeForge()
        self.forge = self.connect()

    def connect(self):
        return Wire().to(self.fake)

    def push(self, branch):
        self.fake.push(branch, "c1")
        return "c1"

    def delete_branch(self):
        del self.fake.heads[BRANCH]

    def open_pull_from_fork(self):
        self.fake.pulls[1] = PullRequest(1, "https://forge.example/pulls/1", PrState.OPEN, "theirs")

    def close(self, number):
        self.fake.change(number, state=PrState.CLOSED)

    def labels_and_assignees(self):
        proposal = self.fake.proposals[self.number]
        return list(proposal.labels), [proposal.assignee]

    def new_label(self, name):
        """Does nothing, because the fake accepts any label."""
