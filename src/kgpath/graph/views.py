"""Which facts may be seen, and when. No other file decides that for a whole split.

A `View` only names parts of the facts, and copies nothing. But kernels read packed edges, so a `Viewer` packs a view
when its graph is first asked for, and gives all who ask the same graph. Steering hides further facts from walks alone:
each graph carries it, and packs its `walkable` edges when a walk first needs them.
"""

import threading
from dataclasses import replace
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from kgpath.graph.facts import Facts, Parts
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.graph.steering import Steering
from kgpath.numerics.arrays import Mask

Protocol = Literal["standard", "tasks", "drawn"]
"""Where a split comes from: the data's train and test files, its labelled pairs of some relations, or kgpath."""


class View(NamedTuple):
    """The facts of some `parts`. One `relation` may show its `relation_parts` instead, which are more or fewer."""

    parts: tuple[str, ...]
    relation: int | None = None
    relation_parts: tuple[str, ...] = ()

    def shows(self, part: str, num_relations: int) -> Mask:
        """Whether each relation's facts of the part are seen, `[relations]`."""
        is_shown = np.full(num_relations, part in self.parts)
        if self.relation is not None:
            is_shown[self.relation] = part in self.relation_parts
        return is_shown


TRAINING = View(("train",))
_VALIDATED = View(("train", "valid"))
_ALL_SPLITS = View(("train", "valid", "test"))
_BENCHMARK = View(("train", "valid", "test", "withheld"))


class Visibility(NamedTuple):
    """What a relation's models see at each stage.

    Attributes:
        train: While they learn, and while they are scored on validation facts.
        calibrate: While their probabilities are fitted, which hides one validation fact at a time.
        test: While they are scored on test facts.
        predict: While they answer a user.
        whole: The graph of which the others are a share.
    """

    train: View
    calibrate: View
    test: View
    predict: View
    whole: View


def visibility(protocol: Protocol, cut_validation: bool, relation: int | None, is_task: bool) -> Visibility:
    """The views of one relation, or with None those that all relations can share."""
    if is_task:
        # As in the papers, a task hides only its own relation's held-out facts.
        training = View(_BENCHMARK.parts, relation, TRAINING.parts)
        validated = View(_BENCHMARK.parts, relation, _VALIDATED.parts)
        return Visibility(train=training, calibrate=validated, test=validated, predict=validated, whole=_BENCHMARK)

    # Validation facts that kgpath cut from the training facts return to the evidence once they have served.
    tested = _VALIDATED if cut_validation else TRAINING
    if protocol == "standard":
        # The data's own held-out facts are never evidence.
        return Visibility(train=TRAINING, calibrate=_VALIDATED, test=tested, predict=tested, whole=_ALL_SPLITS)
    # kgpath split the relation itself, so its answers use all of the user's facts.
    if protocol == "drawn":
        return Visibility(train=TRAINING, calibrate=_VALIDATED, test=tested, predict=_ALL_SPLITS, whole=_ALL_SPLITS)
    validated = View(TRAINING.parts, relation, _VALIDATED.parts)
    return Visibility(train=TRAINING, calibrate=validated, test=tested, predict=_BENCHMARK, whole=_BENCHMARK)


class Viewer:
    """Gives the graphs that views show of some facts. Threads may share it."""

    def __init__(self, entities: Names, relations: Names, parts: Parts, steering: Steering) -> None:
        self._entities = entities
        self._relations = relations
        self._parts = parts
        self._steering = steering
        self._shared_graphs: dict[View, KnowledgeGraph] = {}
        # Keeping every relation's graph would take the graph's memory many times over, so each lasts while it is used.
        self._relation_graphs: WeakValueDictionary[View, KnowledgeGraph] = WeakValueDictionary()
        self._lock = threading.RLock()

    def graph(self, view: View) -> KnowledgeGraph:
        """The view's facts as packed edges."""
        graphs = self._shared_graphs if view.relation is None else self._relation_graphs
        with self._lock:
            graph = graphs.get(view)
            if graph is None:
                graph = self._pack(view)
                graphs[view] = graph
        return graph

    def adopt(self, view: View, graph: KnowledgeGraph) -> None:
        """Take a graph that was packed earlier for a view that all relations share."""
        self._shared_graphs[view] = graph

    def steered(self, steering: Steering) -> "Viewer":
        """A viewer of the same facts for other walks. It shares the edges that are packed already."""
        viewer = Viewer(self._entities, self._relations, self._parts, steering)
        for view, graph in self._shared_graphs.copy().items():
            viewer.adopt(view, replace(graph, steering=steering))
        return viewer

    def _pack(self, view: View) -> KnowledgeGraph:
        if view.relation is None:
            tables = [self._parts[part].triples for part in view.parts]
            graph = KnowledgeGraph.from_facts(self._entities, self._relations, *tables)
            return replace(graph, steering=self._steering)
        shared = self.graph(View(view.parts))
        shown = Facts.joined(*(self._parts[part] for part in view.relation_parts))
        pairs = shown.pairs[shown.relation == view.relation]
        if set(view.relation_parts) <= set(view.parts):
            return shared.without(view.relation, keeping=pairs)  # one pass over the edges, and no sort
        return shared.adding(view.relation, pairs)
