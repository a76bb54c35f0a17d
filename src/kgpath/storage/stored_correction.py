"""The correction that an updated run has stored, as it applies to the graph that is asked."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints
from kgpath.probability.calibrated import CalibratedStack
from kgpath.probability.correction import Correction
from kgpath.storage.folder import RunFolder
from kgpath.storage.same_graph import continues

CORRECTION_FILE = "predictors/correction.safetensors"


def read_correction(folder: RunFolder) -> Correction | None:
    """None for a run that has taken in no decision."""
    if CORRECTION_FILE not in folder.checksums:
        return None
    return Correction.from_arrays(folder.read_arrays(CORRECTION_FILE))


class AppliedCorrection:
    """For `data`, which is the graph that the run in `folder` was `trained_on`, or one that it was moved to."""

    def __init__(self, folder: RunFolder, trained_on: Dataset, data: Dataset) -> None:
        self._folder = folder
        self._trained_on = trained_on
        self._data = data
        self._last: tuple[KnowledgeGraph, KnowledgeGraph] | None = None

    @cached_property
    def correction(self) -> Correction | None:
        """Decisions say nothing of another graph."""
        correction = read_correction(self._folder)
        if correction and self._data is not self._trained_on and not continues(self._data, self._trained_on):
            return None
        return correction

    def corrected(self, model: CalibratedStack) -> CalibratedStack:
        return replace(model, correction=self.correction.curve(model.relation)) if self.correction else model

    def unreviewed(self, graph: KnowledgeGraph) -> KnowledgeGraph:
        """The graph in which to count what is missing: one without the facts that were accepted.

        Those are the exceptions of the surest patterns, and no fair sample of what was missing. With them the graph
        would seem all but complete, though each other fact is as likely to be missing as it was.
        A large graph is not worth a copy, since they are lost in its counts.
        """
        if not self.correction or self._data.is_large or not len(self._accepted):
            return graph
        last = self._last
        if last is None or last[0] is not graph:
            heads, relations, tails = self._accepted.T
            last = graph, graph.lacking(np.column_stack([heads, 2 * relations, tails]))
            self._last = last
        return last[1]

    @cached_property
    def _accepted(self) -> Ints:
        """In the ids of the data that is asked, `[A, 3]`."""
        assert self.correction
        facts = self.correction.labels.accepted
        if self._data is not self._trained_on:
            from kgpath.io.updating.same_facts import translated  # it is slow to import

            facts = translated(facts, self._trained_on, self._data)
        return facts[(facts >= 0).all(1)]
