"""How DeepPath and AttnPath turn their paths into scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kgpath.data.task import Task
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.reasoning.pairs import group_pairs
from kgpath.reasoning.rules import pack_paths, unpack_paths
from kgpath.reasoning.search import PathSearch, Query
from kgpath.support.arrays import Floats, Ints, at_most
from kgpath.support.stored import Arrays

_TRAINING_HEADS = 1000


def path_features(graph: KnowledgeGraph, edge_type: int, paths: Sequence[RelationPath], pairs: Ints) -> csr_array:
    """Whether each path joins each (head, tail) of `pairs` `[N, 2]`, `[N, P]`. A head is searched once."""
    search = PathSearch(graph, paths)
    distinct_pairs, copies = np.unique(pairs, axis=0, return_inverse=True)
    row_of = np.full(graph.num_entities, -1)
    entries = [np.empty((2, 0), np.int32)]
    for query, own in zip(*group_pairs(graph, edge_type, distinct_pairs), strict=True):
        reached = search.follow(query)
        row_of[distinct_pairs[own, 1]] = own
        rows = row_of[reached.entity]
        entries.append(np.stack([rows[rows >= 0], reached.path[rows >= 0]]).astype(np.int32))
        row_of[distinct_pairs[own, 1]] = -1
    row, path = np.concatenate(entries, axis=1)
    return csr_array((np.ones(len(row)), (row, path)), shape=(len(distinct_pairs), len(paths)))[copies.ravel()]


@dataclass(frozen=True, eq=False)
class PathClassifier:
    """Paths as binary features of a pair, in the graph without the relation.

    Link prediction weighs them by logistic regression, and fact prediction by 1 / length.

    Attributes:
        weights: The regression's, `[P]`.
    """

    paths: Sequence[RelationPath]
    weights: Floats

    @classmethod
    def fit(cls, task: Task, paths: Sequence[RelationPath], seed: int) -> "PathClassifier":
        """Fit to the labelled training pairs. With no path or no false pair, the fact weights serve for links too."""
        from sklearn.linear_model import LogisticRegression

        heads = at_most(np.unique(task.train.facts[:, 0]), _TRAINING_HEADS, np.random.default_rng(seed))
        rows = np.isin(task.train.pairs[:, 0], heads)
        pairs, labels = task.train.pairs[rows], task.train.labels[rows]
        if not paths or labels.all():
            return cls(paths, _by_length(paths))
        features = path_features(task.background, task.edge_type, paths, pairs)
        return cls(paths, LogisticRegression(max_iter=1000).fit(features, labels).coef_[0])

    def score(self, graph: KnowledgeGraph, queries: Sequence[Query]) -> Iterator[Floats]:
        """Each query's link and fact scores, `[2, entities]`."""
        search = PathSearch(graph, self.paths)
        tables = self.weights, _by_length(self.paths)
        for query in queries:
            reached = search.follow(query)
            scores = [np.bincount(reached.entity, table[reached.path], graph.num_entities) for table in tables]
            # Rounded, so that equal sums tie whatever their order: 1/2 + 1/3 + 1/6 is 1.
            yield np.stack(scores).astype(np.float32)

    def to_arrays(self) -> Arrays:
        return {"steps": pack_paths(self.paths), "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PathClassifier":
        return cls(unpack_paths(arrays["steps"]), arrays["weights"])


def _by_length(paths: Sequence[RelationPath]) -> Floats:
    return np.array([1 / len(path) for path in paths])
