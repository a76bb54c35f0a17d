"""The calibration figure and its sentence say the same, and no more than the held-out facts bear."""

import numpy as np
import pytest

from kgpath.viz.reliability import bands_of, reliability_figure, reliability_text

NEAR_ZERO = (345_942, 2e-5, 18)


def metrics(*tenths, weight=1.0, labelled=False):
    """From (pairs, mean probability, held-out facts), each of which stands for `weight` missing ones."""
    rows = []
    for pairs, probability, facts in tenths:
        found = facts * weight
        row = {"pairs": pairs, "probability": probability, "true": found / max(found, pairs), "found": found}
        rows.append(row if labelled else row | {"variance": facts * weight**2})
    return {"reliability": rows, "overall": {"reasoner": {"ece": 0.0} | ({"accuracy": 0.9} if labelled else {})}}


def test_few_facts_share_one_point_and_none_is_lost_to_clipping():
    few = metrics(NEAR_ZERO, (4, 0.14, 0), (0, 0.65, 1), (1, 0.78, 4), (5, 0.86, 4), (22, 0.96, 3), weight=2.0)
    _, band = bands_of(few)
    assert (band.pairs, band.true) == (32, 24 / 32)
    assert reliability_text(few) == (
        "The candidates from 10% up were given 84% on average, and an estimated 75% of them are true "
        "(95% range: 41% to 100%). There are too few held-out facts to check more finely."
    )


def test_many_unlikely_candidates_do_not_hide_a_curve_off_the_diagonal():
    off = metrics(NEAR_ZERO, (200, 0.35, 110), (200, 0.95, 110))
    points = reliability_figure(off).axes[1].lines[-1].get_xydata()
    assert points[1:] == pytest.approx(np.array([[0.35, 0.55], [0.95, 0.55]]))
    assert reliability_text(off).endswith("Their points lie 30 percentage points off the diagonal, on average.")


@pytest.mark.parametrize("labelled", [False, True])
def test_the_range_holds_the_truth_19_times_in_20(labelled):
    rng = np.random.default_rng(0)
    weight = 1.0 if labelled else 3.0
    counts = rng.binomial(100, 0.6, 2000) if labelled else rng.poisson(100 * 0.6 / weight, 2000)
    held = 0
    for facts, times in zip(*np.unique(counts, return_counts=True), strict=True):
        (band,) = bands_of(metrics((100, 0.6, facts), weight=weight, labelled=labelled))
        held += times * (band.interval[0] <= 0.6 <= band.interval[1])
    assert held / len(counts) == pytest.approx(0.95, abs=0.02)


def test_what_is_not_known_is_said():
    assert "higher probabilities are unchecked" in reliability_text(metrics(NEAR_ZERO))
    old = {"reliability": [{"pairs": 20, "probability": 0.9, "true": 0.5}], "overall": {"reasoner": {}}}
    assert "an estimated 50% of them are true, which may be far off" in reliability_text(old)
