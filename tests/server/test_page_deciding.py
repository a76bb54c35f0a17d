"""Deciding on the review page, in Chromium: alone, beside others, and without a server."""

import re

import pytest
from browsing import Site, decisions_shown, fact_of, facts_shown, ids_of, needs_chromium, says, settled
from playwright.sync_api import expect

pytestmark = needs_chromium

LIST = "missing?relation=worksFor&top=20"


def read(page, text):
    """As a person does, who takes longer over it than a key that was already on its way."""
    says(page, text)
    page.wait_for_timeout(300)


def test_a_second_tab_is_told_first_and_the_same_key_then_decides_that_fact(visit, site):
    ana = settled(visit(site, LIST, "Ana"))
    bo = settled(visit(site, LIST, "Bo"))
    fact = facts_shown(ana)[0]
    ana.keyboard.press("a")
    # Though the second tab shows the decision by now, its reviewer may not have looked.
    expect(bo.locator(".state").first).to_have_text("Accepted by Ana")
    bo.keyboard.press("r")
    read(bo, "Not saved. Ana has accepted")
    assert site.standing() == {fact: ("accepted", "Ana")}
    bo.keyboard.press("r")
    says(bo, "Saved: rejected")
    assert site.standing() == {fact: ("rejected", "Bo")}
    expect(bo.get_by_role("status")).not_to_contain_text("Not saved")

    ana.keyboard.press("u")
    says(ana, "Bo's decision stands")
    assert site.standing() == {fact: ("rejected", "Bo")}
    bo.keyboard.press("u")
    says(bo, "Undone")
    assert site.standing() == {}


def test_neither_a_double_click_nor_a_hurried_key_overrules_anyone(visit, site):
    page = settled(visit(site, LIST))
    first, second = facts_shown(page)[:2]
    with site.client() as client:
        client.post("decisions", json=ids_of(first) | {"decision": "rejected"})
    page.locator(".fact").nth(1).get_by_text("Accept", exact=True).dblclick(delay=200)
    says(page, "Saved")
    assert len(site.get("page/news")["rows"]) == site.get("page/news")["position"]["facts"] == 2

    page.locator(".fact").first.get_by_text("Accept", exact=True).dblclick(delay=200)
    says(page, "Not saved. Someone else has rejected")
    page.clock.set_fixed_time(0)
    page.keyboard.press("a")  # it is refused at that time too
    expect(page.locator(".fact").first).to_be_focused()
    says(page, "Not saved. Someone else has rejected")
    assert site.standing() == {first: ("rejected", ""), second: ("accepted", "")}
    page.get_by_role("button", name="Leave it").click()
    expect(page.get_by_role("status")).not_to_contain_text("Not saved")


def test_not_saved_stays_until_the_server_is_back_and_has_it(visit, served_run, tmp_path):
    with Site(served_run, tmp_path / "reviews.db") as site:
        page = settled(visit(site, LIST))
        facts = facts_shown(page)
        site.server.stop()
        page.keyboard.press("a")
        says(page, "Not saved")
        page.keyboard.type("jkrau")
        says(page, "keeps 4 decisions")
        says(page, "Not saved")
        assert decisions_shown(page) == ["", "", ""]
        expect(page.locator(".state").first).to_have_text("Accepted, not saved yet")
        site.start()
        says(page, "Undone")
        assert decisions_shown(page) == ["accepted", "rejected", ""]
        assert site.standing() == {facts[0]: ("accepted", ""), facts[1]: ("rejected", "")}


