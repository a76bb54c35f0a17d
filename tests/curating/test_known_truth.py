"""Lists of generated graphs, whose every true fact is known. `benchmarks/probabilities.py` has larger ones."""

import numpy as np
import pytest
import worlds
from curated import LINEAR, SMALL, triples
from helpers import write_splits

import kgpath


def trained(facts, relation=None, **options):
    settings = SMALL | {"scored_facts": 20, "reasoner.validation_facts": 200}
    return kgpath.train(worlds.table(facts), relation, agent="none", **LINEAR | {"settings": settings} | options)


def assert_honest(listed, removed, bands):
    """Stated and true probability are within 0.1 in each band, and each has 50 facts."""
    is_true = np.array([fact in removed for fact in triples(listed)])
    for low, high in bands:
        rows = listed["probability"].between(low, high).to_numpy()
        assert rows.sum() >= 50
        assert listed["probability"][rows].mean() == pytest.approx(is_true[rows].mean(), abs=0.1)


@pytest.mark.parametrize(("share", "people"), [(0.02, 1200), (0.4, 300)])
def test_probabilities_hold_whatever_the_graph_lacks(share, people):
    rng = np.random.default_rng(1)
    kept, removed = worlds.without_facts(worlds.staff(rng, people), share, rng)
    listed = trained(kept, ["worksFor", "memberOf", "livesIn", "reportsTo"]).complete(min_probability=0.3)
    assert_honest(listed, removed, [(0.9, 1), (0.3, 1)])
    assert listed.attrs["missing_share"]["worksFor"] == pytest.approx(share, rel=0.25)
    assert f"seems to lack {max(listed.attrs['missing_share'].values()):.0%} of " in listed.attrs["meaning"]


def test_a_complete_graph_gets_no_likely_fact():
    run = trained(worlds.staff(np.random.default_rng(1), people=600), ["worksFor", "livesIn", "hasSkill"])
    listed = run.complete(top=5)
    assert listed["probability"].max() < 0.1
    assert "lack under 1% of" in listed.attrs["meaning"]


def test_a_hierarchy_gets_no_cycle_even_if_it_is_said_to_lack_much():
    tree = [(f"class{child}", "subclassOf", f"class{(child - 1) // 3}") for child in range(1, 201)]
    run = trained(tree, settings=SMALL | {"reasoner.missing_share": 0.4})
    assert run.score([("class0", f"class{other}") for other in range(201)])["probability"].max() < 0.1
    assert run.complete(min_probability=0.1).empty


def test_reversed_facts_lead_the_audit_and_a_longer_list_begins_with_a_shorter(caplog):
    whole_staff = worlds.staff(np.random.default_rng(1), people=600)
    right = [fact for fact in whole_staff if fact[1] == "worksFor"][100:112]
    reversed_facts = [fact[::-1] for fact in right]
    run = trained([fact for fact in whole_staff if fact not in right[:6]] + reversed_facts, ["worksFor", "livesIn"])
    short, long = run.audit(top=20), run.audit(top=1200)
    assert set(triples(short)) >= set(reversed_facts)
    assert set(short["verdict"][:6]) == {"contradicted"}
    assert "supported" not in set(short["verdict"])
    assert triples(long)[:20] == triples(short)
    by_verdict = long.groupby("verdict")["probability"]
    assert by_verdict.max()["contradicted"] < 0.05 <= by_verdict.min()["supported"]
    others = sum(relation not in run.relations for _, relation, _ in set(whole_staff))
    assert short.attrs["unjudged"] == {"not_learned": others, "held_out": 0, "screened_out": 0}
    assert f"not judged: {others:,} of relations that the run has not learned" in caplog.text


def test_a_fact_without_a_mirror_is_not_taken_for_reversed_where_mirrors_are_common():
    rng = np.random.default_rng(1)
    people = [f"person{number}" for number in rng.permutation(1200)]
    couples = list(zip(people[::2], people[1::2], strict=True))
    facts = [(person, "livesIn", f"city{rng.integers(10)}") for person in people]
    facts += [(first, "spouse", second) for first, second in couples]
    facts += [(second, "spouse", first) for first, second in couples[:250]]
    assert "contradicted" not in set(trained(facts, "spouse").audit(top=20)["verdict"])


def test_an_airport_that_has_its_continent_gets_no_other():
    facts = worlds.air_routes(np.random.default_rng(1), airports=300)
    assert trained(facts, "contains").complete(top=5)["probability"].max() < 0.1


