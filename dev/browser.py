"""Launches the installed Chromium, for the board's tests and benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from dev.install import find_browser
from dev.process import DevError


@contextmanager
def chromium() -> Iterator[Browser]:
    program = find_browser()
    if not program:
        raise DevError("Chromium is not on PATH. `make unit` installs it.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