def test_what_a_closed_tab_left_unsaved_goes_to_its_own_file_of_decisions(visit, served_run, tmp_path):
    other = Site(served_run, tmp_path / "other.db")
    with Site(served_run, tmp_path / "reviews.db") as site:
        page = settled(visit(site, LIST, "Ana"))
        facts = facts_shown(page)
        site.server.stop()
        page.keyboard.type("ar")
        says(page, "keeps 2 decisions")
        other.url = site.url
        with other:
            says(page, "another file of decisions")
            page.close()
            settled(visit(other, "decisions")).close()
            assert other.standing() == {}
        site.start()
        later = visit(site, "search", "Bo")
        says(later, "Saved: rejected")
        assert site.standing() == {facts[0]: ("accepted", "Ana"), facts[1]: ("rejected", "Ana")}
        assert later.evaluate("Object.keys(localStorage)") == ["reviewer"]


def test_a_duplicated_tab_is_another_but_a_reloaded_one_is_the_same(visit, site):
    page = settled(visit(site, LIST, "Ana"))
    page.keyboard.press("a")
    says(page, "Saved")
    with page.expect_popup() as opened:
        page.evaluate("open(location.href)")  # it copies the storage, as the browser's Duplicate does
    copy = settled(opened.value)
    expect(copy.get_by_role("button", name="Undo")).to_be_disabled()
    copy.get_by_role("button", name="Reject").first.click()
    says(copy, "Not saved. Ana has accepted")
    page.reload()
    settled(page).get_by_role("button", name="Reject").first.click()
    says(page, "Saved: rejected")


@pytest.mark.parametrize("key", "rc")
def test_agreeing_first_overrules_nobody_later(visit, site, key):
    page = settled(visit(site, LIST, "Bo"))
    fact = facts_shown(page)[0]
    with site.client() as client:
        client.post("decisions", json=ids_of(fact) | {"decision": "accepted", "reviewer": "Ana"})
    page.keyboard.type(f"ak{key}")
    read(page, "Not saved. Ana has accepted")
    assert site.standing() == {fact: ("accepted", "Bo")}
    page.keyboard.press(key)
    says(page, "Saved: rejected" if key == "r" else "Saved: took back")


def test_a_decision_whose_answer_is_lost_outlasts_a_reload_and_counts_once(visit, site):
    def lose_answer(route):
        route.fetch()
        route.abort()

    page = settled(visit(site, LIST, routes=[("**/page/step*", lose_answer)]))
    page.keyboard.type("ar")
    says(page, "Not saved")
    page.reload()
    says(page, "keeps 2 decisions")
    page.unroute_all(behavior="wait")
    says(page, "Saved: rejected")
    assert site.get("page/news")["position"]["facts"] == 2


def test_a_fact_has_its_history_with_names_and_notes_that_stay_text(visit, site):
    page = settled(visit(site, LIST, "<b>Ana</b>"))
    page.keyboard.type("nseen in <i>the register</i>\na")
    says(page, "Saved: accepted")
    page.route("**/page/step", lambda route: route.abort())  # so the note comes before the rejection is saved
    page.keyboard.type("krknon second thoughts\n")
    expect(page.locator(".state").first).to_have_text("Rejected, not saved yet")
    page.unroute("**/page/step")
    expect(page.locator(".state").first).to_have_text("Rejected by <b>Ana</b>: on second thoughts")
    page.keyboard.type("cu")
    lines = ["Undone by", "Taken back by", "second thoughts", r"Rejected at [\d.]+% by <b>Ana</b>$", ": seen in <i>the"]
    expect(page.locator(".history li")).to_have_text(list(map(re.compile, lines)))
    assert [row["note"] for row in site.get("decisions")] == ["on second thoughts"]
    assert page.locator("main b, main i").count() == 0


