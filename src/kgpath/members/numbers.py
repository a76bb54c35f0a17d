"""The member `numbers`: how an answer's numbers and dates compare with those of the entity that asks."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import scipy

from kgpath.graph.attributes import Attributes
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Citation, Predictor
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, stable_hash
from kgpath.support.stored import Arrays

# None of these was tuned.
_QUANTILES = 8  # the facts' differences are cut into this many equal shares, and so are all pairs'
_MOST_COMPARISONS = 4  # kept for a relation
_FEWEST_FACTS = 24  # that must have both values of a comparison
_MOST_FACTS = 4000  # sampled from a relation
_NEGATIVES = 4  # for each fact
_LEAST_EVIDENCE = 15.0  # in log likelihood; chance gives a comparison about half its number of bins


class Comparison(NamedTuple):
    """The tail's value of one attribute less the head's of another, and what each of K bins of that adds to a score.

    Attributes:
        bounds: Between the bins, ascending, `[K - 1]`.
        weights: `[K]`.
    """

    relation: int
    of_head: str
    of_tail: str
    bounds: Floats
    weights: Floats

    def bins(self, differences: Floats) -> Ints:
        """Each difference's bin, or K where a value is missing."""
        return np.where(np.isnan(differences), len(self.bounds) + 1, self.bounds.searchsorted(differences))


class _Trial(NamedTuple):
    """A comparison that has no weights yet, with the bin of each training pair, `[N]`."""

    comparison: Comparison
    bins: Ints
    evidence: float


class Numbers(Predictor):
    """A logistic regression that tells a relation's facts from its heads and tails paired at random.

    So it learns that a film comes some thirty years after its director's birth, and not that directors have one.
    Only values of one attribute are compared, or two dates.
    """

    declaration = Declaration("numbers", needs="numbers")
    parts = ("numbers",)
    reads_attributes = True
    comparisons: list[Comparison]

    def fit(self, data: TrainingData) -> None:
        self.comparisons = []
        self._add_comparisons(data, np.unique(data.facts[:, 1]))

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        self.comparisons = [kept for kept in earlier.comparisons if not change.is_stale[kept.relation]]
        self._add_comparisons(data, np.intersect1d(data.facts[:, 1], np.flatnonzero(change.is_stale)))

    def _add_comparisons(self, data: TrainingData, relations: Ints) -> None:
        for relation in relations.tolist():
            rng = np.random.default_rng(stable_hash(data.seed, "numbers", relation))
            facts = at_most(data.graph.pairs(2 * relation), _MOST_FACTS, rng)
            negatives = [np.column_stack([facts[:, 0], rng.permutation(facts[:, 1])]) for _ in range(_NEGATIVES)]
            pairs = np.concatenate([facts, *negatives])
            is_true = np.arange(len(pairs)) < len(facts)
            if trials := _best_trials(data.graph.entities.attributes, relation, pairs, is_true):
                self.comparisons += _fit_weights(trials, is_true)

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        scores = np.zeros((len(queries), graph.num_entities), np.float32)
        for row, query in zip(scores, queries, strict=True):
            for comparison, differences in self._differences(graph, query):
                comparable = np.flatnonzero(~np.isnan(differences))
                row[comparable] += comparison.weights[comparison.bins(differences[comparable])]
        return scores

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        by_answer: list[list[Citation]] = [[] for _ in answers]
        for comparison, differences in self._differences(graph, query):
            for citations, answer in zip(by_answer, answers, strict=True):
                difference = differences[answer]
                if np.isnan(difference):
                    continue
                head, _, tail = graph.fact_names(query.entity, query.edge_type, answer)
                is_date = comparison.of_head in graph.entities.attributes.dates
                amount = _in_words(difference, is_date)
                rule = f"the {comparison.of_tail} of {tail} is {amount} the {comparison.of_head} of {head}"
                weight = float(comparison.weights[comparison.bins(difference)])
                citations.append(Citation((), (), weight, "numbers", rule))
        return by_answer

    def to_arrays(self) -> Arrays:
        names = json.dumps([comparison[:3] for comparison in self.comparisons])
        arrays: Arrays = {"names": np.frombuffer(names.encode(), np.uint8)}
        for number, comparison in enumerate(self.comparisons):
            arrays |= {f"bounds/{number}": comparison.bounds, f"weights/{number}": comparison.weights}
        return arrays

    def load_arrays(self, arrays: Arrays) -> None:
        self.comparisons = [
            Comparison(relation, of_head, of_tail, arrays[f"bounds/{number}"], arrays[f"weights/{number}"])
            for number, (relation, of_head, of_tail) in enumerate(json.loads(arrays["names"].tobytes()))
        ]

    def _differences(self, graph: KnowledgeGraph, query: Query) -> Iterator[tuple[Comparison, Floats]]:
        """Each comparison that the query's entity has a value for, with every entity's difference, `[entities]`."""
        numbers = graph.entities.attributes.numbers
        for comparison in self.comparisons:
            relation, of_head, of_tail = comparison[:3]
            if relation != query.edge_type >> 1 or of_head not in numbers or of_tail not in numbers:
                continue
            backwards = query.edge_type & 1
            value = numbers[of_tail if backwards else of_head][query.entity]
            if not np.isnan(value):
                yield comparison, value - numbers[of_head] if backwards else numbers[of_tail] - value


