"""What people do on the page: flows.py FLOW LINK [ARGUMENT]... The tests in cli/web/browser.rs start the servers."""

import json
import re
import sys
import zipfile
from pathlib import Path

from chromium import open_page, snap
from playwright.sync_api import Locator, Page, expect


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def start_cheaply(page: Page, images: int, tags: str = "") -> None:
    page.get_by_label("Images to score").fill(str(images))
    page.get_by_text("More options").click()
    page.locator("[name=model]").select_option("colour")
    page.get_by_label("Tags to start from").fill(tags)
    button(page, "Start search").click()


def expect_state(page: Page, state: str) -> None:
    expect(page.locator(".status .badge")).to_have_text(state)


def shown(page: Page) -> list[str]:
    items: list[str] = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.item)")
    return items


def expect_figures(page: Page) -> None:
    expect(page.locator("svg.curve")).to_have_count(2)
    expect(page.locator(".cloud button").first).to_be_visible()
    expect(page.locator(".checkpoints img").first).to_be_visible()
    expect(page.locator(".tile img").first).not_to_have_js_property("naturalWidth", 0)


def start_and_understand(page: Page) -> None:
    expect(page.get_by_text("No searches yet")).to_be_visible()
    assert "key=" not in page.url
    expect(page.locator("datalist option[value=goldfish]")).to_have_count(1)
    page.get_by_label("API calls").fill("7")
    page.get_by_label("Images to score").fill("12")
    expect(page.locator(".cost")).to_contain_text("At most 7 calls")
    snap(page, "empty")
    page.get_by_text("A class", exact=True).click()
    page.locator("[name=kind]").fill("goldfsh")
    button(page, "Start search").click()
    expect(page.get_by_role("alert")).to_contain_text("goldfish")
    snap(page, "mistake")
    page.locator("[name=kind]").fill("goldfish")
    button(page, "Start search").click()
    expect_state(page, "Finished")
    expect(page.locator(".tile")).to_have_count(12)
    expect_figures(page)

    tag = page.locator(".cloud button[title]:not([title$='on 0 scored images'])").first.inner_text()
    button(page.locator(".cloud"), tag).click()
    expect(page.locator(".heading")).to_contain_text(tag)
    tagged = shown(page)
    assert 0 < len(tagged) < 12 and all(tag in tags for tags in page.locator(".tags").all_inner_texts())
    page.reload()
    expect(page.locator(".heading")).to_contain_text(tag)
    assert shown(page) == tagged

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy the credit line").first.click()
    expect(page.locator(".toast")).to_have_text("Credit line copied")
    assert "by Maker" in page.evaluate("navigator.clipboard.readText()")
    button(page, "Download").click()
    page.get_by_label("How many").fill("5")
    with page.expect_download() as download:
        button(page, "Download zip").click()
    assert len(zipfile.ZipFile(download.value.path()).read("results.jsonl").splitlines()) == 5

    address = page.url
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No searches yet")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("No such search")).to_be_visible()
    snap(page, "missing")


def search_by_words(page: Page) -> None:
    page.get_by_label("Describe the picture").fill("a dog on a surfboard")
    page.get_by_text("Add examples").click()
    page.get_by_label("Pictures to avoid").set_input_files("pictures/images/0.png")
    page.get_by_label("Images to score").fill("6")
    snap(page, "words")
    button(page, "Start search").click()
    expect_state(page, "Finished")
    expect(page.locator(".status")).to_contain_text('"a dog on a surfboard", unlike "0.png"')
    expect(page.locator(".matches")).to_contain_text("None of these 6 looks like a match")
    snap(page, "no-match")


def steer(page: Page) -> None:
    page.get_by_text("Like my pictures").click()
    button(page, "Start search").click()
    expect(page.get_by_role("alert")).to_contain_text("at least one picture")
    page.get_by_label("More like these").set_input_files(["pictures/images/0.png", "pictures/images/8.png"])
    expect(page.locator(".previews canvas")).to_have_count(2)
    snap(page, "examples")
    start_cheaply(page, 40)
    expect_state(page, "Finished")
    expect(page.locator(".tile")).to_have_count(30)
    button(page, "Next").click()
    expect(page.locator(".standing").first).to_contain_text("#31")
    button(page, "Previous").click()
    expect(page.locator(".tile")).to_have_count(30)

    worse, better = (page.locator(f".tile[data-item='{item}']") for item in shown(page)[:2])
    button(worse, "Less like this").click()
    expect(worse).to_have_count(0)
    button(better, "More like this").click()
    expect(button(better, "More like this")).to_have_attribute("aria-pressed", "true")

    blocked = page.locator(".tags").first.inner_text().split(", ")[0]
    page.get_by_label("Tag", exact=True).fill(blocked)
    button(page, "Block").click()
    expect(button(page, f"Unblock {blocked}")).to_be_visible()
    assert all(blocked not in tags.split(", ") for tags in page.locator(".tags").all_inner_texts())
    button(page, f"Unblock {blocked}").click()
    expect(page.locator(".tags", has_text=blocked).first).to_be_visible()

    button(page, "Extend").click()
    snap(page, "extend")
    page.get_by_label("Images to score").fill("60")
    page.keyboard.press("Enter")
    expect(page.locator(".budgets")).to_contain_text("60 of 60")


