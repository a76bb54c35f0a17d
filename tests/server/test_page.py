"""The review page's views, and the ways between them, in Chromium."""

import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from browsing import PHONE, Site, fact_of, facts_shown, ids_of, needs_chromium, says, settled
from curated import LINEAR, firms
from playwright.sync_api import expect

import kgpath

pytestmark = needs_chromium

LONG = "https://example.org/organisations/" + "VeryLongNameWithoutAnySpace" * 4
CHINESE = "北京航空航天大学计算机学院软件开发环境国家重点实验室"


@pytest.fixture(scope="module")
def dated_site(tmp_path_factory):
    """Its names are long or Chinese, and its memberships have a start."""
    facts = firms(80)[0].replace(
        {"firm 3": LONG, "team 3": CHINESE, "person 6": "张伟", "memberOf": f"{LONG}#memberOf"}
    )
    facts["start"] = ["2001" if relation.endswith("memberOf") else "" for relation in facts["relation"]]
    facts["end"] = ""
    facts.loc[len(facts)] = "person 1", "worksFor", "firm 1", "1990", "1995"
    folder = tmp_path_factory.mktemp("dated")
    with Site(kgpath.train(facts, agent="none", **LINEAR, out=folder / "run"), folder / "reviews.db") as site:
        yield site


def tops(page):
    return page.locator(".row").evaluate_all("rows => rows.map(row => row.getBoundingClientRect().top)")


def test_from_a_search_to_a_facts_paths_and_on_with_names_that_stay_text(visit, site, odd):
    page = visit(site, "search", token=None)
    person = odd["person 6"]
    firm = odd["firm 3"]
    page.get_by_label("token").fill("secret")
    page.keyboard.press("Enter")
    page.get_by_label("Entity").fill("ö\N{RIGHT SINGLE QUOTATION MARK}NEI")
    page.get_by_role("link", name=person).click()
    expect(page.locator("h1")).to_have_text(person)
    page.locator(".fact", has_text=firm).filter(has_text="worksFor").first.get_by_text("Why").click()
    expect(page.locator("h1")).to_have_text(f"{person} —worksFor→ {firm}")
    page.get_by_text("Where the network looked").click()
    expect(page.locator(".drawing img")).to_have_count(2)
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 300)")
    expect(page.locator("main")).to_contain_text(re.compile(r"attention on each step: [1-9]"))
    page.get_by_role("link", name=firm).last.click()
    page.reload()
    expect(page.locator("h1")).to_have_text(firm)
    assert page.locator("main img, main b").count() == 0


def test_a_search_gives_the_count_and_more_on_request(visit, site):
    page = visit(site, "search?text=person")
    expect(page.locator("main")).to_contain_text("199 entities have that in the name. These are the first 30.")
    for shown in (130, 199):
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("main li")).to_have_count(shown)
    assert len(set(page.locator("main li").all_text_contents())) == 199
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)


def test_the_way_back_leads_to_the_same_place_far_down_a_list(visit, dated_site):
    page = settled(visit(dated_site, "missing?top=60"))
    row = page.locator(".fact").nth(45)
    row.scroll_into_view_if_needed()
    place = tops(page)
    for go_back in (page.go_back, lambda: page.keyboard.press("Escape")):
        row.get_by_text("Why").click()
        expect(page.locator(".sentence")).to_be_visible()
        page.locator(".fact a").first.click()
        expect(page.locator("main")).to_contain_text("Stored facts")
        for arrival in (".sentence", ".list-state"):
            go_back()
            expect(page.locator(arrival)).to_be_visible()
        assert tops(page) == place
    page.keyboard.press("j")
    expect(page.locator(".fact").nth(46)).to_be_focused()

    page.keyboard.press("1")
    expect(page.get_by_label("Entity")).to_be_focused()
    page.get_by_role("link", name="Missing").click()
    expect(page.locator(".fact").nth(46)).to_be_focused()
    page.reload()
    expect(page.locator(".fact").nth(46)).to_be_focused()


def test_escape_never_leaves_the_site(visit, site):
    page = visit(site, "fact?head=person+8&relation=worksFor&tail=firm+4")
    page.locator(".fact a").first.click()
    expect(page.locator("h1")).to_have_text("person 8")
    # Both come before the browser has gone back.
    escape = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape', bubbles: true}))"
    page.evaluate(f"() => [{escape}, {escape}]")
    expect(page.locator(".sentence")).to_be_visible()
    for _ in range(3):
        page.keyboard.press("Escape")
        expect(page.locator("h1")).to_have_text("Missing facts")


