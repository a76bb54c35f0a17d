import numpy as np
import pytest
from scipy.special import expit, logit

from kgpath.matching.decisions import Decided, correction
from kgpath.matching.mixture import Evidence, Weights, learned_from_twins
from kgpath.matching.rivals import with_rivals
from kgpath.matching.words import Likeness


@pytest.mark.parametrize("counts", [(0, 300), (1500, 40)])
def test_twins_tell_how_many_duplicates_each_group_has(counts):
    """Duplicates have values around 2 and others around -1, so the true weight is 3."""
    rng = np.random.default_rng(0)

    def drawn(mean, sizes):
        return Evidence(np.repeat([0, 1], sizes), rng.normal(mean, 1, (sum(sizes), 1)))

    own = Evidence(*map(np.concatenate, zip(drawn(2, counts), drawn(-1, (3000, 3000)), strict=True)))
    weights = learned_from_twins(own, drawn(2, (2000, 2000)), Weights(np.zeros(2), np.array([2.0])), rng)
    found = np.bincount(own.groups, expit(weights.log_odds(own)))
    assert weights.comparisons[0] == pytest.approx(3, abs=0.3)
    assert found == pytest.approx(counts, rel=0.15, abs=12)


def test_decisions_move_their_group_most_and_a_few_move_little():
    def shifts(count):
        return correction(
            np.zeros(count, int), 2, np.full(count, 2.0), np.zeros((count, 1)), np.arange(count) % 4 == 0
        ).shifts

    assert expit(2 + shifts(200)[0]) == pytest.approx(0.25, abs=0.05)
    assert shifts(200)[0] < shifts(200)[1] < 0
    assert expit(2 + shifts(2)[0]) > 0.6


def test_decisions_take_the_weight_off_a_comparison_that_misleads():
    terms = np.random.default_rng(0).choice([0.0, 2.0], (400, 2))
    learned = correction(np.zeros(400, int), 1, np.full(400, -2.0), terms, terms[:, 0] > 0)
    assert learned.scales[0] > 1.5
    assert learned.scales[1] < 0.5


def test_a_pair_is_open_unless_decisions_settle_or_forbid_it():
    decided = Decided(np.array([[0, 1], [1, 2], [2, 3]]), np.array([True, True, False]), np.zeros(3, bool))
    pairs = np.array([[0, 2], [0, 3], [3, 4], [4, 0], [5, 1]])
    assert decided.leaves_open(pairs, np.array([[2, 5]]), 6).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("levels", "stated", "expected"),
    [
        # J. Smith is John or Jane.
        (("ABBREVIATED", "ABBREVIATED", "SHARED_WORDS"), (0.9, 0.9, 0.001), (0.5, 0.5)),
        (("ABBREVIATED", "ABBREVIATED", "SHARED_WORDS"), (0.9, 0.5, 0.001), (0.9, 0.1)),
        # J. Smith is John and Jon, who are one.
        (("ABBREVIATED", "ABBREVIATED", "MISSPELLED"), (0.9, 0.9, 0.99), (0.9, 0.9)),
        # John Smith is Jon Smith and Smith, John, though those two are not alike.
        (("MISSPELLED", "REORDERED", "SHARED_WORDS"), (0.9, 0.9, 0.001), (0.9, 0.9)),
        # A film of one title is not two others that are known to differ.
        (("SAME", "SAME", "SAME"), (0.9, 0.9, 0.001), (0.5, 0.5)),
    ],
)
def test_pairs_that_exclude_each_other_share_their_odds(levels, stated, expected):
    pairs = np.array([[0, 1], [0, 2], [1, 2]])
    rivalry = with_rivals(pairs, np.array([Likeness[level] for level in levels]), logit(np.array(stated)))
    assert rivalry.probabilities[:2] == pytest.approx(expected, abs=0.01)
