"""Sharing the work among relations."""

import numpy as np
import pytest
from curated import SMALL, triples
from helpers import staff, write_splits
from hypothesis import given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.members.settings import ReasonerSettings
from kgpath.training.budgets import HeldOutSample, work_shares


def test_work_goes_by_the_root_of_the_facts_and_none_to_a_thin_relation(tmp_path):
    sizes = {"train": {"a": 400, "b": 100, "c": 3}, "valid": {"a": 9, "b": 9}, "test": {"b": 500}}
    for split, by_relation in sizes.items():
        rows = [f"{split}{at}\t{name}\t{name}{at}\n" for name, size in by_relation.items() for at in range(size)]
        (tmp_path / f"{split}.txt").write_text("".join(rows))
    data = kgpath.load(tmp_path)
    assert work_shares(data, range(3), 16) == pytest.approx([(2 / 3 + 1 / 2) / 2, (1 / 3 + 1 / 2) / 2, 0])
    assert work_shares(data, [1], 16).tolist() == [0, 1, 0]


def test_a_relation_gets_its_share_between_the_floor_and_the_cap():
    whole = ReasonerSettings(full_fits=20, total_validation_facts=2000)
    found = [whole.for_share(share) for share in (0, 0.02, 1)]
    assert [(limited.queries, limited.max_paths) for limited in found] == [(64, 64), (200, 200), (500, 300)]
    assert [whole.first_validation_facts(share) for share in (0, 0.02, 1)] == [30, 40, 1000]
    raised = ReasonerSettings(queries=5000, max_paths=600).for_share(0.02)
    assert (raised.queries, raised.max_paths) == (2000, 400)
    assert ReasonerSettings(queries=10, validation_facts=5).for_share(0).queries == 10


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 300), min_size=1, max_size=200), st.integers(1, 1000))
def test_controls_get_the_budget_in_proportion(sizes, budget):
    sizes = np.array(sizes)
    counts = HeldOutSample.of(sizes, range(len(sizes)), budget, 400).for_controls
    assert counts.sum() == (budget if sizes.sum() > 2 * budget else sizes.sum())
    assert (np.abs(counts - sizes * counts.sum() / max(sizes.sum(), 1)) <= 1).all()
    assert (counts <= sizes).all()


def test_checked_relations_stand_for_all_facts():
    sizes = np.random.default_rng(0).integers(1, 400, 500)
    sample = HeldOutSample.of(sizes, range(500), 1000, 500)
    is_checked = sample.for_probabilities > 0
    assert is_checked.sum() == 50
    assert (sizes * sample.stands_for)[is_checked].sum() == pytest.approx(sizes.sum())


def test_a_run_of_one_relation_spends_the_budget_on_it():
    assert HeldOutSample.of(np.array([9000, 3000]), [1], 500, 400).for_controls.tolist() == [0, 500]


def test_a_sampled_control_says_so_and_the_network_as_shipped_is_never_sampled():
    run = kgpath.train(staff(), config="instant", settings={"reasoner.control_facts": 3})
    rows = run.metrics["overall"]
    assert [row for row in rows if "sampled_facts" in rows[row]] == ["flow_untrained"]
    assert rows["flow_untrained"]["sampled_facts"] == 3
    assert "fact_map" in rows["flow"].keys() - rows["flow_untrained"].keys()
    assert rows["flow_pretrained"] == rows["flow"]


def test_a_small_share_of_the_validation_facts_does_not_cap_a_sure_rule(tmp_path):
    people = range(1000)
    jobs = [(f"p{person}", "worksFor", f"firm{person % 20}") for person in people]
    train = [(f"p{person}", "memberOf", f"team{person % 60}") for person in people]
    train += [(f"team{team}", "teamOf", f"firm{team % 20}") for team in range(60)]
    write_splits(tmp_path, train=train + jobs[400:], valid=jobs[100:400], test=jobs[80:100])
    small = SMALL | {"reasoner.total_validation_facts": 30}
    run = kgpath.train(tmp_path, "worksFor", agent="none", without=["flow", "embedding"], settings=small)
    assert set(triples(run.complete(min_probability=0.99, top=200))) == set(jobs[:80])


def test_a_preset_without_fits_of_its_own_still_takes_an_agent():
    run = kgpath.train(staff(), "worksFor", config="instant", agent="minerva", settings={"train.updates": 1})
    assert "agent" in run.metrics["overall"]
