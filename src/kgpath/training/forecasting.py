"""The stage of a run that learns to forecast, and the metrics of such a run."""

from typing import Any

import numpy as np

from kgpath.config.settings import Config
from kgpath.evaluation.metrics import calibration_error, reliability
from kgpath.evaluation.protocol import Metrics, ranking_metrics
from kgpath.forecasting.forecaster import Forecaster
from kgpath.forecasting.histories import check_last_dates, history_of, timeline_of
from kgpath.forecasting.scoring import Ranked, best_channel, checked_list, rank_by_all, rank_periods
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.members.forecast_data import ForecastData
from kgpath.numerics.arrays import Floats, Ints, evenly
from kgpath.stacking.stack import REASONER
from kgpath.storage.folder import RunFolder
from kgpath.storage.stored_forecaster import FORECASTER_FILE, read_control, read_forecaster, write_forecaster
from kgpath.storage.workspace import Workspace
from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.training.results import reliability_rows

STAGE = "forecaster"

_SAMPLED_PERIODS = 10
"""Those that choose the half-life of `recurrency`, and those whose lists are checked. A budget."""

_LISTED = 100
"""The facts of a period whose probabilities are checked: the list that `forecast` gives by default."""

_ENOUGH_VALIDATED = 100
"""With fewer validation facts, a share of true forecasts has a standard error of about 0.05 or more."""


def learn_to_forecast(config: Config, data: Dataset, workspace: Workspace) -> None:
    """Fit and store the forecaster, from the periods before the test period, unless the workspace has it."""
    if STAGE in workspace.done:
        return
    valid_from, test_from = _cuts(data)
    check_last_dates(timeline_of(data))
    history = history_of(data).before(test_from)
    forecast_data = ForecastData(history, valid_from, config.seed)
    if not len(forecast_data.validation_ticks):
        raise InputError("No fact begins in the validation period, so a forecast cannot be checked. Give more dates.")
    validated = np.count_nonzero(history.start >= valid_from)
    if validated < _ENOUGH_VALIDATED:
        notice(f"The probabilities of forecasts are rough, since the validation period has only {validated} facts.")
    forecaster = Forecaster.fit(forecast_data, config.forecast, config.reasoner)
    control = best_channel(history, evenly(forecast_data.validation_ticks, _SAMPLED_PERIODS))
    write_forecaster(workspace.folder, forecaster, history, control)
    workspace.finish_stage(STAGE)


def carry_forecaster(old: RunFolder, workspace: Workspace) -> None:
    """In an update it keeps its weights, which name no entity, and still come from before the test period."""
    if FORECASTER_FILE in old.checksums and STAGE not in workspace.done:
        workspace.folder.copy_files(old, [FORECASTER_FILE])
        workspace.finish_stage(STAGE)


def forecast_results(config: Config, data: Dataset, folder: RunFolder, relations: list[int]) -> dict[str, Any]:
    """The `overall`, `relations` and `reliability` entries of a run's metrics, for the relations of those ids."""
    forecaster, history = read_forecaster(folder, config, data)
    valid_from, test_from = _cuts(data)
    first = test_from
    if config.evaluate_on == "valid":
        history = history.before(test_from)
        first = valid_from
    ticks = history.ticks[history.ticks >= first]
    asked = np.flatnonzero(np.isin(history.relation_ids, relations))
    shares = _scored_shares(history, first, asked, config.scored_facts)
    rng = np.random.default_rng(0)

    def keep(facts: Ints) -> Ints:
        return facts[rng.random(len(facts)) < shares[facts[:, 1]]]

    ranked = rank_periods(history, ticks, rank_by_all(forecaster.stack, read_control(folder)), keep)
    if not ranked.ranks:
        notice(f"There are no {config.evaluate_on} facts to score this run on, so it has no metrics.")
        return {"overall": {}, "relations": {}, "reliability": []}

    relation = ranked.edge_type >> 1
    overall = _rows(ranked, 1 / shares[relation])
    periods, stands_for = history.sampled_periods(first, _SAMPLED_PERIODS, rng)
    tables = [reliability(*checked_list(forecaster, history, tick, asked, _LISTED)) for tick in periods.tolist()]
    table = np.tensordot(stands_for / stands_for.mean(), tables, 1)
    if table.any():
        overall[REASONER]["ece"] = calibration_error(table)
    by_relation = {history.relations[at]: _rows(ranked.take(relation == at)) for at in np.unique(relation).tolist()}
    return {"overall": overall, "relations": by_relation, "reliability": reliability_rows(table)}


def _cuts(data: Dataset) -> tuple[int, int]:
    """The first ticks of the validation period and of the test period."""
    dating = data.dating
    if dating is None or dating.valid_from is None or dating.test_from is None:
        raise InputError(f"{data.name} is not split by time, so forecasts cannot be scored on it. Train on it instead.")
    return dating.valid_from, dating.test_from


def _scored_shares(history: History, first: int, asked: Ints, most: int | None) -> Floats:
    """The share of each relation's held-out facts that is scored, `[relations]`."""
    sizes = np.bincount(history.triples[history.start >= first, 1], minlength=len(history.relations))
    shares = np.zeros(len(sizes))
    shares[asked] = np.minimum((most or np.inf) / sizes[asked].clip(1), 1)
    return shares


def _rows(ranked: Ranked, weights: Floats | None = None) -> dict[str, Metrics]:
    """Each row's metrics, where each fact counts by its weight. `new_mrr` is of those that never occurred before."""
    if weights is None:
        weights = np.ones(len(ranked.edge_type))
    is_forward = ranked.edge_type & 1 == 0
    rows = {}
    for row, ranks in ranked.ranks.items():
        reciprocal = ranks.reciprocal()
        metrics = ranking_metrics("tail", ranks, weights * is_forward)
        metrics |= ranking_metrics("head", ranks, weights * ~is_forward)
        metrics["mrr"] = float(np.average(reciprocal, weights=weights))
        if ranked.is_new.any():
            metrics["new_mrr"] = float(np.average(reciprocal, weights=weights * ranked.is_new))
        rows[row] = metrics
    return rows
