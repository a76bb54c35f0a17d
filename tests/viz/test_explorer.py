"""The explorer, driven through its widgets."""

import sys
from types import SimpleNamespace

import pytest

import kgpath
from kgpath.answering.name_search import NameSearch
from kgpath.answering.presentation import html
from kgpath.answering.presentation.plain_text import percent
from kgpath.answering.presentation.why import why_text
from kgpath.graph.names import Names
from kgpath.viz import widget


def listed(explorer):
    return [row.children[0].description for row in explorer.rows if row.layout.display != "none"]


def test_clicking_through_neighbours_and_back(run, names, read_html):
    explorer = kgpath.explore(run, names.city, relation=names.works, top=4)
    table = run.attention(names.city, relation=names.works)
    assert listed(explorer) == table["neighbor"][:4].tolist()
    explorer.next.click()
    assert listed(explorer) == table["neighbor"][4:8].tolist()
    assert read_html(explorer.rows[1].children[2].value).text == percent(table["weight"][5])

    explorer.rows[1].children[0].click()
    assert read_html(explorer.heading.value).text == table["neighbor"][5]
    assert listed(explorer) == run.attention(table["neighbor"][5], relation=names.works)["neighbor"][:4].tolist()
    explorer.back.click()
    assert read_html(explorer.heading.value).text == names.city
    assert explorer.back.disabled


def test_searching(run, names, read_html):
    explorer = kgpath.explore(run.path)
    explorer.search.value = "ALERT script"
    assert [button.description for button in explorer.matches if button.layout.display != "none"] == [names.person]
    explorer.matches[0].click()
    assert read_html(explorer.heading.value).text == names.person

    explorer.search.value = "Dev Dunmoor"
    explorer.search._handle_custom_msg({"event": "submit"}, [])
    assert "The closest are 'Dev Dunmore'" in read_html(explorer.message.value).text
    assert explorer.trail[-1] == names.person


def test_switching_relation_and_comparing(run, names, read_html):
    explorer = kgpath.explore(run, names.city, relation=[names.works, names.lives])
    explorer.relation.value = 1
    assert listed(explorer) == run.attention(names.city, relation=names.lives)["neighbor"][:10].tolist()
    explorer.tabs.selected_index = 2
    assert f"neighbor{names.works} (agent){names.lives} (agent)" in read_html(explorer.comparison.value).text


@pytest.mark.parametrize(("given", "asked"), [("head", "tail"), ("tail", "head")])
def test_predictions_come_with_their_paths(run, names, read_html, given, asked):
    entity = names.person if given == "head" else names.firm
    explorer = kgpath.explore(run, entity, relation=names.works)
    explorer.side.value, explorer.tabs.selected_index = given, 1
    best = run.predict(**{given: entity}, relation=names.works, include_known=True).iloc[0]
    assert explorer.explained.label == f"Explain {best[asked]}"
    assert best["paths"][0]["edges"][0][1] in read_html(explorer.predictions.value).text
    first = explorer.why.value
    explorer.explained.value = 1
    explained = run.explain(best["head"], best["tail"], relation=names.works)
    assert first.index(html.text(why_text(explained.to_dict()))) < first.index("data:image/svg+xml")
    assert explorer.why.value != first


def test_what_a_run_lacks_is_said_and_the_rest_works(minerva_run, names):
    explorer = kgpath.explore(minerva_run, names.person, top=30)
    assert "attnpath" in explorer.message.value
    assert names.friend in listed(explorer)
    explorer.tabs.selected_index = 1
    assert "no reasoner" in explorer.message.value


def test_without_ipywidgets_the_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with pytest.raises(kgpath.InputError, match=r"\[notebook\]"):
        kgpath.explore(run)


def test_the_flow_tab_draws_both_directions(run, names):
    explorer = kgpath.explore(run, names.person, relation=names.works)
    explorer.tabs.selected_index = explorer.tabs.titles.index("Flow")
    forwards = explorer.flow.value
    explorer.flow_side.value = "tail"
    assert "data:image/svg+xml" in forwards
    assert explorer.flow.value != forwards


def test_a_double_click_goes_one_entity_on(run, names, monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(widget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    explorer = kgpath.explore(run, names.city, relation=names.works)
    first = listed(explorer)[0]
    for wait in (0, 0.2):
        clock.now += wait
        explorer.rows[0].children[0].click()
    assert explorer.trail == [names.city, first]
    clock.now += 1
    explorer.rows[0].children[0].click()
    assert len(explorer.trail) == 3


NAMES = ["Badge 20", "Badge 105", "Badge 007", "Badge 2", "Jörg Müller", "Mullerstraße", "Annabel", "Lee, Anna"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Badge 0", []),
        ("badge 2", ["Badge 2", "Badge 20"]),
        ("badge 7", ["Badge 007"]),
        ("muller", ["Jörg Müller", "Mullerstraße"]),
        ("MÜLLER jorg", ["Jörg Müller"]),
        ("strasse", ["Mullerstraße"]),
        ("anna", ["Lee, Anna", "Annabel"]),
        (" ", []),
    ],
)
def test_a_search_minds_numbers_and_not_accents(typed, found):
    assert [NAMES[at] for at in NameSearch(Names("entity", NAMES)).find(typed)] == found


def test_enter_never_opens_another_number(run, names, read_html):
    explorer = kgpath.explore(run, names.person)
    badges = set(run.data.entities.shown)
    typed = next(f"Badge {n}" for n in range(1, 60) if f"Badge {n}" not in badges and f"Badge {n}0" in badges)
    explorer.search.value = typed
    assert f"{typed}0" in explorer.found
    explorer.search._handle_custom_msg({"event": "submit"}, [])
    assert explorer.trail == [names.person]
    assert "Unknown entity" in read_html(explorer.message.value).text


def test_the_neighbours_say_whose_attention_orders_them(run, agentless_run, read_html):
    assert read_html(kgpath.explore(run, relation="all").whose.value).text == "By the agent's attention"
    assert read_html(kgpath.explore(agentless_run).whose.value).text == "By the flow network's attention"
