"""What decisions on listed facts do to the answers of the run that takes them in."""

import shutil
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from curated import firms, table, triples
from scipy.special import expit

import kgpath
from kgpath.answering.answers import Ranker
from kgpath.answering.decided import correction_after
from kgpath.answering.promise import promising_queries
from kgpath.api.run import stored_run
from kgpath.probability.correction import KNOTS, Curve
from kgpath.probability.labels import ACCEPTED, PASSED_OVER, REJECTED
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions

FACTS, MISSING = firms(200)
FOLDERS = count()


def updated(run, verdicts):
    """The run after a review in which those facts are accepted (True), rejected (False) or taken back (None)."""
    out = run.path.with_name(f"run{next(FOLDERS)}")
    reviews = out.with_suffix(".db")
    if run.path.with_suffix(".db").exists():
        shutil.copy(run.path.with_suffix(".db"), reviews)
    decisions = Decisions(Reviews(reviews), run.data)
    for fact, verdict in verdicts.items():
        decisions.decide(fact, {True: "accepted", False: "rejected", None: None}[verdict], decisions.verdict(fact))
    kgpath.update(run, reviews=reviews, out=out)
    return kgpath.open_run(out)


SETTINGS = {"reasoner.missing_share": 0.002}


def correction_of(run):
    return stored_run(run).reviewed.correction


def with_curve(run, curve):
    """The ranker of `worksFor` with that correction."""
    ranker = Ranker.of(stored_run(run), run.data.relations.ids["worksFor"])
    return replace(ranker, model=replace(ranker.model, correction=curve))


