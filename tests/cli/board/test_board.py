"""The board in a real browser, served by the real command, against a fake API."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from dev.browser import chromium
from tests.cli.browser import lane, new_page
from tests.cli.samples import ago, asking, claim, pod, serve_readers, session

DIFF = "diff --git a/prices.py b/prices.py\n+++ b/prices.py\n@@ -1 +1,2 @@\n-old\n+new\n+newer\n"
MARKUP = "<img src=x onerror=alert(1)><b id=injected>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


@pytest.fixture
def board(launch):
    process = launch("board", "--no-browser")
    process.link = process.stdout.readline().strip()
    return process


@pytest.fixture
def visit(page, board):
    def go(name=None):
        page.goto(board.link)
        expect(page.locator("#connection")).to_have_text("Live")
        if name:
            page.locator(f"[data-key='demo/{name}']").click()
            expect(page.locator("#actions")).to_be_visible()

    return go


def test_sessions_move_between_lanes_as_they_change(api, page, visit, board):
    visit()
    for title, now in {
        "Working": session(),
        "Needs you": asking(),
        "In review": session("task", "idle/turn_ended", "open/review_pending"),
        "Ready to merge": session("task", "idle/turn_ended", "open/merge_ready"),
        "Ended": session("task", "terminated/pr_merged", "merged/merged"),
    }.items():
        api.add(now)
        expect(lane(page, title).get_by_role("link")).to_contain_text("task")
        expect(page.locator(".card")).to_have_count(1)
        expect(page).to_have_title("(1) agentsession" if title == "Needs you" else "agentsession")
    api.remove("task")
    expect(page.locator(".card")).to_have_count(0)
    board.terminate()
    expect(page.get_by_role("alert")).to_contain_text("The board has stopped")


def test_a_sessions_page_has_its_conversation_diff_checks_dependencies_and_history(api, page, visit):
    checks = [{"name": "lint", "state": "failed", "url": "https://ci.example/1"}]
    api.add(
        session(
            "task", "working/fixing_ci", "open/ci_failing", checks=checks, spec={"dependsOn": ["schema"]}
        ),
        session("schema", "done/turn_complete"),
        session("docs", "not_started/awaiting_dependency", spec={"dependsOn": ["task"]}),
    )
    event = {"reason": "CIFailed", "eventTime": ago(1), "regarding": {"uid": "uid-task"}}
    api.put("events", {"metadata": {"namespace": "demo", "name": "e"}} | event)
    api.put("persistentvolumeclaims", claim())
    api.put("pods", pod())
    serve_readers(api, diff=DIFF)
    api.log("task-1a2b3c4d", "agent", "\n[2030-01-01 10:00:00] agent\n  first\n")
    visit("task")
    expect(page.locator("[data-voice=agent] div")).to_have_text("first")
    api.log("task-1a2b3c4d", "agent", "  [2030-01-01 10:00:01] user\n")
    expect(page.locator(".entry div").last).to_have_text("first [2030-01-01 10:00:01] user")
    expect(page.get_by_role("link", name="lint")).to_have_attribute("href", "https://ci.example/1")
    expect(lane(page, "History")).to_contain_text("CIFailed")
    expect(lane(page, "Needed by")).to_contain_text("docs")
    page.get_by_role("tab", name="Diff").click()
    expect(page.locator("summary")).to_have_text("prices.py+2-1")
    expect(page.locator("details div[data-tone=passed]")).to_have_text(["+new", "+newer"])
    lane(page, "Depends on").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("schema")


def test_a_person_answers_sends_suspends_kills_and_restores(api, page, visit):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def spec_becomes(predicate):
        api.until(lambda: predicate(api.get("task")["spec"]))

    api.add(asking())
    visit("task")
    press("Allow")
    expect(lane(page, "Not read yet")).to_contain_text("allow")
    page.get_by_label("Message").fill("Also cover refunds.")
    page.get_by_label("Interrupt").check()
    press("Send")
    expect(page.get_by_label("Message")).to_have_value("")
    answer, message = api.get("task")["spec"]["messages"]
    assert (answer["request"], message["text"], message["interrupt"]) == ("r1", "Also cover refunds.", True)
    press("Suspend")
    press("Resume")
    expect(page.get_by_role("button", name="Suspend")).to_be_visible()
    press("Kill")
    press("Cancel")
    assert api.get("task")["spec"]["state"] == "Running"
    press("Kill")
    press("Kill it")
    press("Restore")
    spec_becomes(lambda spec: (spec["state"], spec["restores"]) == ("Running", 1))


def test_a_rejected_message_shows_the_error_and_the_draft_is_kept(api, page, visit):
    api.add(session())
    api.forbidden.add(("patch", "agentsessions"))
    visit("task")
    page.get_by_label("Message").fill("A long thought.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toasts")).to_contain_text("cannot patch")
    page.get_by_label("Back to the board").click()
    page.locator(".card").click()
    expect(page.get_by_label("Message")).to_have_value("A long thought.")


def test_a_hidden_tab_frees_its_connections_and_catches_up_when_shown(api, page, visit):
    def set_hidden(hidden):
        page.evaluate(f"Object.defineProperty(document, 'hidden', {{value: {hidden}, configurable: true}})")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    api.add(session())
    api.put("pods", pod())
    api.log("task-1a2b3c4d", "agent", "first\n")
    visit("task")
    expect(page.get_by_role("tabpanel")).to_have_text("first")
    with (
        page.expect_event("requestfailed", lambda request: request.url.endswith("/fleet")),
        page.expect_event("requestfailed", lambda request: request.url.endswith("/conversation")),
    ):
        set_hidden("true")
    api.add(asking())
    api.log("task-1a2b3c4d", "agent", "second\n")
    set_hidden("false")
    expect(page.get_by_role("button", name="Allow")).to_be_visible()
    expect(page.get_by_role("tabpanel")).to_have_text("first second")


def test_markup_in_an_agents_text_is_shown_as_text(api, page, visit):
    checks = [{"name": MARKUP, "state": "failed", "url": "javascript:alert(1)"}]
    api.add(asking(title=MARKUP, pr="open/ci_failing", checks=checks, spec={"prompt": MARKUP}))
    api.put("persistentvolumeclaims", claim())
    serve_readers(api, transcript=f"{MARKUP}\n", diff=f"{DIFF}+{MARKUP}\n")
    visit("task")
    for shown in ("#conversation", "#cause", ".card"):
        expect(page.locator(shown)).to_contain_text(MARKUP)
    page.get_by_role("tab", name="Diff").click()
    expect(page.locator("#diff")).to_contain_text(MARKUP)
    expect(page.locator("main img, #injected, [href^=javascript]")).to_have_count(0)


def test_two_thousand_sessions_are_counted_filtered_and_reached_by_keyboard(api, page, visit):
    one = session()
    api.add(
        *(one | {"metadata": one["metadata"] | {"name": f"s{n:04}"}} for n in range(2000)), asking("asks")
    )
    visit()
    expect(lane(page, "Working").locator(".count")).to_have_text("2,000")
    assert page.locator(".card").count() < 100
    focused = page.locator(":focus")
    for _ in range(33):
        page.keyboard.press("ArrowDown")
    expect(focused).to_contain_text("s0032")
    api.change("s0032", {"status": {"usage": {"costUSD": "9.5"}}})
    expect(focused).to_contain_text("$9.50")
    page.keyboard.press("ArrowRight")
    expect(focused).to_contain_text("asks")
    page.keyboard.type("/s1999\n\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("s1999")
    page.keyboard.press("Escape")
    expect(focused).to_have_attribute("data-key", "demo/s1999")


def test_a_link_lets_one_browser_in_once(browser, page, visit, board):
    visit()
    assert "token" not in page.url
    page.reload()
    expect(page.locator("#connection")).to_have_text("Live")
    with new_page(browser) as other:
        other.goto(board.link)
        expect(other.get_by_role("heading", name="This link has been used")).to_be_visible()
        other.goto(board.stdout.readline().strip())
        expect(other.locator("#connection")).to_have_text("Live")


def test_the_server_answers_only_its_own_logged_in_page(api, board):
    link = urlsplit(board.link)

    def request(path, body=None, **headers):
        connection = HTTPConnection(link.hostname, link.port)
        connection.request("POST" if body else "GET", path, body, headers)
        with connection.getresponse() as response:
            assert "frame-ancestors 'none'" in response.getheader("Content-Security-Policy")
            return response.status, response.readline()

    api.add(session())
    kill, token = "/api/sessions/demo/task/kill", json.dumps({"token": link.fragment.removeprefix("token=")})
    assert link.hostname == "127.0.0.1"
    assert request("/api/login", '{"token": "guess"}')[0] == 401
    assert request("/api/login", token, Origin="https://elsewhere.example")[0] == 403
    key = {"Authorization": f"Bearer {json.loads(request('/api/login', token)[1])['key']}"}
    assert request("/api/fleet")[0] == 401
    assert request(kill, "{}")[0] == 401
    assert request(kill, "{}", Origin="http://127.0.0.1:1", **key)[0] == 403
    assert request(kill, "{}", Host="rebound.example", **key)[0] == 403
    assert request(kill, "[", **key)[0] == 400
    assert request("/api/sessions/other/task/kill", "{}", **key)[0] == 404
    assert request("/../server.py")[0] == 404
    assert b"error" in request(kill, **key)[1]
    assert len(api.changes) == 1
    assert request(kill, "{}", **key)[0] == 200


def test_a_long_conversation_is_drawn_from_its_end_and_loses_nothing(api, page, visit):
    texts = [f"entry {n} {'.' * 2000}" for n in range(80)]
    api.add(session())
    api.put("pods", pod())
    api.log("task-1a2b3c4d", "agent", "".join(f"\n[2030-01-01 10:00:00] agent\n  {text}\n" for text in texts))
    visit("task")
    entries = page.locator(".entry div")
    expect(entries.last).to_have_text(texts[-1])
    expect(entries.last).to_be_in_viewport()
    assert entries.count() < 60
    page.get_by_role("button", name="Show earlier").click()
    api.log("task-1a2b3c4d", "agent", "\n  and more\n")
    expect(entries).to_have_text([*texts[:-1], f"{texts[-1]} and more"])
    expect(page.get_by_role("button", name="Show earlier")).to_have_count(0)


def test_a_long_diff_is_drawn_in_parts_and_says_that_it_was_cut(api, page, visit):
    api.add(session("task", "idle/turn_ended"))
    api.put("persistentvolumeclaims", claim())
    serve_readers(
        api,
        diff=DIFF + "+a line of a generated file, among many\n" * 2500 + DIFF * 250 + "\n[Cut: only 8 MB.]\n",
    )
    visit("task")
    page.get_by_role("tab", name="Diff").click()
    expect(page.locator("#diff .empty")).to_have_text("[Cut: only 8 MB.]")
    page.locator("#diff .more").click()
    expect(page.locator("summary")).to_have_count(251)
    page.locator("summary").first.click()
    expect(page.locator("details div")).to_have_count(2000)
    page.locator("#diff .more").click()
    expect(page.locator("details div")).to_have_count(2504)
