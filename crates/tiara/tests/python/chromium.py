"""A page in the system's Chromium that fails on any script error, breach of its policy, or request to another host."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Only keeps a broken test from hanging.
PATIENCE_MS = 120_000


@contextmanager
def open_page() -> Iterator[Page]:
    faults: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1360, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        own = ("http://127.0.0.1:", "file:", "data:")
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: faults.append(line.text) if "Content Security" in line.text else None)
        page.on("request", lambda request: None if request.url.startswith(own) else faults.append(request.url))
        try:
            yield page
        except Exception:
            snap(page, "failure")
            raise
        finally:
            assert not faults, faults


def snap(page: Page, name: str) -> None:
    """Checks that nothing sticks out sideways, and saves a picture if SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
