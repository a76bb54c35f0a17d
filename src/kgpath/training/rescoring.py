"""Scoring a stored run again, on its own held-out facts or on another graph's."""

from dataclasses import replace
from typing import Any

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.io.transfer import without_learned_tests
from kgpath.probability.calibrated import CalibratedStack
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.training.forecasting import forecast_results
from kgpath.training.results import Evaluator, summarise


def rescore(
    run: StoredRun, relations: list[int], every_test_fact: bool, *, may_be_empty: bool = False
) -> dict[str, Any]:
    """The relations' metrics. With `every_test_fact`, the relations that the run lacks count at chance."""
    if run.trained_on.is_split_by_time:
        return _rescore_forecasts(run, relations)
    run.require_trust("predictor")

    def calibrated(model: RelationModel, graph: KnowledgeGraph) -> CalibratedStack:
        return run.stacks.calibrated(model, graph) if model.is_thin else run.fitted(model.relation)

    data = without_learned_tests(run.data, run.trained_on) if run.moved else run.data
    scored = np.union1d(relations, data.test[:, 1]).tolist() if every_test_fact else relations
    if run.moved:
        config = run.config.model_copy(update={"evaluate_on": "test"})
        by_paths = any(run.model(relation).classifiers for relation in relations)
        evaluator = Evaluator(config, data, scored, run.stacks, calibrated, run.embedding, None, with_agent=by_paths)
    else:
        run.require_trust("agent")
        evaluator = Evaluator(run.config, data, scored, run.stacks, calibrated, run.embedding, run.folder.read_policy)
    held = set(run.relations)
    results = {}
    with progress("relations", len(scored)) as bar:
        for relation in scored:
            model = run.model(relation) if relation in held else RelationModel(relation)
            results[data.relations[relation]] = evaluator.rows(model)
            bar.update()
    if not any(results.values()) and not may_be_empty:
        raise InputError(f"{data.name} has no held-out facts of the run's relations. Give a graph that has.")
    models = [run.model(relation) for relation in scored if relation in held]
    return summarise(results, evaluator.relation_mrr(models))


def _rescore_forecasts(run: StoredRun, relations: list[int]) -> dict[str, Any]:
    """The weights have seen every period before the run's test period, so another graph is scored from then on too."""
    own = run.trained_on.dating
    dating = run.data.dating
    if own is None or dating is None or dating.calendar != own.calendar:
        raise InputError(f"{run.data.name} does not count time as the run's own graph does. Train a run on it.")
    data = replace(run.data, dating=replace(dating, valid_from=own.valid_from, test_from=own.test_from))
    return forecast_results(run.config, data, run.folder, relations)