def test_all_above_a_probability_are_accepted_and_undone_in_one_step(visit, site):
    listed = site.get("complete", relation="worksFor", top=100)
    least = round(50 * (listed[5]["probability"] + listed[-1]["probability"]), 3)
    above = [fact_of(row) for row in listed if 100 * row["probability"] >= least]
    assert 6 <= len(above) < len(listed)
    page = settled(visit(site, "missing?relation=worksFor&top=3", "Ana"))
    page.keyboard.press("r")
    page.get_by_text("Accept many at once").click()
    page.get_by_label("All from %").fill(str(least + 0.001))
    page.keyboard.press("Enter")
    expect(page.get_by_text("would be wrong")).to_be_visible()
    page.get_by_label("All from %").fill(str(least))
    expect(page.get_by_text("would be wrong")).to_have_count(0)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Accept {len(above) - 1} facts").click()
    says(page, f"Saved: accepted {len(above) - 1} facts")
    rejected = {above[0]: ("rejected", "Ana")}
    assert site.standing() == dict.fromkeys(above, ("accepted", "Ana")) | rejected

    later = visit(site, "decisions")
    later.get_by_role("button", name="Undo that").click()
    says(later, "Undone")
    assert site.standing() == rejected


@pytest.mark.parametrize("where", ["the list", "Why"])
def test_a_doubtful_fact_is_kept_removed_or_replaced_at_the_listed_probability(visit, site, where):
    page = settled(visit(site, "doubtful?relation=worksFor"))
    row = page.locator(".fact").first
    expect(row.locator(".actions [aria-pressed]")).to_have_text(["Keep", "Remove"])
    expect(row.locator(".mark").first).to_have_text("contradicted: wrong tail")
    probability = re.fullmatch(r"Instead: person 2 —worksFor→ firm 1 \((.*)\)", row.locator(".repair").text_content())[
        1
    ]
    if where == "Why":
        page.keyboard.press("o")
        expect(page.locator(".actions [aria-pressed]").first).to_be_visible()
        expect(page.locator("main")).to_contain_text("Likelier in its place")
        expect(page.locator(".fact").first).to_be_focused()
    page.keyboard.type("ra" if where == "Why" else "i")
    says(page, "worksFor→ firm 1")
    assert site.standing() == {
        ("person 2", "worksFor", "firm 7"): ("rejected", ""),
        ("person 2", "worksFor", "firm 1"): ("accepted", ""),
    }
    page.get_by_role("link", name="Decisions").click()
    repair = page.locator(".fact", has_text="In place of")
    expect(repair.locator(".probability")).to_have_text(probability)
    repair.get_by_text("Why").click()
    expect(page.locator("main")).to_contain_text("Likelier in its place")
    expect(page.locator(".fact .probability").nth(1)).to_have_text(probability)


def test_a_fact_that_breaks_a_constraint_is_removed_there(visit, site):
    page = settled(visit(site, "constraints"))
    fact = facts_shown(page)[0]
    expect(page.locator(".constraint").first).to_contain_text(re.compile("facts? breaks? it"))
    page.keyboard.press("r")
    says(page, "Saved: removed")
    assert site.standing() == {fact: ("rejected", "")}
    assert decisions_shown(page, 1) == ["rejected"]


def test_the_reviewer_of_a_pair_chooses_which_name_stays(visit, site):
    page = settled(visit(site, "duplicates?top=3", "Ana"))
    names = page.locator(".side-name").all_text_contents()
    left, right = (side.bounding_box() for side in page.locator(".side-name").all()[:2])
    assert left["y"] == right["y"]
    expect(page.locator(".pair").first.locator(".sides .step").first).to_be_visible()
    page.keyboard.type("sarru")
    says(page, "Undone")
    assert decisions_shown(page) == ["accepted", "rejected", ""]

    def decided():
        return [(row["first"], row["second"], row["decision"]) for row in site.get("decisions/pairs")]

    assert decided() == [(*names[2:4], "rejected"), (names[1], names[0], "accepted")]
    other = settled(visit(site, "duplicates?top=3", "Bo"))
    expect(other.locator(".choice").nth(1)).to_have_attribute("aria-pressed", "true")
    other.keyboard.press("s")
    read(other, f"keeping {names[1]}")
    other.get_by_role("button", name="Overrule").click()
    says(other, "Saved")
    assert decided()[0] == (*names[:2], "accepted")