@pytest.fixture(scope="module")
def colleagues():
    """A run, and the pairs that were removed both ways. One more lacks its mirror, and one is wrong both ways."""
    rng = np.random.default_rng(1)
    kept, removed = worlds.without_pairs(worlds.colleagues(rng, people=500), "worksWith", 0.1, rng)
    bare = next(fact for fact in kept if fact[1] == "worksWith")
    return trained([fact for fact in kept if fact != bare], "worksWith"), removed, bare


def test_pairs_that_are_missing_both_ways_are_likely_and_listed_once(colleagues):
    run, removed, bare = colleagues
    listed = run.complete(min_probability=0.5)
    assert_honest(listed, removed | {bare}, [(0.5, 1)])
    facts = set(triples(listed))
    assert not facts & {fact[::-1] for fact in facts}
    assert len(facts & removed) > 0.9 * len(removed) / 2
    assert listed["also"].tolist() == [[] if fact == bare else ["worksWith^-1"] for fact in triples(listed)]
    assert run.score(sorted(removed))["probability"].median() > 0.9


def test_a_bare_mirror_is_sure_and_can_be_left_out(colleagues):
    run, _, bare = colleagues
    first = run.complete(top=1)
    assert (triples(first), first["mirror"][0]) == ([bare], True)
    assert first["probability"][0] > 0.99
    assert triples(run.complete(top=5, mirrors=False)) == triples(run.complete(top=6))[1:]


def test_a_pair_is_listed_from_its_other_end_if_only_that_is_allowed(colleagues):
    run, removed, _ = colleagues
    fact = next(fact for fact in triples(run.complete(top=20)) if fact in removed)
    assert fact[::-1] in triples(run.complete(min_probability=0.5, among=[fact[0]]))


def test_a_mirror_does_not_vouch_for_a_stored_fact(colleagues):
    run = colleagues[0]
    head, relation, tail = wrong = ("person1", "worksWith", "person2")
    explanation = run.explain(head, tail, add=[wrong, wrong[::-1]])
    assert explanation.known
    assert explanation.probability < 0.05
    assert [(tail, relation, head)] not in [path.edges for path in explanation.paths]


def test_an_inverse_relation_gives_no_test_fact_away_and_is_listed_with_its_fact():
    rng = np.random.default_rng(1)
    pairs = {(f"book{book}", f"author{author}") for book, author in rng.integers(100, size=(600, 2))}
    run = trained([fact for book, author in pairs for fact in [(book, "by", author), (author, "wrote", book)]])
    assert run.metrics["overall"]["reasoner"]["mrr"] < 0.15
    listed = run.complete(top=20)
    assert len(set(listed["relation"])) == 1
    assert set(map(tuple, listed["also"])) <= {("wrote^-1",), ("by^-1",)}


def test_a_steered_question_has_probabilities_of_its_own(caplog):
    """Without its team and its colleagues, only a person's city tells the firm: one of the city's three."""
    rng = np.random.default_rng(1)
    facts = [fact for fact in worlds.staff(rng) if fact[1] in ("worksFor", "memberOf", "teamOf", "livesIn", "basedIn")]
    kept, removed = worlds.without_facts(facts, 0.1, rng)
    run = trained(kept, "worksFor")
    listed = run.complete(min_probability=0.1, follow="livesIn -> basedIn^-1")
    assert_honest(listed, removed, [(0.1, 1)])
    assert listed["probability"].max() < 0.6
    assert "Fitting probabilities for these walks" in caplog.text


def test_the_users_own_held_out_facts_are_not_missing(tmp_path):
    rng = np.random.default_rng(1)
    facts = [fact for fact in worlds.staff(rng, people=600) if fact[1] in ("worksFor", "memberOf", "teamOf")]
    own = [fact for fact in facts if fact[1] == "worksFor"]
    missing, valid, test = own[:60], own[60:120], own[120:180]
    folder = write_splits(tmp_path, train=sorted(set(facts) - set(own[:180])), valid=valid, test=test)
    run = kgpath.train(folder, "worksFor", agent="none", **LINEAR)
    listed = run.complete(top=200)
    assert set(triples(listed)[:60]) == set(missing)
    assert not {head for head, _, _ in valid + test} & set(listed["head"])
    assert run.predict(test[0][0])["held_out"][0]
