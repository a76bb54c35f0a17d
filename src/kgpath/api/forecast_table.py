"""The table of forecasts, for a run or for a graph."""

from typing import Any

import pandas as pd

from kgpath.answering.completion import Limits
from kgpath.answering.forecast_period import asked_tick, history_before, in_periods_before
from kgpath.answering.forecasts import Forecasts
from kgpath.answering.presentation.display import PREDICTION_COLUMNS, AnswerTable
from kgpath.config.settings import Config
from kgpath.forecasting.histories import history_of, timeline_of
from kgpath.graph.dataset import Dataset
from kgpath.storage.stored_forecaster import fitted_forecaster, read_forecaster
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

FORECAST_COLUMNS = [*PREDICTION_COLUMNS, "at", "last_seen", "dates"]


def forecast_table(
    source: StoredRun | Dataset, at: Any, head: str | None, names: list[str], limits: Limits
) -> pd.DataFrame:
    """That of `Run.forecast`, for the relations of those `names`, or else for all."""
    data = source if isinstance(source, Dataset) else source.data
    timeline = timeline_of(data)
    if data.steering.restricts:
        raise InputError(f"A forecast cannot be steered. Leave out {argument('avoid')} and its like.")
    head_id = None if head is None else data.entities.find(head)
    if names and names != ["all"]:
        relations = [data.relations.find_directed(name) >> 1 for name in names]
    elif isinstance(source, StoredRun) and not source.manifest.all_relations:
        relations = source.relations
    else:
        relations = list(range(len(data.relations)))

    if isinstance(source, StoredRun) and _has_forecaster_for(source, at):
        tick = asked_tick(timeline, at)
        forecaster, history = read_forecaster(source.folder, source.config, data)
        history = history_before(history, timeline.calendar, tick)
    else:
        if at is not None:
            data = in_periods_before(data, at)
            timeline = timeline_of(data)
        tick = asked_tick(timeline, at)
        history = history_before(history_of(data), timeline.calendar, tick)
        forecaster = fitted_forecaster(history, Config() if isinstance(source, Dataset) else source.config)
    rows = Forecasts(data, history, forecaster, tick).rows(head_id, relations, limits.top, limits.min_probability)
    table = AnswerTable(rows, columns=FORECAST_COLUMNS)
    calendar = timeline.calendar
    period = calendar.unit if calendar.stride == 1 else f"{calendar.period} from"
    table.attrs["meaning"] = (
        f"A probability is that the fact happens, or starts, in the {period} {calendar.text(tick)}."
    )
    return table


def _has_forecaster_for(run: StoredRun, at: Any) -> bool:
    """Whether it has one whose weights are from before that period."""
    own = run.trained_on.dating
    if own is None or own.test_from is None or run.data.dating is None:
        return False
    return run.data.dating.calendar == own.calendar and asked_tick(timeline_of(run.data), at) >= own.test_from
