import numpy as np
import pytest
import scipy

from kgpath.probability import logistic

LOG_ODDS = np.array([-np.inf, -800, -40, -1, 0, 2, 40, 800, np.inf])
PROBABILITIES = np.array([0, 1e-30, 0.2, 0.5, 1 - 1e-6, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "inputs"), [("expit", LOG_ODDS), ("log_expit", LOG_ODDS), ("logit", PROBABILITIES)])
def test_they_agree_with_scipy_up_to_the_ends(name, inputs, dtype):
    found = getattr(logistic, name)(inputs.astype(dtype))
    expected = getattr(scipy.special, name)(inputs.astype(dtype))
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, rtol=10 * np.finfo(dtype).eps)
