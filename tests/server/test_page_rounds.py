"""From decisions to the next run and the next round, in Chromium."""

import shlex
from pathlib import Path

import pandas as pd
import pytest
from browsing import Site, facts_shown, ids_of, needs_chromium, says, settled
from curated import SMALL, firms, table, triples
from playwright.sync_api import expect

import kgpath
from kgpath.cli import main

pytestmark = needs_chromium

ONLY_FACT = ("loner", "worksFor", "firm 1")
WRONG = ("person 2", "worksFor", "firm 7")


@pytest.fixture
def own_site(tmp_path, monkeypatch):
    """The entity of `ONLY_FACT` has a text and a number too."""
    monkeypatch.chdir(tmp_path)
    pd.concat([firms(60)[0], table([ONLY_FACT])]).to_csv("mine.csv", index=False)
    text = pd.DataFrame({"id": ["loner", "firm 1"], "text": ["Keeps to himself", "Makes nails"]})
    numbers = pd.DataFrame({"id": ["loner", "person 1"], "age": [40, 30]})
    options = {"without": ["flow", "embedding"], "settings": SMALL, "text_model": "ngrams"}
    kgpath.train(kgpath.load("mine.csv", text=text, numbers=numbers), agent="none", **options, out="RUN")
    with Site(kgpath.open_run("RUN"), tmp_path / "RUN.reviews.sqlite") as site:
        yield site


def remove(page, fact):
    page.evaluate(
        "fact => location.hash = `#/fact?${new URLSearchParams(fact)}`",
        ids_of(fact),
    )
    expect(page.locator("h1")).to_contain_text(fact[0])
    page.get_by_role("button", name="Remove").click()
    says(page, f"Saved: removed {fact[0]}")


def train_as_the_page_says(page):
    page.get_by_role("link", name="Decisions").click()
    page.get_by_label("Download as").select_option("csv")
    for name in ("Reviewed graph", "Rejected facts", "Texts", "Numbers"):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        download.value.save_as(Path(download.value.suggested_filename).absolute())
    command = shlex.split(page.locator("code").text_content())
    quick = ["--agent=none", "--without=flow", "--without=embedding", "--text-model=ngrams", "--relation=worksFor"]
    with pytest.raises(SystemExit) as stopped:
        main([*command[1:], *quick])
    assert stopped.value.code == 0


def test_two_rounds_of_downloading_and_training_keep_both_rounds_rejections(visit, own_site):
    page = visit(own_site, "search")
    for fact in (ONLY_FACT, WRONG):
        remove(page, fact)
        train_as_the_page_says(page)
    assert set(triples(pd.read_csv("rejected.csv"))) == {ONLY_FACT, WRONG}
    assert not {ONLY_FACT, WRONG} & set(triples(pd.read_csv("graph.csv")))
    page.reload()
    assert facts_shown(settled(page)) == [WRONG, ONLY_FACT]


def test_a_whole_round_by_keyboard_ends_on_the_updated_run(visit, own_site):
    bystander = settled(visit(own_site, "missing?relation=worksFor"))
    page = settled(visit(own_site, "missing?relation=worksFor", "Ana"))
    accepted, rejected = facts_shown(page)[:2]
    page.keyboard.type("ar3")
    expect(page.locator("h1")).to_have_text("Doubtful facts")
    doubtful = facts_shown(settled(page))[0]
    page.keyboard.type("r")
    says(page, "Saved: removed")
    page.keyboard.press("6")
    settled(page).keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".succeeded")).to_contain_text(
        "3 decisions, with 1 fact added, 1 fact removed", timeout=600_000
    )
    expect(page.locator(".state")).to_have_text(["Removed by Ana", "Rejected by Ana", "Accepted by Ana"])
    page.keyboard.press("2")
    expect(page.locator("h1")).to_have_text("Missing facts")
    assert not {accepted, rejected} & set(facts_shown(settled(page)))
    assert kgpath.open_run("RUN").score([accepted, doubtful])["known"].tolist() == [True, False]

    expect(bystander.locator("#new-run")).to_be_visible()
    assert facts_shown(bystander)[:2] == [accepted, rejected]
    bystander.get_by_role("button", name="Show it").click()
    assert facts_shown(settled(bystander)) == facts_shown(page)
