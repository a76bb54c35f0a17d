"""The member `numbers`: how an answer's numbers and dates compare with those of the entity that asks."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kgpath.graph.attributes import Attributes
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.interface import Citation, Predictor
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, at_most, stable_hash
from kgpath.support.stored import Arrays

_TABLES = ("bounds", "weights")
_BINS, _MOST_COMPARISONS = 8, 4
_FEWEST_FACTS, _MOST_FACTS, _SHUFFLES = 24, 4000, 4
_LEAST_EVIDENCE = 15.0
"""In log likelihood. Chance gives a comparison about half its number of bins."""


class Comparison(NamedTuple):
    """The tail's value of one attribute less the head's of another, and what each range of that adds to a score.

    Attributes:
        bounds: Between the ranges, ascending, `[K - 1]`.
        weights: `[K]`.
    """

    relation: int
    of_head: str
    of_tail: str
    bounds: Floats
    weights: Floats

    def ranges(self, differences: Floats) -> Ints:
        """K where a value is missing."""
        return np.where(np.isnan(differences), len(self.bounds) + 1, self.bounds.searchsorted(differences))


class Numbers(Predictor):
    """A logistic regression that tells a relation's facts from its heads and tails paired at random.

    So it learns that a film comes some thirty years after its director's birth, and not that directors have one.
    Only values of one attribute are compared, or two dates.
    """

    parts, reads_attributes = ("numbers",), True
    comparisons: list[Comparison]

    def fit(self, data: TrainingData) -> None:
        self.comparisons = []
        for relation in np.unique(data.facts[:, 1]).tolist():
            rng = np.random.default_rng(stable_hash(data.seed, "numbers", relation))
            true = at_most(data.graph.pairs(2 * relation), _MOST_FACTS, rng)
            false = [np.column_stack([true[:, 0], rng.permutation(true[:, 1])]) for _ in range(_SHUFFLES)]
            self.comparisons += _fitted(data.graph.entities.attributes, relation, np.concatenate([true, *false]))

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        scores = np.zeros((len(queries), graph.num_entities), np.float32)
        for row, query in zip(scores, queries, strict=True):
            for one, differences in self._compared(graph, query):
                having = np.flatnonzero(~np.isnan(differences))
                row[having] += one.weights[one.ranges(differences[having])]
        return scores

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        citations: list[list[Citation]] = [[] for _ in answers]
        for one, differences in self._compared(graph, query):
            for own, answer in zip(citations, answers, strict=True):
                if not np.isnan(difference := differences[answer]):
                    head, tail = (answer, query.entity) if query.edge_type & 1 else (query.entity, answer)
                    rule = _worded(graph, one, head, tail, difference)
                    own.append(Citation((), (), float(one.weights[one.ranges(difference)]), "numbers", rule))
        return citations

    def to_arrays(self) -> Arrays:
        named = json.dumps([one[:3] for one in self.comparisons]).encode()
        tables = {f"{key}/{at}": getattr(one, key) for at, one in enumerate(self.comparisons) for key in _TABLES}
        return {"names": np.frombuffer(named, np.uint8)} | tables

    def load_arrays(self, arrays: Arrays) -> None:
        self.comparisons = [
            Comparison(relation, of_head, of_tail, *(arrays[f"{key}/{at}"] for key in _TABLES))
            for at, (relation, of_head, of_tail) in enumerate(json.loads(arrays["names"].tobytes()))
        ]

    def _compared(self, graph: KnowledgeGraph, query: Query) -> Iterator[tuple[Comparison, Floats]]:
        """Each comparison that the query's entity has a value for, with every candidate's difference."""
        numbers = graph.entities.attributes.numbers
        for one in self.comparisons:
            if one.relation == query.edge_type >> 1 and {one.of_head, one.of_tail} <= numbers.keys():
                heads, tails = numbers[one.of_head], numbers[one.of_tail]
                if not np.isnan(own := (tails if query.edge_type & 1 else heads)[query.entity]):
                    yield one, own - heads if query.edge_type & 1 else tails - own


def _fitted(attributes: Attributes, relation: int, pairs: Ints) -> list[Comparison]:
    """The comparisons that tell the first share of `pairs`, which are facts, from the rest."""
    is_true = np.arange(len(pairs)) < len(pairs) // (1 + _SHUFFLES)
    heads, tails = (
        {
            name: values[end]
            for name, values in attributes.numbers.items()
            if np.isfinite(values[end[is_true]]).sum() >= _FEWEST_FACTS
        }
        for end in pairs.T
    )
    found = []
    for of_head, of_tail in product(heads, tails):
        differences = tails[of_tail] - heads[of_head]
        known = ~np.isnan(differences)
        if (of_head == of_tail or {of_head, of_tail} <= attributes.dates) and known[is_true].sum() >= _FEWEST_FACTS:
            # Half of the bounds follow the facts, and half the other pairs, which may lie far outside them.
            levels = np.arange(1, _BINS) / _BINS
            bounds = np.unique([np.quantile(differences[known & own], levels) for own in (is_true, np.True_)])
            one = Comparison(relation, of_head, of_tail, bounds, np.empty(0))
            if (evidence := _evidence(one.ranges(differences)[known], is_true[known])) > _LEAST_EVIDENCE:
                found.append((-evidence, one, one.ranges(differences)))
    return _weighed(sorted(found, key=lambda entry: entry[0])[:_MOST_COMPARISONS], is_true) if found else []


def _evidence(ranges: Ints, is_true: np.ndarray) -> float:
    """The G-statistic of range against truth, halved."""
    counts = np.array([np.bincount(ranges[own], minlength=ranges.max() + 1) for own in (is_true, ~is_true)])
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    return float((counts * np.log(counts.clip(1) / expected.clip(1e-9))).sum())


def _weighed(found: list[tuple[float, Comparison, Ints]], is_true: np.ndarray) -> list[Comparison]:
    """Fitted together, since a latitude and a longitude, or a birth and a death, say much the same."""
    sizes = [len(one.bounds) + 1 for _, one, _ in found]
    columns = [np.eye(size + 1)[ranges][:, :size] for size, (_, _, ranges) in zip(sizes, found, strict=True)]
    problem = Problem(csr_array(np.hstack(columns)), logistic_loss(is_true, offset=True), int(is_true.sum()))
    weights = fit_linear([problem], Prior(np.zeros(sum(sizes)), np.ones(sum(sizes))), steps=100)
    return [
        one._replace(weights=own)
        for (_, one, _), own in zip(found, np.split(weights, np.cumsum(sizes)[:-1]), strict=True)
    ]


def _worded(graph: KnowledgeGraph, one: Comparison, head: int, tail: int, difference: float) -> str:
    size = abs(difference)
    if one.of_head in graph.entities.attributes.dates:
        years = round(size)
        amount = f"{years:,} year{'s' * (years != 1)}" if size >= 1 else "less than a year"
        how = f"{amount} {'after' if difference > 0 else 'before'}"
    else:
        amount = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
        how = f"{amount} {'above' if difference > 0 else 'below'}"
    how = how if difference else "the same as"
    return f"the {one.of_tail} of {graph.entities[tail]} is {how} the {one.of_head} of {graph.entities[head]}"
