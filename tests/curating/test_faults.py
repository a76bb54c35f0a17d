"""What `audit` makes of faults that are planted in small graphs. `benchmarks/faults.py` has larger ones."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from curated import table, triples
from helpers import write_splits
from hypothesis import given
from hypothesis import strategies as st

import kgpath
from kgpath.answering.auditing import audited, listing, screening
from kgpath.answering.auditing.conflicts import LOG_PRIOR_ODDS, weighed_together
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.answering.presentation import display
from kgpath.answering.presentation.plain_text import fault_text
from kgpath.api.run import stored_run
from kgpath.cli.printing import print_audit
from kgpath.graph.constraints.constraint import KINDS
from kgpath.graph.ledger import keys_by_id
from kgpath.parallel.threads import ThreadPool

REPLACED = {
    ("person 3", "worksFor", "firm 7"): ("wrong_tail", ("person 3", "worksFor", "firm 3")),
    ("continent 0", "contains", "city 13"): ("wrong_head", ("continent 1", "contains", "city 13")),
    ("team 5", "memberOf", "person 25"): ("reversed", ("person 25", "memberOf", "team 5")),
    ("person 46", "teamOf", "firm 6"): ("wrong_relation", ("person 46", "worksFor", "firm 6")),
    ("person 8", "spouse", "person 71"): ("wrong_tail", ("person 8", "spouse", "person 68")),
}
LOOP = "person 9", "worksFor", "person 9"
CYCLE = "role 1", "under", "role 40"
TURNED_COPY = "firm 1", "worksFor", "person 11"
SECOND_EMPLOYER = "person 12", "worksFor", "firm 9"
ADDED = [LOOP, CYCLE, TURNED_COPY, SECOND_EMPLOYER]

SHAPES = """
@prefix owl: <http://www.w3.org/2002/07/owl#> .
<urn:worksFor> a owl:FunctionalProperty .
<urn:likes> a owl:AsymmetricProperty .
"""


def sound_facts():
    facts = [(f"team {team}", "teamOf", f"firm {team % 10}") for team in range(20)]
    facts += [(f"role {role}", "under", f"role {(role - 1) // 3}") for role in range(1, 60)]
    for city in range(48):
        facts.append((f"city {city}", "inCountry", f"country {city % 12}"))
        facts.append((f"continent {city % 4}", "contains", f"city {city}"))
    facts += [(f"country {country}", "partOf", f"continent {country % 4}") for country in range(12)]
    for number in range(120):
        person = f"person {number}"
        facts += [(person, "memberOf", f"team {number % 20}"), (person, "worksFor", f"firm {number % 10}")]
        facts += [(person, "spouse", f"person {(number + 60) % 120}"), (person, "holds", f"badge {number}")]
        facts.append((f"badge {number}", "opens", f"room {number % 20}"))
    return facts


@pytest.fixture(scope="module")
def run():
    originals = {original for _, original in REPLACED.values()}
    facts = [fact for fact in sound_facts() if fact not in originals]
    return kgpath.train(table([*facts, *REPLACED, *ADDED]), config="instant")


@pytest.fixture(scope="module")
def listed(run):
    return run.audit(top=30)


@pytest.fixture(scope="module")
def rows(listed):
    return dict(zip(triples(listed), listed.to_dict("records"), strict=True))


def offered(row):
    return [(repair["head"], repair["relation"], repair["tail"]) for repair in row["instead"]]


@pytest.mark.parametrize("wrong", REPLACED)
def test_a_mistake_is_named_and_repaired(rows, wrong):
    fault, original = REPLACED[wrong]
    assert (rows[wrong]["fault"], offered(rows[wrong])[0]) == (fault, original)
    assert rows[wrong]["verdict"] == "contradicted"


def test_a_repair_is_no_mirror_of_the_fact_that_it_repairs(rows):
    assert not rows["team 5", "memberOf", "person 25"]["instead"][0]["mirror"]
    assert rows["person 8", "spouse", "person 71"]["instead"][0]["mirror"]


def test_the_faults_come_first_and_no_true_fact_is_contradicted(listed):
    planted = {*REPLACED, *ADDED}
    assert len(planted & set(triples(listed[: len(planted)]))) >= len(planted) - 1
    assert set(triples(listed.query("verdict == 'contradicted'"))) <= planted


def test_no_repair_is_a_stored_fact(run, rows):
    data = run.data
    stored = {
        (data.entities[head], data.relations[relation], data.entities[tail]) for head, relation, tail in data.facts
    }
    assert not stored & {repair for row in rows.values() for repair in offered(row)}


def test_a_fact_that_was_added_beside_the_true_one_is_only_to_be_removed(rows):
    assert (rows[TURNED_COPY]["fault"], rows[TURNED_COPY]["instead"]) == ("reversed", [])
    assert (rows[SECOND_EMPLOYER]["breaks"], rows[SECOND_EMPLOYER]["instead"]) == (["one_tail"], [])


def test_a_loop_and_a_cycle_are_named(rows):
    assert (rows[LOOP]["fault"], rows[CYCLE]["fault"]) == ("irreflexive", "acyclic")


def test_a_fact_whose_mirror_was_spoiled_is_not_blamed_for_it(run):
    spouses = run.audit(top=120, relation="spouse")
    doubts = dict(zip(triples(spouses), spouses["doubt"], strict=True))
    assert doubts["person 68", "spouse", "person 8"] < doubts["person 8", "spouse", "person 71"] - 2


def test_one_fact_gets_the_row_that_it_has_in_the_list(run, rows):
    data = run.data
    for head, relation, tail in [*REPLACED, SECOND_EMPLOYER]:
        row = audited(stored_run(run), [data.entities.ids[head], data.relations.ids[relation], data.entities.ids[tail]])
        in_list = rows[head, relation, tail]
        assert (row["verdict"], row["fault"]) == (in_list["verdict"], in_list["fault"])
        assert offered(row)[:1] == offered(in_list)[:1]


def test_screening_keeps_every_kind_of_fault(run, monkeypatch):
    monkeypatch.setattr(listing, "_JUDGED_IN_FULL", 40)
    monkeypatch.setattr(listing, "_FEWEST_SUSPECTS", 40)
    monkeypatch.setattr(listing, "_JUDGED_FOR_EACH_LISTED", 1)
    screened = run.audit(top=15)
    assert screened.attrs["unjudged"]["screened_out"] > 600
    assert set(triples(screened)) >= {*REPLACED, *ADDED}


def test_guesses_spare_many_facts_a_search_and_keep_every_fault(run, monkeypatch):
    monkeypatch.setattr(screening, "_FEWEST_IN_A_ROUND", 80)
    monkeypatch.setattr(screening, "_FEWEST_WATCHED", 1)
    stored = stored_run(run)
    facts = stored.data.facts
    searched = []
    screen = screening.Screen(
        stored, facts, Rewrites.of(stored, facts), ThreadPool(stored), lambda some, _: searched.extend(some)
    )
    screen.search(np.ones(len(facts), bool), top=15)
    assert len(searched) < 2 / 3 * len(facts)
    worst = keys_by_id(facts[np.argsort(-screen.doubts)[:40]], stored.data.entities, stored.data.relations)
    assert set(worst) >= {*REPLACED, TURNED_COPY, SECOND_EMPLOYER}


def test_a_split_that_keeps_linked_pairs_apart_casts_no_doubt_on_them(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    seen = sorted({(f"person {person}", f"film {film}") for person, film in rng.integers([80, 40], size=(900, 2))})
    kinds = rng.choice(["saw", "rated", "both"], len(seen), p=[0.42, 0.42, 0.16])
    single = [(person, kind, film) for (person, film), kind in zip(seen, kinds, strict=True) if kind != "both"]
    both = [pair for pair, kind in zip(seen, kinds, strict=True) if kind == "both"]
    linked = [(person, relation, film) for person, film in both for relation in ("saw", "rated")]
    train = [*single[::3], *single[1::3], *linked]
    folder = write_splits(tmp_path / "films", train=train, valid=single[2::3][5:], test=single[2::3][:5])
    run = kgpath.train(folder, config="instant", _is_scored=False)
    assert len(set(triples(run.audit(top=10))) & set(linked)) <= 4
    monkeypatch.setattr(stored_run(run), "keeps_pairs_apart", False)
    assert len(set(triples(run.audit(top=10))) & set(linked)) >= 8


def test_what_breaks_a_declared_constraint_leads_whatever_the_screening_finds(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_JUDGED_IN_FULL", 1)
    monkeypatch.setattr(listing, "_FEWEST_SUSPECTS", 1)
    monkeypatch.setattr(listing, "_JUDGED_FOR_EACH_LISTED", 1)
    # So few facts set no standard, and are in no doubt of their own.
    mutual = [("person 1", "likes", "person 2"), ("person 2", "likes", "person 1")]
    turned = "team 5", "memberOf", "person 25"
    facts = table([*sound_facts(), *mutual, SECOND_EMPLOYER, turned])
    (shapes := tmp_path / "shapes.ttl").write_text(SHAPES)
    listed = kgpath.train(kgpath.load(facts, constraints=shapes), config="instant").audit(top=3)
    assert triples(listed)[::2] == [SECOND_EMPLOYER, turned]
    assert triples(listed)[1] in mutual
    assert listed["fault"].tolist() == ["one_tail", "asymmetric", "reversed"]
    assert listed["verdict"][:2].tolist() == ["contradicted"] * 2
    assert listed["instead"][:2].tolist() == [[], []]


def test_terminal_and_notebook_say_the_fault_and_the_remedy(listed, capsys):
    print_audit(listed)
    printed = capsys.readouterr().out
    assert "continent 0 -contains-> city 13  (contradicted: wrong head)\n" in printed
    assert "instead: continent 1 -contains-> city 13 (" in printed
    assert "firm 1 -worksFor-> person 11  (contradicted: turned round)\n" in printed
    page = display.audit(listed.to_dict("records"))
    for words in ("(contradicted: wrong relation)", "remove it: no new fact is likely in its place"):
        assert words in printed
        assert words in page


def test_a_workbook_says_the_fault_and_the_remedy(run, listed, tmp_path):
    run.write(listed, tmp_path / "audit.xlsx")
    sheet = pd.read_excel(tmp_path / "audit.xlsx").set_index(["head", "relation", "tail"])
    assert sheet["fault"][TURNED_COPY] == "turned round"
    assert sheet["instead"][TURNED_COPY].startswith("remove it")
    assert sheet["breaks"][SECOND_EMPLOYER] == "one tail too many"


def test_every_kind_of_constraint_has_words_of_its_own():
    assert len({fault_text({"fault": kind}) for kind in KINDS}) == len(KINDS)


@given(st.floats(0, 15), st.floats(0, 15), st.floats(0, 15))
def test_two_facts_in_conflict_get_the_odds_of_their_four_cases(of_culprit, of_suspect, relief):
    doubts = np.array([of_culprit, of_suspect])
    alone = doubts - [0, relief]
    culprit, suspect, suspect_alone = np.exp(np.append(doubts, alone[1]) + LOG_PRIOR_ODDS)
    cases = np.zeros((2, 2))
    for first, second in product((0, 1), repeat=2):
        cases[first, second] = culprit**first * (suspect_alone if first else suspect) ** second
    expected = [cases[1].sum() / cases[0].sum(), cases[:, 1].sum() / cases[:, 0].sum()]
    found = weighed_together(doubts, alone, np.array([-1, 0]))
    assert np.exp(found + LOG_PRIOR_ODDS) == pytest.approx(expected)
