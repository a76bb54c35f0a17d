"""A finished run's model of each relation, with probabilities that hold for the question.

Stored probabilities hold for the walks that the run was trained on, and for entities that have facts. Any others,
and any that a run lacks, are fitted when they are asked for, to the validation facts that the run holds. They go to
the cache, and the run stays as it is.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache

from kgpath.graph.dataset import Dataset
from kgpath.graph.steering import UNSTEERED, Steering
from kgpath.graph.task import Task
from kgpath.numerics.arrays import stable_hash
from kgpath.probability.calibrated import CalibratedStack, PooledCalibration
from kgpath.probability.cold_start import fit_cold_start
from kgpath.probability.formula import Formula
from kgpath.probability.shipped import shipped_weights
from kgpath.stacking.stack import Stack
from kgpath.storage.cached_arrays import cached_arrays
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, Arrays

_MODELS_KEPT = 4096
"""A server may be asked under any number of steerings."""


class Models:
    """Threads may share it.

    Attributes:
        stack: Gives a relation's stack.
        calibrated: Gives a relation's stack with its probabilities, under some steering.
    """

    def __init__(self, stacks: StoredStack, read_model: Callable[[int], RelationModel], data: Dataset) -> None:
        self._stacks = stacks
        self._read_model = read_model
        self._data = data
        self._announced = set[str]()
        self.stack: Callable[[int], Stack] = cache(lambda relation: stacks.adapted(read_model(relation)))
        self.calibrated: Callable[[int, Steering], CalibratedStack] = lru_cache(_MODELS_KEPT)(self._calibrated)

    def _calibrated(self, relation: int, steering: Steering) -> CalibratedStack:
        stack = self.stack(relation)

        def task() -> Task:
            return self._data.with_steering(steering).task(relation, drawn=False)

        arrays = self._read_model(relation).calibration
        # A run of format 1 or 2 stores no probabilities, and the shipped ones would reorder its answers.
        fit_model = CalibratedStack.fit if arrays else CalibratedStack.fit_own
        shipped = self._stacks.pooled_calibration.shipped if arrays else shipped_weights()

        def fit_all() -> Arrays:
            return fit_model(stack, task(), self._pooled, seed=0).to_arrays()

        if steering != self._data.steering:
            arrays = self._cached(fit_all, "these walks", relation, steering)
        elif not arrays:
            arrays = self._cached(fit_all, "this run, from its validation facts", relation, steering)
        model = CalibratedStack.from_arrays(stack, arrays, shipped)

        @cache
        def cold_start(side: int) -> Formula:
            def fit() -> Arrays:
                return fit_cold_start(stack, task(), model.cardinality_models[side]).to_arrays()

            return Formula.from_arrays(self._cached(fit, "entities without a fact", relation, steering, side))

        return replace(model, cold_start=cold_start)

    def _cached(self, fit: Callable[[], Arrays], purpose: str, *key: object) -> Arrays:
        """The result of `fit`, from the cache if that has it."""

        def announce_and_fit() -> Arrays:
            if purpose not in self._announced:
                self._announced.add(purpose)
                notice(f"Fitting probabilities for {purpose}. The result is cached.")
            return fit()

        name = stable_hash(FORMAT, sorted(self._stacks.folder.checksums.items()), self._stacks.settings, *key)
        return cached_arrays("probabilities", name, announce_and_fit)

    @cached_property
    def _pooled(self) -> PooledCalibration:
        """What relations had in common under other walks is no guide, so the prior is the vague one."""
        return PooledCalibration.vague(replace(self._data.training_graph, steering=UNSTEERED))
