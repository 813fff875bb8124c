"""Opens browser pages for the board's tests, both here and in tests/cluster."""

from contextlib import contextmanager

from playwright.sync_api import expect

TIMEOUT_MS = 90_000


@contextmanager
def new_page(browser, **options):
    """Yields a page, and fails the test if a script on it throws."""
    errors = []
    expect.set_options(timeout=TIMEOUT_MS)
    with browser.new_context(viewport={"width": 1440, "height": 860}, **options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def lane(page, title):
    return page.get_by_role("region", name=title, exact=True)