def truthful(facts):
    return {fact: fact in MISSING for fact in facts}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It is told that the graph lacks far less than it does."""
    out = tmp_path_factory.mktemp("decided") / "run"
    return kgpath.train(FACTS, config="instant", settings=SETTINGS, out=out, _is_scored=False)


@pytest.fixture(scope="module")
def listed(run):
    return run.complete(top=40)


@pytest.fixture(scope="module")
def verdicts(listed):
    return truthful(triples(listed[:25]))


@pytest.fixture(scope="module")
def reviewed(run, verdicts):
    return updated(run, verdicts)


def test_labels_are_the_decided_facts_with_the_probabilities_that_were_listed(reviewed, listed, verdicts):
    labels = correction_of(reviewed).labels
    entities = reviewed.data.entities.keys
    facts = [(entities[head], reviewed.data.relations.keys[of], entities[tail]) for head, of, tail in labels.facts]
    assert dict(zip(facts, labels.outcomes == ACCEPTED, strict=True)) == verdicts
    scores = dict(zip(triples(listed), listed["score"], strict=True))
    assert labels.log_odds == pytest.approx([scores[fact] for fact in facts], abs=1e-4)
    assert labels.is_on_list.all()


def test_the_next_facts_come_nearer_to_the_truth(reviewed, listed):
    later = listed[25:]
    truth = np.mean([fact in MISSING for fact in triples(later)])
    corrected = reviewed.score(triples(later))["probability"].mean()
    assert abs(corrected - truth) < abs(later["probability"].mean() - truth) * 2 / 3


def test_every_question_gives_a_fact_the_same_probability(reviewed):
    listed = reviewed.complete(top=3, relation="worksFor")
    head, relation, tail = triples(listed)[-1]
    asked = [
        reviewed.predict(head, relation=relation),
        reviewed.predict(head, relation="all"),
        reviewed.predict(tail=tail, relation=relation),
        reviewed.relate(head, tail),
        reviewed.score([(head, relation, tail)]),
    ]
    said = [rows["probability"].iloc[triples(rows).index((head, relation, tail))] for rows in asked]
    said.append(reviewed.explain(head, tail, relation=relation).probability)
    assert said == pytest.approx([listed["probability"].iloc[-1]] * len(said), abs=1e-5)


def test_a_least_probability_is_one_of_the_corrected_ones(reviewed):
    every = reviewed.complete(top=30)
    assert every["probability"].min() < 0.5 < every["probability"].max()
    assert triples(reviewed.complete(min_probability=0.5)) == triples(every[every["probability"] >= 0.5])


def test_no_correction_lifts_rivals_for_one_answer_above_one_or_a_fact_above_its_constraints(run):
    """This person is in two teams, of different firms. The other has an employer, and nobody has two."""
    torn = run.on(add=[("torn", "memberOf", "team 1"), ("torn", "memberOf", "team 2")])
    ranker = with_curve(torn, Curve(np.full(len(KNOTS), 12.0)))
    rivals, second = (ranker.tails(torn.data.entities.ids[name], 5, None) for name in ("torn", "person 0"))
    assert 0.5 < sum(expit(answer.log_odds) for answer in rivals) <= 1 + 1e-6
    assert expit(second[0].log_odds) < 0.5


def test_a_search_allows_for_what_a_correction_adds(reviewed):
    """Or a list that ends at some probability would stop short."""
    stored = stored_run(reviewed)
    relation = reviewed.data.relations.ids["worksFor"]
    named = np.ones(len(reviewed.data.entities), bool)
    corrected = promising_queries(stored, relation, named)
    model, graph = stored.calibrated(relation)
    plain = promising_queries(
        SimpleNamespace(calibrated=lambda _: (replace(model, correction=None), graph)), relation, named
    )
    assert corrected["lacking"].max() > 2 * plain["lacking"].max()
    assert np.median(corrected["promise"]) > 2 * np.median(plain["promise"])


def test_the_line_under_a_list_says_what_it_rests_on(run, reviewed, verdicts):
    assert "decision" not in run.complete(top=1).attrs["meaning"]
    said = f"It is corrected by 25 decisions, with {sum(verdicts.values())} accepted."
    assert said in reviewed.complete(top=1).attrs["meaning"]


def test_decisions_on_stored_facts_are_no_labels(run):
    stored = triples(FACTS)
    assert correction_of(updated(run, {stored[50]: True, stored[60]: False})) is None


def test_facts_that_nothing_offered_are_no_labels(run):
    assert correction_of(updated(run, {("city 1", "worksFor", "year 3"): True})) is None


def test_stored_facts_are_judged_as_without_the_correction(reviewed):
    plain, lifted = (with_curve(reviewed, curve) for curve in (None, Curve(np.full(len(KNOTS), 3.0))))
    pairs = plain.graph.pairs(plain.edge_type)[:5]
    assert (lifted.score_pairs(pairs)[0] == plain.score_pairs(pairs)[0]).all()


def test_accepted_facts_lower_the_missing_share_as_added_ones_do(tmp_path):
    run = kgpath.train(firms(400)[0], config="instant", out=tmp_path / "run", _is_scored=False)
    accepted = triples(run.complete(top=30))

    def shares(run):
        return run.complete(top=1).attrs["missing_share"]

    after = shares(updated(run, dict.fromkeys(accepted, True)))
    assert after == pytest.approx(shares(run.on(add=accepted)))
    assert after != pytest.approx(shares(run))


def test_a_rejection_corrects_the_probabilities_and_is_not_fitted_too(run, listed, tmp_path):
    rejected, given = triples(listed[listed["relation"] == "worksFor"])[:2]
    kgpath.update(updated(run, {rejected: False}), add=table([given]).assign(label=0), out=tmp_path / "run")
    data = kgpath.open_run(tmp_path / "run").data
    task = data.task(data.relations.ids["worksFor"])
    assert len(task.refuted) == 2
    assert task.known_false.tolist() == [[data.entities.ids[name] for name in given[::2]]]


def test_the_facts_that_a_reviewer_passed_over_are_found(run, listed):
    facts = triples(listed[:20])
    labels = correction_of(updated(run, dict.fromkeys(facts[1::2], True))).labels
    assert labels.outcomes.tolist() == [PASSED_OVER, ACCEPTED] * 10


def test_a_later_round_adds_its_own_decisions_and_follows_changed_ones(reviewed, verdicts):
    accepted = [fact for fact in verdicts if verdicts[fact]]
    later = truthful(triples(reviewed.complete(top=5)))
    again = updated(reviewed, verdicts | later | {accepted[0]: False, accepted[1]: None})
    before = correction_of(reviewed).labels
    after = correction_of(again).labels
    assert after.decisions == 25 + 5 - 1
    first = after.take(after.rounds == 0)
    assert (first.log_odds == before.log_odds).all()
    assert sorted(first.outcomes[first.outcomes != before.outcomes]) == [REJECTED, PASSED_OVER]


def test_the_same_decisions_again_change_nothing(reviewed, verdicts):
    again = correction_after(stored_run(reviewed), reviewed.data, verdicts).to_arrays()
    before = correction_of(reviewed).to_arrays()
    assert all(np.array_equal(again[name], before[name]) for name in before)


def test_a_correction_follows_its_graph_and_no_other(reviewed):
    assert correction_of(reviewed.on(FACTS[5:]))
    assert correction_of(reviewed.on(FACTS.replace(r"^(person|team) ", r"other \1 ", regex=True))) is None
