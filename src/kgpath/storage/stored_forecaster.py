"""The forecaster for a period: a run's own, or one that is fitted to the facts before it and cached."""

import numpy as np

from kgpath.config.settings import Config
from kgpath.forecasting.forecaster import Forecaster
from kgpath.graph.calendar import NO_START
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.graph.periods import FEWEST_TRAINING_PERIODS
from kgpath.graph.timeline import Timeline
from kgpath.members.forecast_data import ForecastData
from kgpath.numerics.arrays import stable_hash
from kgpath.storage.cached_arrays import cached_arrays
from kgpath.storage.folder import RunFolder
from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, Arrays

FORECASTER_FILE = "predictors/forecaster.safetensors"

_RELATIONS = "relations"
"""The key of the data's ids of the relations, in the order of the forecaster's tables."""

_CONTROL = "recurrency"

_VALIDATION_SHARE = 0.15
"""Of the occurrences, where there is no test period. A little over the usual tenth, since all of it is to spare."""

_FEWEST_ORDINARY = 20
"""With fewer earlier facts, no date counts as odd. A round number."""

_FEWEST_PERIODS = FEWEST_TRAINING_PERIODS + 1
"""The further one validates."""


def timeline_of(data: Dataset) -> Timeline:
    if data.timeline is None or not len(data.timeline):
        raise InputError(f"{data.name} has no dates, so there is nothing to forecast. Give it a column named time.")
    return data.timeline


def history_of(data: Dataset, first_relations: list[int] | None = None) -> History:
    """All of the data's occurrences, and its undated facts. A forecast sees only those before its date."""
    timeline = timeline_of(data)
    undated = data.joined(*data.visibility().predict.parts).without(timeline.facts)
    return History.of(data.entities, data.relations, timeline, undated, first_relations or ())


def check_last_dates(timeline: Timeline, remedy: str = "") -> None:
    """Refuse a few facts that come so long after all others that their dates are probably mistyped."""
    starts = np.sort(timeline.start[timeline.start != NO_START])
    for last in range(max(len(starts) - max(len(starts) // 100, 1), _FEWEST_ORDINARY), len(starts)):
        if starts[last] - starts[last - 1] > starts[last - 1] - starts[0] + 1:
            odd, before = (timeline.calendar.text(starts[at]) for at in (last, last - 1))
            raise InputError(
                f"Nearly all facts end by {before}, but one is dated {odd}, and a forecast would go on from there. "
                f"Correct or remove it{remedy}."
            )


def check_length(history: History) -> None:
    if len(history.ticks) < _FEWEST_PERIODS:
        raise InputError(
            f"A forecast needs facts from {_FEWEST_PERIODS} earlier periods, and there are {len(history.ticks)}. "
            "Give a longer history, or a later date."
        )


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
    valid_from = max(int(np.quantile(starts, 1 - _VALIDATION_SHARE, method="higher")), int(ticks[_FEWEST_PERIODS - 1]))
    settings = config.forecast

    def fit() -> Arrays:
        notice("Learning to forecast from the facts before that date. The result is cached.")
        return Forecaster.fit(ForecastData(history, valid_from, config.seed), settings, config.reasoner).to_arrays()

    key = stable_hash(FORMAT, history.fingerprint, settings, config.reasoner, config.seed)
    arrays = cached_arrays("forecasters", key, fit)
    return Forecaster.from_arrays(arrays, settings, config.reasoner)
