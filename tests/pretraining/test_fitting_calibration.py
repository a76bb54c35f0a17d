"""The fit of the shipped probabilities, on a small budget."""

import numpy as np
import pytest
from scipy.special import expit

from kgpath.members.flow.model import shipped_model
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.settings import FlowSettings
from kgpath.pretraining import calibration
from kgpath.pretraining.generated import GENERATORS
from kgpath.probability.shipped import ShippedWeights, shipped_weights
from kgpath.support.stored import read_arrays


def test_perceptrons_recover_known_odds_from_weighted_examples():
    """A tenth of the false examples is kept, and the inputs are far from standard."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(50, 10, (60_000, 2))
    truth = expit((inputs[:, 0] - inputs[:, 1]) / 7 - 2)
    labels = rng.random(len(truth)) < truth
    is_kept = labels | (rng.random(len(truth)) < 0.1)
    examples = calibration._Examples(inputs, labels, np.where(labels, 1, 10), np.zeros(len(truth)))
    kept = calibration._Examples.joined(iter([calibration._Examples(*(column[is_kept] for column in examples))]))
    perceptrons = calibration._fit(kept, calibration._logistic_loss, width=8, epochs=10, seed=0)
    assert np.abs(expit(perceptrons(inputs)) - truth).mean() == pytest.approx(0, abs=0.02)


def test_a_fit_repeats_and_writes_weights_like_the_shipped_ones(tmp_path):
    network = AttentionFlow(FlowSettings(epochs=0))
    network.model = shipped_model()
    real = [GENERATORS["ontology"](np.random.default_rng(0))]
    paths = tmp_path / "first", tmp_path / "second"
    for path in paths:
        calibration.fit_calibration(network, real, path, episodes=6)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    fitted = ShippedWeights.from_arrays(read_arrays(paths[0])[0]).to_arrays()
    assert {name: array.shape for name, array in fitted.items()} == {
        name: array.shape for name, array in shipped_weights().to_arrays().items()
    }