def rate(page: Page) -> None:
    page.set_viewport_size({"width": 375, "height": 740})
    page.get_by_text("rate them").click()
    snap(page, "phone-start")
    start_cheaply(page, 180)
    expect(page.locator(".cards li")).to_have_count(4)
    expect(page.locator(".banner.waiting")).to_have_text("Waiting for more ratings.")
    snap(page, "phone-rating")
    button(page, "Yes").first.focus()
    # Each answer moves the focus to the next question, and the fourth brings a new round.
    for answered in (4, 8):
        expect(page.locator(".cards [aria-pressed=true]")).to_have_count(0)
        for _ in range(4):
            page.keyboard.press("Enter")
        expect(page.locator(".questions")).to_contain_text(f"{answered} answers")

    page.locator(".tile .frame").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".tile .frame").nth(2)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Maker")
    snap(page, "phone-details")
    page.keyboard.press("Escape")

    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(30)
    snap(page, "phone-offline")
    page.reload()
    expect(page.get_by_text("Tiara cannot be reached")).to_be_visible()
    page.unroute("**/api/**")
    button(page, "Try again").click()
    expect(page.locator(".budgets")).to_contain_text("8 ratings")
    button(page, "Cancel").click()
    expect_state(page, "Cancelled")
    button(page, "Resume").click()
    expect_state(page, "Waiting")


def hostile(page: Page, text: str) -> None:
    def expect_only_text() -> None:
        expect_figures(page)
        expect(page.locator(".tags").first).to_contain_text(text)
        links = page.locator(".tile a").evaluate_all("links => links.map(link => link.href)")
        assert links == ["https://example.org/0"], links
        page.locator(".tile .frame").first.click()
        expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(text)
        assert page.title() != "run" and page.locator("img[src=x], a[href^=javascript]").count() == 0
        button(page.get_by_role("dialog"), "bird").click()
        expect(page.locator(".heading")).to_contain_text("bird")
        assert shown(page) == [json.loads(line)["id"] for line in Path("out/results.jsonl").read_text().splitlines()]

    page.locator(".searches a").click()
    expect_only_text()
    page.goto(Path("out/report.html").resolve().as_uri())
    expect_only_text()
    expect(button(page, "More like this")).to_have_count(0)


def first_search(page: Page) -> None:
    page.get_by_label("Source").select_option("openverse")
    expect(page.get_by_label("API calls")).to_have_value("18")
    expect(page.get_by_label("Images to score")).to_have_value("115")
    expect(page.locator(".cost")).to_contain_text("A free key")
    page.get_by_text("A class", exact=True).click()
    page.locator("[name=kind]").fill("goldfish")
    page.get_by_text("More options").click()
    page.get_by_label("Tags to start from").fill("bird")
    page.get_by_label("Licence").select_option("any")
    page.get_by_label("Orientation").select_option("landscape")
    page.get_by_label("Least size").fill("30")
    snap(page, "first-search")
    button(page, "Start search").click()
    expect_state(page, "Finished")
    expect(page.locator(".tile .origin")).to_contain_text(["CC BY-NC 4.0 (credit, non-commercial)"])
    expect(page.locator(".tile")).to_have_count(1)
    snap(page, "licences")


def operate(page: Page, token: str, admin_token: str) -> None:
    def sign_in(token: str) -> None:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    sign_in("a guess")
    expect(page.get_by_role("alert")).to_have_text("That token is not valid.")
    snap(page, "sign-in")
    sign_in(token)
    page.get_by_text("rate them").click()
    page.get_by_label("Source").select_option("flickr")
    page.get_by_label("API calls").fill("4")
    expect(page.locator(".cost")).to_contain_text("1 an hour that flickr allows, and about 3 hours")
    start_cheaply(page, 1000, "water")
    expect(page.locator(".banner.waiting")).to_contain_text(re.compile("quota.* in about"))
    expect(page.locator(".notices")).to_contain_text("not endorsed")
    expect(button(page, "Next")).to_be_visible()
    assert 20 <= page.locator("main img").count() <= 30
    snap(page, "waiting")
    page.get_by_role("link", name="Usage").click()
    expect(page.locator(".tallies dd").first).to_have_text("1")
    snap(page, "usage")

    button(page, "Sign out").click()
    sign_in(admin_token)
    expect(page.locator(".card", has_text="flickr")).to_contain_text("1 of 1")
    expect(page.get_by_role("row", name="studio")).to_contain_text("#1 for flickr")
    snap(page, "admin")


if __name__ == "__main__":
    flow, link, *arguments = sys.argv[1:]
    with open_page() as opened:
        opened.goto(link)
        globals()[flow](opened, *arguments)
