"""A finished run's model of each relation, with probabilities that hold for the question.

The stored probabilities hold only for the walks that the run was trained on, and runs of earlier formats have none.
Others are fitted when they are asked for, to the validation facts that the run holds. They go to the cache, and the
run stays as it is.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from kgpath.data.dataset import Dataset
from kgpath.graph.steering import UNSTEERED, Steering
from kgpath.predictors.stack import Stack
from kgpath.probability.calibrated import Calibrated, Pooled, graph_patterns
from kgpath.probability.calibration import VAGUE
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.arrays import stable_hash
from kgpath.support.cache import cached
from kgpath.support.errors import WriteError
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, read_arrays, write_arrays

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
        self._announced = set[Steering]()
        self.stack: Callable[[int], Stack] = cache(lambda relation: stacks.adapted(read_model(relation)))
        self.calibrated: Callable[[int, Steering], Calibrated] = lru_cache(_MODELS_KEPT)(self._calibrated)

    def _calibrated(self, relation: int, steering: Steering) -> Calibrated:
        stack = self.stack(relation)
        stored = self._read_model(relation).calibration
        if stored and steering == self._data.steering:
            return Calibrated.from_arrays(stack, stored)

        def read(path: Path) -> Calibrated:
            return Calibrated.from_arrays(stack, read_arrays(path)[0])

        def write(path: Path) -> None:
            write_arrays(path, self._fit(relation, steering).to_arrays())

        key = stable_hash(FORMAT, sorted(self._stacks.folder.checksums.items()), stack.settings, relation, steering)
        with suppress(WriteError):
            return cached(cache_dir() / "probabilities" / f"{key:x}.safetensors", read, write)
        return self._fit(relation, steering)

    def _fit(self, relation: int, steering: Steering) -> Calibrated:
        if steering not in self._announced:
            self._announced.add(steering)
            purpose = "this run of an earlier release" if steering == self._data.steering else "these walks"
            notice(f"Fitting probabilities for {purpose}. The result is cached.")
        task = self._data.with_steering(steering).task(relation, drawn=False)
        return Calibrated.fit(self.stack(relation), task, self._pooled, seed=0)

    @cached_property
    def _pooled(self) -> Pooled:
        """What relations had in common under other walks is no guide, so the prior is the vague one."""
        return Pooled(VAGUE, graph_patterns(replace(self._data.training_graph, steering=UNSTEERED)))
