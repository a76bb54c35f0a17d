"""The terms of a linear model's score, as the walks and rules that they come from."""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.interface import Citation
from kgpath.members.linear.evidence import PLACES, TOP, EvidenceSearch
from kgpath.members.linear.model import LinearModel
from kgpath.members.linear.named_rules import Firings
from kgpath.members.linear.rules import confidence
from kgpath.numerics.arrays import Ints


def cite(
    model: LinearModel, search: EvidenceSearch, query: Query, answers: Sequence[int], limit: int | None
) -> list[list[Citation]]:
    """Each answer's paths and rules. With a `limit`, only that many of each that speak for it."""
    evidence, rules, unseen = search(query), model.rules, search.settings.unseen
    terms = evidence.terms_of(np.array(answers, np.int64))
    earned, is_named = model.earned(terms), (terms.slot >= TOP) & (terms.slot < PLACES)
    citations: dict[int, list[Citation]] = {answer: [] for answer in answers}

    named = np.flatnonzero(is_named)
    for term in named[_heaviest(terms.entity[named], earned[named], limit)].tolist():
        kind = int(terms.slot[term]) // TOP - 1
        rule = _named_rule(search.graph, query, evidence.named[kind], terms.source[term], bool(kind))
        share = float(terms.values[term, 1])
        citations[int(terms.entity[term])].append(rule._replace(weight=float(earned[term]), confidence=share))

    # A path earns by its own slot, and by its place among the answer's most confident.
    keys, own = np.unique(
        terms.entity[~is_named] * np.int64(len(rules.paths)) + terms.source[~is_named], return_inverse=True
    )
    weights, first = np.bincount(own, earned[~is_named]), own[terms.slot[~is_named] >= PLACES]
    ends, paths = np.divmod(keys[first], max(len(rules.paths), 1))
    kept = _heaviest(ends, weights[first], limit)
    ends, paths, weights = ends[kept].tolist(), paths[kept], weights[first[kept]]
    shares = confidence(rules.correct[paths], rules.predicted[paths], unseen)
    columns = (one.tolist() for one in (paths, weights, rules.correct[paths], rules.predicted[paths], shares))
    for walk, path, weight, *counted in zip(search.paths.walks(query, paths.tolist(), ends), *columns, strict=True):
        citations[walk[-1]].append(Citation(walk, rules.paths[path], weight, "paths", "", *counted))
    return [citations[answer] for answer in answers]


def _heaviest(answers: np.ndarray, weights: np.ndarray, limit: int | None) -> Ints:
    """Positions by answer, each one's heaviest first. Tied ones keep their order."""
    order = np.lexsort((-weights, answers))
    place = np.arange(len(order)) - answers[order].searchsorted(answers[order])
    return order if limit is None else order[(weights[order] > 0) & (place < limit)]


def _named_rule(graph: KnowledgeGraph, query: Query, firings: Firings, position: int, by_answer: bool) -> Citation:
    """The variable X stands for the candidate in a shared-answer rule, and otherwise for the query's entity."""

    def atom(edge_type: int, *ends: str) -> str:
        return f"{graph.relations[edge_type >> 1]}({', '.join(ends[::-1] if edge_type & 1 else ends)})"

    answer, step, anchor, correct, predicted = (int(column[position]) for column in firings)
    ends = (graph.entities[query.entity], "X") if by_answer else ("X", graph.entities[answer])
    text = f"{atom(query.edge_type, *ends)} <= {atom(step, 'X', graph.entities[anchor])}"
    return Citation([answer if by_answer else query.entity, anchor], (step,), 0.0, "rules", text, correct, predicted)
