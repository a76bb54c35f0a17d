"""The review page, in Chromium."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(serving, tmp_path_factory):
    with serving("--token=secret", f"--reviews={tmp_path_factory.mktemp('page') / 'reviews.db'}") as (_, address):
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser, address):
    """A function that opens a view in a new tab. No tab may have an error, run a name, or call another server."""
    context, faults = browser.new_context(), []

    def visit(view, token="secret"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        if token:
            page.add_init_script(f"sessionStorage.setItem('token', '{token}')")
        page.goto(f"{address}/#/{view}")
        return page

    yield visit
    context.close()
    assert faults == []


def decisions(page):
    return page.locator("[data-key]").evaluate_all("rows => rows.slice(0, 3).map(row => row.dataset.decision)")


def test_from_a_search_to_a_facts_paths_and_on_with_names_that_stay_text(visit, odd):
    page, person, firm = visit("search", token=None), odd["person 6"], odd["firm 3"]
    page.get_by_label("token").fill("secret")
    page.keyboard.press("Enter")
    page.get_by_label("Entity").fill("ö\N{RIGHT SINGLE QUOTATION MARK}NEI")
    page.get_by_role("link", name=person).click()
    expect(page.locator("h1")).to_have_text(person)
    page.locator(".fact", has_text=firm).filter(has_text="worksFor").first.get_by_text("Why").click()
    expect(page.locator("h1")).to_have_text(f"{person} —worksFor→ {firm}")
    expect(page.locator(".drawing img")).to_have_count(2)
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 300)")
    assert page.locator("meter").first.evaluate("meter => meter.value") > 0
    page.get_by_role("link", name=firm).last.click()
    page.reload()
    expect(page.locator("h1")).to_have_text(firm)
    assert page.locator("main img, main b").count() == 0


def test_a_list_is_reviewed_by_keyboard_and_downloaded(visit):
    page = visit("missing?relation=worksFor")
    expect(page.locator(".fact").first).to_be_focused()
    page.keyboard.type("arau")
    expect(page.get_by_role("status")).to_contain_text("is undecided")
    assert decisions(page) == ["accepted", "rejected", ""]
    page.reload()
    expect(page.locator(".fact[data-decision=rejected]")).to_have_count(1)
    rejected = json.loads(page.locator(".fact").nth(1).get_attribute("data-key"))
    page.get_by_role("link", name="Decisions").click()
    page.get_by_label("Download as").select_option("jsonl")
    with page.expect_download() as download:
        page.get_by_role("button", name="Rejected facts").click()
    assert list(json.loads(download.value.path().read_text()).values()) == [*rejected, False]


def test_duplicates_are_reviewed_by_keyboard_and_downloaded(visit):
    page = visit("duplicates?top=3")
    expect(page.locator(".pair").first).to_be_focused()
    names = page.locator(".side-name").all_text_contents()
    expect(page.locator(".pair").first.locator(".sides .step").first).to_be_visible()
    page.keyboard.type("arru")
    expect(page.get_by_role("status")).to_contain_text("are undecided")
    assert decisions(page) == ["accepted", "rejected", ""]
    page.get_by_role("link", name="Decisions", exact=True).click()
    expect(page.locator(".side-name")).to_have_text([*names[2:4], *names[:2]])
    page.get_by_label("Download as").select_option("jsonl")
    with page.expect_download() as download:
        page.get_by_role("button", name="Merges").click()
    rows = map(json.loads, download.value.path().read_text().splitlines())
    assert [(row["first"], row["second"], row["verdict"]) for row in rows] == [
        (*names[:2], "accepted"),
        (*names[2:4], "rejected"),
    ]


def test_a_reviewer_who_opens_a_fact_comes_back_to_it(visit):
    page = visit("missing?relation=worksFor")
    expect(page.locator(".fact").first).to_be_focused()
    page.keyboard.type("jjo")
    expect(page.locator("h1")).to_contain_text("worksFor")
    page.keyboard.press("Escape")
    expect(page.locator(".fact").nth(2)).to_be_focused()


def test_a_doubtful_fact_shows_what_would_replace_it(visit):
    page = visit("doubtful?relation=worksFor")
    row = page.locator(".fact").first
    expect(row.locator(".mark").first).to_have_text("contradicted: wrong tail")
    repair = row.locator(".reason", has_text="Instead")
    probability = re.fullmatch(r"Instead: person 2 —worksFor→ firm 1 \((.*)\)", repair.text_content())[1]
    rival = repair.locator("b").text_content()
    assert rival == "firm 1"
    assert "supported" not in page.locator(".mark").all_text_contents()
    row.get_by_text("Why").click()
    expect(page.locator("main")).to_contain_text("Likelier in its place")
    expect(page.locator(".fact").nth(1)).to_contain_text(rival)
    expect(page.locator(".fact .probability").nth(1)).to_have_text(probability)


def test_a_second_reviewer_is_told_and_a_failure_is_not_shown_as_saved(visit):
    first, second = (visit("doubtful?relation=worksFor&most=1") for _ in range(2))
    for page in (first, second):
        expect(page.locator(".fact").first).to_contain_text("person 2")
    first.locator(".fact").first.get_by_text("Reject").click()
    expect(first.get_by_role("status")).to_contain_text("Saved")
    second.locator(".fact").first.get_by_text("Accept").dispatch_event("click")
    expect(second.get_by_role("status")).to_contain_text("Someone else has rejected")
    assert decisions(second)[0] == "rejected"
    # Not `route`: the browser applies a new one some time after the call returns, so a quick request can pass it.
    first.evaluate("() => { window.working = fetch; window.fetch = () => Promise.reject(new TypeError()); }")
    first.keyboard.press("u")
    expect(first.get_by_role("status")).to_contain_text("Not saved")
    assert decisions(first)[0] == "rejected"
    first.evaluate("() => { window.fetch = working; }")
    first.keyboard.press("u")
    expect(first.get_by_role("status")).to_contain_text("is undecided")


@pytest.mark.parametrize(
    ("view", "text"),
    [
        ("search?text=zzz", "No entity has that"),
        ("entity?name=nobody", "Unknown entity 'nobody'"),
        ("missing?relation=worksFor&least=100", "None of them"),
        ("nowhere", "no such view"),
        ("missing?relation=worksFor", "of the first"),
        ("fact?head=person+8&relation=worksFor&tail=firm+4", "adds"),
    ],
)
def test_a_view_says_how_it_stands_and_fits_a_phone(visit, view, text):
    page = visit(view)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
