#!/usr/bin/env python3
"""Times the page in headless Chromium during and after a search of 5,000 images, scored by their mean colour.

cargo build --release
benchmarks/page.py ../shared/photos
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
from common import COLOUR_MODEL, environment
from playwright.sync_api import Page, expect, sync_playwright

COUNT_STALLS = """
window.stalls = [];
new PerformanceObserver((tasks) => stalls.push(...tasks.getEntries().map((task) => task.duration)))
  .observe({ type: "longtask" });
"""
ROUNDS = 5


@contextmanager
def tiara_ui(binary: Path, collection: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        onnx.save(onnx.parser.parse_model(COLOUR_MODEL), f"{home}/colour.onnx")
        settings = environment(home) | {"TIARA_MODELS__ONNX__COLOUR__PATH": f"{home}/colour.onnx"}
        command = [str(binary), "ui", "--no-open", "--source", str(collection)]
        with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                yield process.stdout.readline().strip()
            finally:
                process.terminate()


def search(page: Page, images: int) -> None:
    page.get_by_text("More options").click()
    page.get_by_label("Model").select_option("colour")
    page.get_by_text("A class", exact=True).click()
    page.locator("[name=kind]").fill("0")
    page.get_by_label("API calls").fill(str(images))
    page.get_by_label("Images to score").fill(str(images))
    page.get_by_role("button", name="Start search").click()
    page.locator(".status").wait_for()
    started = time.monotonic()
    page.evaluate(COUNT_STALLS)
    expect(page.locator(".status .badge")).to_have_text("Finished", timeout=1_200_000)
    stalls, seconds = page.evaluate("stalls"), time.monotonic() - started
    print(" ".join(page.locator(".budgets").inner_text().split()), f"in {seconds:.0f} s")
    print(f"tasks over 50 ms while it ran: {len(stalls)}, the longest {max(stalls, default=0):.0f} ms")
    print("elements on the page:", page.locator("*").count())


def time_actions(page: Page) -> None:
    def until_the_grid_changes(selector: str) -> None:
        grid = "[...document.querySelectorAll('.heading, .tile')].map((part) => part.textContent).join()"
        before = page.evaluate(grid)
        page.locator(selector).first.dispatch_event("click")
        page.wait_for_function(f"(before) => {grid} != before", arg=before)

    def reload() -> None:
        page.reload()
        page.wait_for_function("() => document.querySelector('.tile img')?.naturalWidth")

    actions = {
        "reload, to the first picture": reload,
        "next page": lambda: until_the_grid_changes(".pager button:last-child"),
        "choose a tag": lambda: until_the_grid_changes(".cloud [aria-pressed=false]"),
        "less like this, which rescores all": lambda: until_the_grid_changes("[aria-label='Less like this']"),
    }
    whole = page.url
    for name, action in actions.items():
        page.goto("about:blank")
        page.goto(whole)
        page.locator(".tile").first.wait_for()
        times = []
        for _ in range(ROUNDS):
            started = time.monotonic()
            action()
            times.append(time.monotonic() - started)
        print(f"{name}: {1000 * statistics.median(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/tiara"))
    parser.add_argument("--images", type=int, default=5000)
    args = parser.parse_args()
    with tiara_ui(args.binary, args.collection) as link, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        search(page, args.images)
        time_actions(page)


if __name__ == "__main__":
    main()
