"""The table of forecasts, for a run or for a graph."""

from typing import Any

import pandas as pd

from kgpath.answering.completion import Limits
from kgpath.answering.forecasts import Forecasts
from kgpath.answering.presentation.display import PREDICTION_COLUMNS, AnswerTable
from kgpath.config.settings import Config
from kgpath.graph.calendar import NO_START
from kgpath.graph.dataset import Dataset
from kgpath.graph.timeline import Timeline
from kgpath.storage.stored_forecaster import check_length, fitted_forecaster, history_of, read_forecaster, timeline_of
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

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

    tick = _tick(timeline, at)
    if isinstance(source, StoredRun) and _has_forecaster_for(source, tick):
        forecaster, history = read_forecaster(source.folder, source.config, data)
        history = history.before(tick)
        check_length(history)
    else:
        history = history_of(data).before(tick)
        forecaster = fitted_forecaster(history, Config() if isinstance(source, Dataset) else source.config)
    rows = Forecasts(data, history, forecaster, tick).rows(head_id, relations, limits.top, limits.min_probability)
    table = AnswerTable(rows, columns=FORECAST_COLUMNS)
    calendar = timeline.calendar
    period = calendar.unit if calendar.stride == 1 else f"{calendar.period} from"
    table.attrs["meaning"] = (
        f"A probability is that the fact happens, or starts, in the {period} {calendar.text(tick)}."
    )
    return table


def first_forecast(run: StoredRun) -> str | None:
    """The first date that the run's own forecaster has not learned from, or None if it has none."""
    dating = run.trained_on.dating
    return None if dating is None or dating.test_from is None else dating.calendar.text(dating.test_from)


def _has_forecaster_for(run: StoredRun, tick: int) -> bool:
    """Whether it has one whose weights are from before that period."""
    own = run.trained_on.dating
    if own is None or own.test_from is None or run.data.dating is None:
        return False
    return run.data.dating.calendar == own.calendar and tick >= own.test_from


def _tick(timeline: Timeline, at: Any) -> int:
    """The period that is asked for: by default, the one after the last in which anything began or ended."""
    calendar = timeline.calendar
    latest = int(max(timeline.start.max(), timeline.end[timeline.end <= timeline.present].max(initial=NO_START)))
    if at is None:
        return latest + 1
    first, last = calendar.span(at)
    if first != last:
        raise InputError(
            f"A forecast is for one {calendar.period}, and {str(at)!r} has several. "
            f"Give one, as in {argument('at', calendar.text(first))}."
        )
    if first > latest + 1:
        notice(
            f"The facts end at {calendar.text(latest)}, so this takes it that nothing has happened since. "
            "If they are only out of date, the probabilities are too low."
        )
    return first
