"""Times the board's views in headless Chromium, each until the frame that shows it is painted."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from playwright.sync_api import Browser, Page

from dev.bench.report import ROUNDS, await_quiet, ratios, show
from dev.bench.terminal import Terminal, peak_memory
from dev.browser import chromium
from dev.process import DevError

_PAINTED = """async ([selector, text]) => {
  const deadline = Date.now() + 120_000;
  while (![...document.querySelectorAll(selector)].at(-1)?.textContent.includes(text)) {
    if (Date.now() > deadline) throw new Error(`${selector} never showed "${text}"`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}"""

Figures = dict[tuple[str, str], list[float]]


@dataclass(frozen=True)
class Visit:
    page: Page
    figures: Figures

    def time(self, what: str, action: Callable[[], object], selector: str, text: str = "") -> None:
        """Records the time from the action until the selector's last match shows the text."""
        started = time.perf_counter()
        action()
        self.page.evaluate(_PAINTED, [selector, text])
        self.figures[what, "ms"].append(1000 * (time.perf_counter() - started))

    def go(self, address: str) -> None:
        self.page.evaluate("address => { location.hash = address }", address)


def measure(terminal: Terminal, tour: Callable[[Visit], None], baseline: str, compared_view: str) -> None:
    """Runs the tour with a new server and browser each round. `baseline` is kubectl's command to compare."""
    figures: Figures = defaultdict(list)
    plain = []
    for _ in range(ROUNDS):
        plain.append(1000 * terminal.time(baseline).seconds)
        with chromium() as browser:
            visit = Visit(browser.new_page(viewport={"width": 1440, "height": 860}), figures)
            await_quiet(2)  # The browser is still starting.
            with _opened(terminal, visit) as server:
                tour(visit)
                figures["peak memory of the server", "MiB"].append(peak_memory(server))
                figures["peak memory of the page's process", "MiB"].append(_page_memory(browser))
    for (what, unit), values in figures.items():
        show(f"board: {what}", values, unit)
        if what == compared_view:
            show(f"  / {baseline[:50]}", ratios(values, plain), "x")


@contextmanager
def _opened(terminal: Terminal, visit: Visit) -> Iterator[int]:
    """Starts the board, opens its link, and yields the server's process id."""
    started = time.perf_counter()
    with terminal.start("agent board --no-browser", subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stderr
            if not (link := server.stdout.readline().decode().strip()):
                raise DevError(f"The board did not start: {server.stderr.read().decode()}")
            visit.figures["its link", "ms"].append(1000 * (time.perf_counter() - started))
            visit.time("then the first cards", lambda: visit.page.goto(link), ".card")
            yield server.pid
        finally:
            server.terminate()


def _page_memory(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return max(peak_memory(each["id"]) for each in processes if each["type"] == "renderer")
