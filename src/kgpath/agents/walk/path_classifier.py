"""How DeepPath and AttnPath turn their paths into scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath, pack_paths, unpack_paths
from kgpath.graph.path_search import PathSearch
from kgpath.graph.queries import Queries, group_pairs
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Floats, Ints, at_most
from kgpath.support.stored import Arrays

_TRAINING_HEADS = 1000
"""The regression learns from the pairs of at most so many heads, each of which costs a search. Not tuned."""

_SCORES = ("link", "fact", "released_fact")


def path_features(
    graph: KnowledgeGraph, edge_type: int, paths: Sequence[RelationPath], pairs: Ints
) -> "scipy.sparse.csr_array":
    """Whether each path joins each (head, tail) of `pairs` `[N, 2]`, `[N, P]`. A head is searched once."""
    search = PathSearch(graph, paths)
    distinct_pairs, copies = np.unique(pairs, axis=0, return_inverse=True)
    row_of = np.full(graph.num_entities, -1)
    entries = [np.empty((2, 0), np.int32)]
    for query, positions in zip(*group_pairs(graph, edge_type, distinct_pairs), strict=True):
        reached = search.follow(query)
        tails = distinct_pairs[positions, 1]
        row_of[tails] = positions
        rows = row_of[reached.entity]
        entries.append(np.stack([rows[rows >= 0], reached.path[rows >= 0]]).astype(np.int32))
        row_of[tails] = -1
    row, path = np.concatenate(entries, axis=1)
    features = scipy.sparse.csr_array((np.ones(len(row)), (row, path)), shape=(len(distinct_pairs), len(paths)))
    return features[copies.ravel()]


@dataclass(frozen=True, eq=False)
class PathClassifier:
    """Paths as binary features of a pair, in the graph without the relation.

    Attributes:
        weights: What each path adds to the link score, the fact score, and that of DeepPath's released evaluator,
            `[3, P]`. Runs of format 1 lack the third.
    """

    paths: Sequence[RelationPath]
    weights: Floats

    @classmethod
    def fit(
        cls,
        task: Task,
        link_paths: Collection[RelationPath],
        fact_paths: Collection[RelationPath],
        repeated_paths: Collection[RelationPath],
        seed: int,
    ) -> "PathClassifier":
        """Weigh `link_paths` by logistic regression, `fact_paths` by 1 / length, and `repeated_paths` by 1."""
        link_paths = sorted(link_paths)
        link = dict(zip(link_paths, _regression(task, link_paths, seed), strict=True))
        paths = sorted({*link_paths, *fact_paths, *repeated_paths})
        weights = [(link.get(path, 0.0), (path in fact_paths) / len(path), path in repeated_paths) for path in paths]
        return cls(paths, np.array(weights).reshape(-1, len(_SCORES)).T.copy())

    def score(self, graph: KnowledgeGraph, queries: Queries) -> dict[str, Floats]:
        """The "link", "fact" and "released_fact" scores, `[B, entities]` each."""
        search = PathSearch(graph, self.paths)
        # Rounded to single precision, so that equal sums tie whatever their order: 1/2 + 1/3 + 1/6 is 1.
        scores = np.empty((len(self.weights), len(queries), graph.num_entities), np.float32)
        for row, query in enumerate(queries):
            reached = search.follow(query)
            for kind, weights in enumerate(self.weights):
                scores[kind, row] = np.bincount(reached.entity, weights[reached.path], graph.num_entities)
        return dict(zip(_SCORES, scores, strict=False))

    def to_arrays(self) -> Arrays:
        return {"steps": pack_paths(self.paths), "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PathClassifier":
        return cls(unpack_paths(arrays["steps"]), arrays["weights"])


def _regression(task: Task, paths: Sequence[RelationPath], seed: int) -> Floats:
    """The paths' coefficients, `[P]`. With no false pair to learn from, they are 1 / length."""
    from sklearn.linear_model import LogisticRegression

    heads = at_most(np.unique(task.train.facts[:, 0]), _TRAINING_HEADS, np.random.default_rng(seed))
    rows = np.isin(task.train.pairs[:, 0], heads)
    pairs = task.train.pairs[rows]
    labels = task.train.labels[rows]
    if not paths or labels.all():
        return np.array([1 / len(path) for path in paths])
    features = path_features(task.background, task.edge_type, paths, pairs)
    return LogisticRegression(max_iter=1000).fit(features, labels).coef_[0]
