"""Relation paths as rules, with the counts behind their confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath, pack_paths, unpack_paths
from kgpath.graph.path_search import PathSearch, Reached
from kgpath.graph.queries import Query
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import kernel
from kgpath.support.stored import Arrays


def confidence(correct: np.ndarray, predicted: np.ndarray, unseen: int) -> Floats:
    """The smoothed share of predictions that are facts, if `unseen` wrong ones are added to them."""
    return (correct / (predicted + unseen)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class PathRules:
    """The rules `r(X, Y) <= path(X, Y)` of one edge type.

    Attributes:
        predicted: The pairs that each path joins, from a sample of the entities that have an answer, `[P]`.
        correct: How many of those pairs are training facts, `[P]`.
    """

    paths: Sequence[RelationPath]
    predicted: Ints
    correct: Ints

    @classmethod
    def counted(
        cls,
        graph: KnowledgeGraph,
        edge_type: int,
        paths: Sequence[RelationPath],
        entities: Ints,
        limits: tuple[int, int],
    ) -> "PathRules":
        """Count the paths' predictions from `entities`, under the `limits` of a `PathSearch`."""
        search = PathSearch(graph, paths, *limits)
        predicted, correct = np.zeros((2, len(paths)), np.int64)
        is_answer = np.zeros(graph.num_entities, bool)
        for entity in entities:
            answers = graph.answers_of(entity, edge_type)
            is_answer[answers] = True
            _tally(search.follow(Query(entity, edge_type)), is_answer, predicted, correct)
            is_answer[answers] = False
        # A path that starts with the relation can, in three more steps, come round to the edge that it began
        # with. Such paths are counted again, with each answer's own edge hidden.
        if circling := [i for i, path in enumerate(paths) if len(path) > 3 and path[0] == edge_type]:
            search = PathSearch(graph, [paths[i] for i in circling], *limits)
            hits = np.zeros(len(circling), np.int64)
            answers, owner = graph.answers(entities, edge_type)
            for entity, answer in zip(entities[owner], answers, strict=True):
                reached = search.follow(Query(entity, edge_type, answer))
                hits[reached.path[reached.entity == answer]] += 1
            predicted[circling] += hits - correct[circling]
            correct[circling] = hits
        return cls(paths, predicted, correct)

    def take(self, rows: Ints) -> "PathRules":
        return PathRules([self.paths[i] for i in rows], self.predicted[rows], self.correct[rows])

    def joined(self, other: "PathRules") -> "PathRules":
        predicted = np.append(self.predicted, other.predicted)
        correct = np.append(self.correct, other.correct)
        return PathRules([*self.paths, *other.paths], predicted, correct)

    def to_arrays(self) -> Arrays:
        return {"steps": pack_paths(self.paths), "predicted": self.predicted, "correct": self.correct}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PathRules":
        return cls(unpack_paths(arrays["steps"]), arrays["predicted"], arrays["correct"])


@kernel
def _tally(reached: Reached, is_answer: Mask, predicted: Ints, correct: Ints) -> None:
    """Add one search to each path's counts. The entries of a path lie together."""
    first = hits = 0
    for i in range(len(reached.path)):
        hits += is_answer[np.uint32(reached.entity[i])]
        if i + 1 == len(reached.path) or reached.path[i + 1] != reached.path[i]:
            predicted[reached.path[i]] += i + 1 - first
            correct[reached.path[i]] += hits
            first = i + 1
            hits = 0
