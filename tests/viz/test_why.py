"""The one sentence of an explanation, and the letters of its figure."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager

from kgpath import viz
from kgpath.answering.explanation import Explanation, Reason
from kgpath.answering.presentation.plain_text import fact_text, marks, walk_text
from kgpath.answering.presentation.why import why_text
from kgpath.support.messages import collected_notices
from kgpath.viz import lettering
from kgpath.viz.sheet import SIZE, encoded

LEADS = Reason("", [("Ada", "leads", "Labs")], ["Ada", "Labs"], 2.0, 0.0, 0, 0, "flow")
TEAM = Reason("", [("Ada", "memberOf", "T"), ("Labs", "has", "T")], ["Ada", "T", "Labs"], 3.0, 0.8, 8, 10)
TYPE = Reason("90% of answers are of type firm", [], [], 5.0, 0.9, 9, 10, "types")
FAR = replace(LEADS, edges=[(a, "r", b) for a, b in zip("abcd", "bcde", strict=True)], entities=list("abcde"))
BY_LEADS = 'that the graph has "Ada leads Labs"'
BY_TEAM = 'that the graph has "Ada memberOf T" and "Labs has T"'
USUAL = "speaks for it, so its probability rests on what is usual for such entities."


def explanation(probability=0.9, known=False, paths=(), walks=(), attributes=()):
    reasons = [list(paths), [], list(walks), list(attributes)]
    return Explanation("Ada", "worksFor", "Labs", 0.0, probability, known, {"flow": 1.0}, *reasons)


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"walks": [LEADS]}, f"The best evidence for it is {BY_LEADS}."),
        (
            {"paths": [TEAM], "walks": [LEADS]},
            f"The best evidence for it is {BY_TEAM}, a pattern borne out in 8 of 10 cases.",
        ),
        (
            {"paths": [TEAM, replace(LEADS, part="paths")], "walks": [LEADS]},
            f"The best evidence for it is {BY_LEADS}.",
        ),
        (
            {"walks": [LEADS], "probability": 0.3},
            f"The best evidence for it is {BY_LEADS}, which is not enough to make it likely.",
        ),
        (
            {"walks": [LEADS], "probability": 0.001},
            f"The best evidence for it is {BY_LEADS}, but it is still very unlikely.",
        ),
        (
            {"walks": [LEADS], "paths": [replace(TEAM, weight=-3.0)], "probability": 0.1},
            f"More speaks against it than for it, above all {BY_TEAM}.",
        ),
        (
            {"walks": [LEADS], "attributes": [TYPE]},
            f"The best evidence for it is that 90% of answers are of type firm, along with the fact {BY_LEADS}.",
        ),
        ({"walks": [FAR]}, "The best evidence for it is that a chain of 4 facts joins the two, through b, c and d."),
        ({}, f"No fact in the graph {USUAL}"),
        ({"walks": [replace(LEADS, weight=0.01)]}, f"Hardly any fact in the graph {USUAL}"),
        ({"known": True}, f"Apart from being stored itself, no fact in the graph {USUAL}"),
        (
            {"walks": [replace(LEADS, weight=0.06), replace(FAR, weight=0.06)]},
            "It has only slight hints in its favour, 2 in all.",
        ),
    ],
)
def test_the_sentence_follows_the_weights(given, sentence):
    assert why_text(explanation(**given).to_dict()) == sentence


def test_a_notebook_shows_the_sentence_before_any_reason(run, names, read_html):
    real = run.explain(names.person, names.firm, relation=names.works)
    text = read_html(real._repr_html_()).text
    assert text.index(why_text(real.to_dict())) < text.index("of the evidence")


def test_the_figure_and_the_list_give_a_route_all_that_it_adds(read_html):
    both = explanation(paths=[replace(TEAM, weight=3.5)], walks=[replace(TEAM, weight=2.8, part="flow"), LEADS])
    drawn = " ".join(text.get_text() for text in viz.plot_explanation(both).axes[0].texts)
    for shown in (drawn, read_html(both._repr_html_()).text):
        assert re.findall(r"adds (\S+) to the score", shown) == ["+6.30", "+2.00"]
        assert re.findall(r"([\d.]+%) of the evidence", shown) == ["75.9%", "24.1%"]


def test_dates_stand_beside_their_facts():
    since = {"text": "since 2019", "ended": False}
    walk = TEAM.to_dict() | {"dates": [None, since]}
    row = explanation().to_dict() | {"paths": [walk], "dates": {"text": "2001 to 2004", "ended": True}}
    assert walk_text(walk) == "Ada -memberOf-> T <-has (since 2019)- Labs"
    assert '"Ada memberOf T" and "Labs has T" (since 2019)' in why_text(row)
    assert fact_text(row) == "Ada -worksFor-> Labs (2001 to 2004)"
    assert marks(row) == ["has ended"]
    assert fact_text(row | {"dates": float("nan")}) == "Ada -worksFor-> Labs"


@pytest.mark.filterwarnings("error::UserWarning")
def test_letters_that_no_font_has_are_left_to_the_browser(monkeypatch):
    monkeypatch.setattr(lettering, "_family_with", lambda letter: "DejaVu Sans" if letter < "\u3000" else None)
    name = "北京科学研究实验室" * 8
    figure = viz.plot_explanation(replace(explanation(walks=[LEADS]), tail=name))
    with collected_notices() as notices:
        lines = [text.text for text in ElementTree.fromstring(figure._repr_svg_()).iterfind(".//{*}text")]
        assert figure._repr_png_() is None
        assert not notices
        encoded(figure, "png")
    assert "".join(lines).count(name) == 2
    assert max(len(line) for line in lines if not line.isascii()) * SIZE / 72 < figure.get_figwidth()
    assert len(notices) == 1
    assert "北京科学研" in notices[0]
    assert ".svg" in notices[0]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_font_that_matplotlib_has_not_listed_is_used(monkeypatch, caplog):
    letter = "\N{MATHEMATICAL BOLD FRAKTUR CAPITAL K}"
    stix = font_manager.findfont("STIXGeneral:bold")
    others = [entry for entry in font_manager.fontManager.ttflist if entry.name != "STIXGeneral"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", others)
    monkeypatch.setattr(lettering, "_installed_fonts", lambda: [stix])
    figure = viz.plot_explanation(replace(explanation(walks=[LEADS]), tail=letter))
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].texts[0].get_fontfamily()[1] == "STIXGeneral"
    assert not caplog.records
