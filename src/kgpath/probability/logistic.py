"""Between log-odds and probabilities. SciPy has the same functions, but importing them is a tenth of `predict`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def expit(log_odds: ArrayLike) -> Any:
    """The probabilities, in the same shape."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(log_odds)))


def log_expit(log_odds: ArrayLike) -> Any:
    """Their logs, which stay exact where the probabilities round to 0 or 1."""
    return -np.logaddexp(0, np.negative(log_odds))


def logit(probabilities: ArrayLike) -> Any:
    """The log-odds, in the same shape. Those of 0 and 1 are infinite."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities) - np.log1p(np.negative(probabilities))
