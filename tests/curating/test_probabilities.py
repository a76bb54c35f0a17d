"""A fact has one probability, and it is honest."""

import numpy as np
import pytest
from curated import LINEAR, SMALL, firms, table, triples
from members_alone import assert_parts_are_the_members

import kgpath


def test_every_command_gives_a_fact_the_same_probability(firms_run):
    head, relation, tail = fact = triples(firms_run.complete(top=1, relation="worksFor"))[0]
    lists = [
        firms_run.complete(top=200),
        firms_run.predict(relation=relation, top=3),
        firms_run.predict(head, relation=relation),
        firms_run.predict(head, relation="all"),
        firms_run.predict(tail=tail, relation=relation, top=30),
        firms_run.predict(tail=tail, relation="all", top=30),
        firms_run.relate(tail, head),
        firms_run.score([fact]),
    ]
    stated = [own["probability"][triples(own).index(fact)] for own in lists]
    stated.append(firms_run.explain(head, tail, relation=relation).probability)
    assert stated == pytest.approx([stated[0]] * len(stated), abs=1e-5)
    assert all(own["probability"].is_monotonic_decreasing for own in lists)
    assert all("The graph seems to lack" in own.attrs["meaning"] for own in lists)


def test_a_stored_fact_has_one_probability_too_and_the_embedding_no_say(firms_run):
    doubted = firms_run.audit(top=5)
    assert firms_run.score(triples(doubted))["probability"].tolist() == pytest.approx(doubted["probability"].tolist())
    explanation = firms_run.explain("person 0", "firm 0", relation="worksFor")
    assert explanation.known
    assert explanation.parts["embedding"] == 0
    assert_parts_are_the_members(firms_run, explanation)


def test_those_who_have_retired_are_not_given_a_job(firms_run):
    missing = [fact for fact in firms()[1] if fact[1] == "worksFor"]
    listed = firms_run.predict(relation="worksFor", top=100)
    true = np.array([fact in missing for fact in triples(listed)])
    assert true[: len(missing)].all()
    assert listed["probability"][true].mean() > 0.85  # 27 validation facts warrant no more
    assert (listed["probability"][true] < 0.5).sum() <= 1
    assert listed["probability"][~true].max() < 0.1


def test_a_second_answer_or_one_for_the_wrong_kind_of_entity_is_unlikely(firms_run):
    for head in ("person 0", "team 3", "city 1"):
        assert firms_run.predict(head, relation="worksFor")["probability"].max() < 0.05


def test_missing_mirrors_are_stated_as_nearly_sure():
    rng = np.random.default_rng(0)
    pairs = {tuple(sorted(pair)) for pair in rng.integers(500, size=(1000, 2)).tolist() if pair[0] != pair[1]}
    rows = [(f"p{a}", "knows", f"p{b}") for pair in sorted(pairs) for a, b in (pair, pair[::-1])]
    dropped = rng.random(len(rows)) < 0.05
    missing = {row for at, row in enumerate(rows) if dropped[at] and not dropped[at ^ 1]}
    run = kgpath.train(table([row for row, gone in zip(rows, dropped, strict=True) if not gone]), settings=SMALL)
    listed = run.complete(top=len(missing) + 20)
    first, rest = listed[: len(missing)], listed[len(missing) :]
    assert set(triples(first)) == missing
    assert first["mirror"].all()
    assert first["probability"].mean() > 0.85
    assert not rest["mirror"].any()
    assert rest["probability"].max() < 0.05


def test_a_random_graph_gets_no_confident_figure_and_says_so(caplog):
    rng = np.random.default_rng(0)
    rows = [(f"e{head}", f"r{rng.integers(2)}", f"e{tail}") for head, tail in rng.integers(300, size=(2000, 2))]
    run = kgpath.train(table(rows), settings=SMALL)
    assert "Nothing was learned about 'r0', 'r1'" in caplog.text
    assert run.complete(top=5)["probability"].max() < 0.05


def test_disjoint_pairs_score_no_better_than_chance():
    run = kgpath.train(table([(f"a{i}", "pairs", f"b{i}") for i in range(100)]), settings=SMALL)
    overall = run.metrics["overall"]
    assert max(row["mrr"] for row in overall.values()) == overall["chance"]["mrr"]
    assert (run.predict("a1")["probability"] < 0.1).all()


def test_a_smaller_missing_share_lowers_the_probabilities():
    runs = [
        kgpath.train(
            firms(200)[0], "retiredIn", agent="none", **LINEAR | {"settings": SMALL | {"reasoner.missing_share": share}}
        )
        for share in (0.1, 0.01)
    ]
    usual, fewer = (run.predict("person 0") for run in runs)
    assert fewer["probability"].sum() < usual["probability"].sum() / 2
    assert " 1% of all true facts" in fewer.attrs["meaning"]
