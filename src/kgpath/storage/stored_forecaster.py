"""The forecaster for a period: a run's own, or one that is fitted to the facts before it and cached."""

import numpy as np

from kgpath.config.settings import Config
from kgpath.forecasting.forecaster import Forecaster
from kgpath.forecasting.histories import FEWEST_PERIODS, history_of
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.members.forecast_data import ForecastData
from kgpath.numerics.arrays import stable_hash
from kgpath.storage.cached_arrays import cached_arrays
from kgpath.storage.folder import RunFolder
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, Arrays

FORECASTER_FILE = "predictors/forecaster.safetensors"

_RELATIONS = "relations"
"""The key of the data's ids of the relations, in the order of the forecaster's tables."""

_CONTROL = "recurrency"

_VALIDATION_SHARE = 0.15
"""Of the occurrences, where there is no test period. A little over the usual tenth, since all of it is to spare."""


def write_forecaster(folder: RunFolder, forecaster: Forecaster, history: History, control: int) -> None:
    """The `history` is the one that it was fitted to, and `control` the channel that suited `recurrency` there."""
    arrays = forecaster.to_arrays() | {_RELATIONS: history.relation_ids, _CONTROL: np.array(control)}
    folder.write_arrays(FORECASTER_FILE, arrays)


def read_control(folder: RunFolder) -> int:
    return int(folder.read_arrays(FORECASTER_FILE)[_CONTROL])


def read_forecaster(folder: RunFolder, config: Config, data: Dataset) -> tuple[Forecaster, History]:
    """A run's own, and the history of some data whose relations have the run's ids."""
    arrays = dict(folder.read_arrays(FORECASTER_FILE))
    del arrays[_CONTROL]
    history = history_of(data, arrays.pop(_RELATIONS).tolist())
    return Forecaster.from_arrays(arrays, config.forecast, config.reasoner), history


def fitted_forecaster(history: History, config: Config) -> Forecaster:
    """One that learns from all of the `history`, which has passed `check_length`. Its latest periods validate."""
    ticks = history.ticks
    starts = history.start[history.start >= ticks[0]]
    valid_from = max(int(np.quantile(starts, 1 - _VALIDATION_SHARE, method="higher")), int(ticks[FEWEST_PERIODS - 1]))
    settings = config.forecast

    def fit() -> Arrays:
        notice("Learning to forecast from the facts before that date. The result is cached.")
        return Forecaster.fit(ForecastData(history, valid_from, config.seed), settings, config.reasoner).to_arrays()

    key = stable_hash(FORMAT, history.fingerprint, settings, config.reasoner, config.seed)
    arrays = cached_arrays("forecasters", key, fit)
    return Forecaster.from_arrays(arrays, settings, config.reasoner)
