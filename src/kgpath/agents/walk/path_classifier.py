"""How DeepPath and AttnPath turn their paths into scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from kgpath.agents.walk.path_features import PathFeatures
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath, pack_paths, unpack_paths
from kgpath.graph.queries import Queries
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most
from kgpath.support.stored import Arrays

_TRAINING_HEADS = 1000
"""The regression learns from the pairs of at most so many heads, each of which costs a search. Not tuned."""

_TOLERANCE = 1e-5
"""Its fit stops at a step that gains less than this share of the loss. Not tuned."""

_SCORES = ("link", "fact", "released_fact")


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
        """The "link", "fact" and "released_fact" scores in a `graph` without the relation, `[B, entities]` each."""
        scores = PathFeatures(graph, self.paths).weighted(queries.entity, self.weights)
        return dict(zip(_SCORES, scores, strict=False))

    def to_arrays(self) -> Arrays:
        return {"steps": pack_paths(self.paths), "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PathClassifier":
        return cls(unpack_paths(arrays["steps"]), arrays["weights"])


def _regression(task: Task, paths: Sequence[RelationPath], seed: int) -> Floats:
    """The paths' coefficients, `[P]`. If no head has both a true and a false pair to learn from, they are 1 / length.

    A feature counts 1 / length, so that a long path needs more evidence for the same weight. On FB15k-237's
    validation facts that keeps the many rare paths from lowering MAP.
    """
    per_length = np.array([1 / len(path) for path in paths])
    head_of_pair = task.train.pairs[:, 0]
    labels = task.train.labels
    heads = np.intersect1d(head_of_pair[labels], head_of_pair[~labels])
    if not paths or not len(heads):
        return per_length
    rows = np.isin(head_of_pair, at_most(heads, _TRAINING_HEADS, np.random.default_rng(seed)))
    features = PathFeatures(task.background, paths).of(task.train.pairs[rows])
    return per_length * _fit_softmax(features @ scipy.sparse.diags_array(per_length), labels[rows], head_of_pair[rows])


def _fit_softmax(features: "scipy.sparse.csr_array", labels: Mask, heads: Ints) -> Floats:
    """The weights `[P]` of a logistic regression that picks each head's true rows of `features` `[N, P]`.

    Link prediction compares only pairs of one head, so a path gains nothing by telling heads apart. The prior is a
    standard normal: on validation facts, half or twice its variance does as well.
    """
    group = np.unique(heads, return_inverse=True)[1]
    true_in_group = np.bincount(group, labels)
    transposed = features.T

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        highest = np.full(len(true_in_group), -np.inf)
        np.maximum.at(highest, group, scores)
        scores -= highest[group]
        log_probability = scores - np.log(np.bincount(group, np.exp(scores)))[group]
        errors = true_in_group[group] * np.exp(log_probability) - labels
        return weights @ weights / 2 - log_probability[labels].sum(), weights + transposed @ errors

    start = np.zeros(features.shape[1])
    return scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": _TOLERANCE}).x