def _best_trials(attributes: Attributes, relation: int, pairs: Ints, is_true: Mask) -> list[_Trial]:
    """The comparisons that best tell the facts among `pairs` `[N, 2]` from the rest, the best first."""

    def common_values(entities: Ints) -> dict[str, Floats]:
        return {
            name: values[entities]
            for name, values in attributes.numbers.items()
            if np.isfinite(values[entities[is_true]]).sum() >= _FEWEST_FACTS
        }

    head_values = common_values(pairs[:, 0])
    tail_values = common_values(pairs[:, 1])
    levels = np.arange(1, _QUANTILES) / _QUANTILES
    trials = []
    for of_head, of_tail in product(head_values, tail_values):
        if of_head != of_tail and not {of_head, of_tail} <= attributes.dates:
            continue
        differences = tail_values[of_tail] - head_values[of_head]
        known = ~np.isnan(differences)
        if known[is_true].sum() < _FEWEST_FACTS:
            continue
        # Half of the bounds follow the facts, and half all pairs, which may lie far outside them.
        bounds = np.union1d(np.quantile(differences[known & is_true], levels), np.quantile(differences[known], levels))
        comparison = Comparison(relation, of_head, of_tail, bounds, np.empty(0))
        bins = comparison.bins(differences)
        evidence = _evidence(bins[known], is_true[known])
        if evidence > _LEAST_EVIDENCE:
            trials.append(_Trial(comparison, bins, evidence))
    return sorted(trials, key=lambda trial: -trial.evidence)[:_MOST_COMPARISONS]


def _evidence(bins: Ints, is_true: Mask) -> float:
    """The G-statistic of bin against truth, halved."""
    counts = np.array([np.bincount(bins[rows], minlength=bins.max() + 1) for rows in (is_true, ~is_true)])
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    return float((counts * np.log(counts.clip(1) / expected.clip(1e-9))).sum())


def _fit_weights(trials: list[_Trial], is_true: Mask) -> list[Comparison]:
    """The comparisons, fitted together, since a latitude and a longitude, or a birth and a death, say much the same."""
    sizes = [len(trial.comparison.bounds) + 1 for trial in trials]
    one_hot = np.hstack([np.eye(size + 1)[trial.bins, :size] for size, trial in zip(sizes, trials, strict=True)])
    problem = Problem(scipy.sparse.csr_array(one_hot), logistic_loss(is_true, offset=True), int(is_true.sum()))
    prior = Prior(np.zeros(sum(sizes)), np.ones(sum(sizes)))
    by_trial = np.split(fit_linear([problem], prior, steps=100), np.cumsum(sizes)[:-1])
    return [trial.comparison._replace(weights=weights) for trial, weights in zip(trials, by_trial, strict=True)]


def _in_words(difference: float, is_date: bool) -> str:
    """Such as "30 years before" or "2.5 above"."""
    if not difference:
        return "the same as"
    size = abs(difference)
    if not is_date:
        amount = f"{size:,.0f}" if size >= 100 else f"{size:.3g}"
        return f"{amount} {'above' if difference > 0 else 'below'}"
    if size < 1:
        amount = "less than a year"
    elif round(size) == 1:
        amount = "1 year"
    else:
        amount = f"{round(size):,} years"
    return f"{amount} {'after' if difference > 0 else 'before'}"