def test_a_list_fills_in_without_moving_what_is_on_the_screen(visit, site):
    final = site.get("complete", relation="worksFor", top=60)
    asked = []
    page = visit(site, "missing", routes=[("**/lists/missing*", lambda route: asked.append(route))])

    def answer(rows, is_done):
        while not asked:
            page.wait_for_timeout(20)
        progress = {"stage": "searching", "done": len(rows), "total": 60}
        asked.pop().fulfill(
            json={"rows": rows, "done": is_done, "version": "v", "progress": progress, "notices": ["N" * len(rows)]}
        )
        expect(page.locator(".fact")).to_have_count(len(rows))

    answer(final[50:], False)
    answer(final[30:], False)
    assert facts_shown(page) == list(map(fact_of, final[30:])), "nobody has begun, so the better ones come first"
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.keyboard.type("aj")  # the first only selects
    seen = [top for top in tops(page) if top < page.viewport_size["height"]]
    answer(final, True)
    assert tops(page)[: len(seen)] == seen
    assert facts_shown(page)[: len(seen) + 1] == list(map(fact_of, [*final[30 : 30 + len(seen)], final[0]]))
    page.keyboard.press("a")
    says(page, "Saved")
    assert list(site.standing()) == [fact_of(final[31])]
    assert facts_shown(settled(page)) == list(map(fact_of, final))


def test_a_list_goes_on_where_it_was_cut(visit, site):
    page = settled(visit(site, "missing?relation=worksFor&top=3"))
    first = facts_shown(page)
    expect(page.locator(".list-state")).to_contain_text("Showing the first 3.")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".fact").nth(3)).to_be_visible()
    assert facts_shown(page)[:3] == first


def test_why_is_readable_on_a_phone_with_long_and_chinese_names(visit, dated_site):
    page = visit(dated_site, f"fact?head=张伟&relation=worksFor&tail={LONG}")
    page.set_viewport_size(PHONE)
    page.reload()
    sentence = page.locator(".sentence")
    expect(sentence).to_contain_text(re.compile(f"张伟.*{LONG}"))
    assert sentence.bounding_box()["y"] < page.locator(".probability").bounding_box()["y"]
    assert not re.search(r"odds|adds|attention|\^-1| -> |<=", page.locator("main").inner_text())
    expect(page.locator(".evidence", has_text=CHINESE).first).to_contain_text("memberOf (since 2001)")

    page.get_by_text("The paths, drawn").click()
    page.wait_for_function("() => document.images[0]?.naturalWidth > 0")
    drawn = page.locator(".drawing img").bounding_box()
    assert drawn["x"] + drawn["width"] <= PHONE["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    with dated_site.client() as client:
        svg = client.get("page/drawing/paths", params={"head": "张伟", "relation": "worksFor", "tail": LONG}).text
    assert re.search("<text[^>]*>张伟<", svg), "outlines from a font without these letters would be boxes"


def test_why_gives_a_rule_as_the_fact_behind_it(visit, tmp_path):
    without_paths = LINEAR["settings"] | {"reasoner.max_length": 1}  # beside a path, a rule weighs too little to show
    run = kgpath.train(firms(200)[0], agent="none", without=LINEAR["without"], settings=without_paths)
    with Site(run, tmp_path / "reviews.db") as site:
        ruled = [row for row in site.get("complete", top=60) if row["rules"]]
        row = max(ruled, key=lambda row: row["rules"][0]["weight"])
        page = visit(site, f"fact?{urlencode(ids_of(fact_of(row)))}")
        head, _, tail = row["rules"][0]["edges"][0]
        line = page.locator(".evidence", has_text="which often goes with such a fact").first
        expect(line.get_by_role("link")).to_have_text([head, tail])
        assert "<=" not in page.locator("main").inner_text()


def test_a_run_that_forecasts_has_a_view_for_that(visit, tmp_path):
    settings = {"forecast.epochs": 0, "forecast.examples": 200, "forecast.validation_queries": 50}
    run = kgpath.train(Path(__file__).parents[2] / "examples" / "orders.csv", forecast=True, settings=settings)
    expected = run.forecast("Ayr Bakery", at=run.forecasts_from, top=3)
    with Site(run, tmp_path / "reviews.db") as site:
        page = settled(visit(site, "forecast?head=Ayr+Bakery&top=3"))
        expect(page.get_by_role("link", name="Forecast")).to_be_visible()
        page.keyboard.type(f"af{run.forecasts_from}\n")
        expect(page.locator(".row .mark").first).to_have_text(f"for {run.forecasts_from}")
        assert settled(page).locator(".row .probability").first.text_content() == f"{expected['probability'][0]:.1%}"
        expect(page.locator(".row").first).to_contain_text(f"last seen {expected['last_seen'][0]}")
        assert site.standing() == {}


def test_each_view_says_how_it_stands_and_fits_a_phone(visit, dated_site):
    texts = {
        "search?text=zzz": "No entity has that",
        "search?text=example": LONG,
        "entity?name=nobody": "Unknown entity 'nobody'",
        f"entity?name={CHINESE}": "(since 2001)",
        "entity?name=person+1": "(1990 to 1995)",
        "missing?relation=worksFor&least=100": "Showing 0 of",
        "missing?relation=worksFor": LONG,
        "doubtful": "Instead",
        "duplicates?top=20": "Keep this name",
        "constraints": "It holds in",
        "forecast": "cannot forecast",
        "decisions": "No fact is decided",
        "nowhere": "no such view",
    }
    page = visit(dated_site, "search")
    page.set_viewport_size(PHONE)
    for view, text in texts.items():
        page.goto(f"{dated_site.url}#/{view}")
        expect(page.locator("main")).to_contain_text(text)
        assert "ompiling" not in settled(page).locator("main").inner_text(), view
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], view
    expect(page.get_by_role("link", name="Forecast")).to_have_count(0)
