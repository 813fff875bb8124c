"""The board in Chromium, with a session author's rights, and a real agent that asks for permission."""

from playwright.sync_api import expect

from dev.browser import chromium
from tests.cli.browser import lane, new_page
from tests.cli.user import User
from tests.cluster.harness.sessions import commit


def test_a_person_answers_a_permission_request_and_ends_the_session_on_the_board(
    kubectl, new_project, tmp_path
):
    project = new_project(agent={"permissions": "ask"})
    session = project.start(commit("first.txt"))
    author = User(kubectl, tmp_path, "session-author")
    with author.start("board", "--no-browser") as board, chromium() as browser, new_page(browser) as page:
        try:
            page.goto(board.stdout.readline().strip())
            session.wait_for(session="needs_input")
            lane(page, "Needs you").get_by_role("link").click()
            expect(page.locator("#cause")).to_contain_text("first.txt")
            page.get_by_role("button", name="Allow").click()
            expect(page.locator("[data-voice=agent]").last).to_contain_text("done")
            session.wait_for(pr="open")
            session.set_check("success")
            expect(lane(page, "Checks")).to_contain_text("passed")
            expect(lane(page, "History")).to_contain_text("PullRequestOpened")

            page.get_by_label("Message").fill(commit("second.txt"))
            page.get_by_role("button", name="Send").click()
            expect(page.locator("#cause")).to_contain_text("second.txt")
            assert "second.txt" in author("answer", "task", "deny").out
            session.wait_for(session="idle")
            page.get_by_role("tab", name="Diff").click()
            expect(page.locator("summary")).to_have_text(["first.txt+1-0"])

            page.get_by_role("button", name="Kill", exact=True).click()
            page.get_by_role("button", name="Kill it").click()
            page.get_by_label("Back to the board").click()
            expect(lane(page, "Ended").get_by_role("link")).to_contain_text("killed")
        finally:
            board.terminate()
