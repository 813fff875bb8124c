"""Pages for the board's tests, here and on the cluster."""

from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 90_000


@contextmanager
def new_page(browser, **options):
    """Fails if a script on the page throws."""
    errors = []
    expect.set_options(timeout=PATIENCE)
    with browser.new_context(viewport={"width": 1440, "height": 860}, **options) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def lane(page, title):
    return page.get_by_role("region", name=title, exact=True)
