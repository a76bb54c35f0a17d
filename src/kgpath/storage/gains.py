"""The facts that a graph has lately gained between entities that it already had.

They may have been picked from kgpath's own lists. Then they are the exceptions of the surest patterns, and the graph
seems more complete than they can have made it. So `probability.missing_share` also counts in the graph without them.
"""

from functools import cached_property

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, no_rows
from kgpath.storage.folder import RunFolder
from kgpath.storage.same_graph import continues

GAINS_FILE = "predictors/gains.safetensors"

_REMEMBERED = 0.25
"""The latest gains are kept, up to this share of the facts. Without more, too little would be left to count in.
A round number."""


def gains(folder: RunFolder, trained_on: Dataset, data: Dataset) -> Ints:
    """Those of `data`, in its ids and the latest last, `[N, 3]`. It follows the graph of the run in `folder`.

    A large graph has none, since they would be lost in its counts.
    """
    if data.is_large:
        return no_rows(3)
    earlier = folder.read_arrays(GAINS_FILE)["facts"] if GAINS_FILE in folder.checksums else no_rows(3)
    if data is trained_on:
        return earlier
    from kgpath.io.updating.same_facts import is_among, translated  # it is slow to import

    as_before = translated(data.facts, data, trained_on)
    is_gained = (as_before >= 0).all(1) & ~is_among(as_before, trained_on.facts)
    earlier = translated(earlier, trained_on, data)
    gained = np.concatenate([earlier[is_among(earlier, data.facts)], data.facts[is_gained]])
    if not len(gained) or not continues(data, trained_on):
        return no_rows(3)
    return gained[max(len(gained) - int(_REMEMBERED * len(data.facts)), 0) :]


class BeforeGains:
    """For `data`, which is the graph that the run in `folder` was `trained_on`, or one that it was moved to."""

    def __init__(self, folder: RunFolder, trained_on: Dataset, data: Dataset) -> None:
        self._folder = folder
        self._trained_on = trained_on
        self._data = data
        self._last: tuple[KnowledgeGraph, KnowledgeGraph] | None = None

    def __call__(self, graph: KnowledgeGraph) -> KnowledgeGraph | None:
        """One of the data's graphs without its `gains`, or None if there are none."""
        if not len(self._gains):
            return None
        last = self._last
        if last is None or last[0] is not graph:
            heads, relations, tails = self._gains.T
            last = graph, graph.lacking(np.column_stack([heads, 2 * relations, tails]))
            self._last = last
        return last[1]

    @cached_property
    def _gains(self) -> Ints:
        return gains(self._folder, self._trained_on, self._data)
