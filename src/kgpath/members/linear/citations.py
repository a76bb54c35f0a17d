"""The terms of a linear model's score, as the walks and rules that they come from."""

from collections.abc import Iterator, Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.interface import Citation
from kgpath.members.linear.evidence import PLACES, TOP, EvidenceSearch, Terms
from kgpath.members.linear.model import LinearModel
from kgpath.members.linear.named_rules import Firings
from kgpath.members.linear.rules import confidence
from kgpath.numerics.arrays import Floats, Ints


def cite(
    model: LinearModel, search: EvidenceSearch, query: Query, answers: Sequence[int], limit: int | None
) -> list[list[Citation]]:
    """Each answer's rules and paths. With a `limit`, only that many of each that speak for it."""
    evidence = search(query)
    terms = evidence.terms_of(np.array(answers, np.int64))
    earned = model.earned(terms)
    is_named = (terms.slot >= TOP) & (terms.slot < PLACES)
    by_answer: dict[int, list[Citation]] = {answer: [] for answer in answers}

    named = np.flatnonzero(is_named)
    for term in named[_heaviest(terms.entity[named], earned[named], limit)].tolist():
        kind = int(terms.slot[term]) // TOP - 1
        rule = _named_rule(search.graph, query, evidence.named[kind], terms.source[term], shares_answer=kind == 1)
        citation = rule._replace(weight=float(earned[term]), confidence=float(terms.values[term, 1]))
        by_answer[int(terms.entity[term])].append(citation)

    for citation in _paths(search, query, terms.take(np.flatnonzero(~is_named)), earned[~is_named], limit):
        by_answer[citation.entities[-1]].append(citation)
    return [by_answer[answer] for answer in answers]


def _paths(search: EvidenceSearch, query: Query, terms: Terms, earned: Floats, limit: int | None) -> Iterator[Citation]:
    """A walk for each path and answer of `terms`. A path earns by its slot, and by its place among the answer's."""
    rules = search.rules
    _, pair_of = np.unique(terms.entity * np.int64(len(rules.paths)) + terms.source, return_inverse=True)
    path_terms = np.flatnonzero(terms.slot >= PLACES)
    weights = np.bincount(pair_of, earned)[pair_of[path_terms]]
    kept = _heaviest(terms.entity[path_terms], weights, limit)
    answers = terms.entity[path_terms[kept]].tolist()
    paths = terms.source[path_terms[kept]].tolist()
    confidences = confidence(rules.correct, rules.predicted, search.settings.unseen)
    walks = search.paths.walks(query, paths, answers)
    for walk, path, weight in zip(walks, paths, weights[kept].tolist(), strict=True):
        yield Citation(
            walk,
            rules.paths[path],
            weight,
            "paths",
            support=int(rules.correct[path]),
            predicted=int(rules.predicted[path]),
            confidence=float(confidences[path]),
        )


def _heaviest(answers: np.ndarray, weights: np.ndarray, limit: int | None) -> Ints:
    """Positions by answer, each one's heaviest first. Tied ones keep their order."""
    order = np.lexsort((-weights, answers))
    place = np.arange(len(order)) - answers[order].searchsorted(answers[order])
    return order if limit is None else order[(weights[order] > 0) & (place < limit)]


def _named_rule(graph: KnowledgeGraph, query: Query, firings: Firings, position: int, shares_answer: bool) -> Citation:
    """The variable X stands for the candidate in a shared-answer rule, and otherwise for the query's entity."""

    def atom(edge_type: int, start: str, end: str) -> str:
        relation = graph.relations[edge_type >> 1]
        return f"{relation}({end}, {start})" if edge_type & 1 else f"{relation}({start}, {end})"

    answer, step, anchor, correct, predicted = (int(column[position]) for column in firings)
    if shares_answer:
        variable = answer
        conclusion = atom(query.edge_type, graph.entities[query.entity], "X")
    else:
        variable = query.entity
        conclusion = atom(query.edge_type, "X", graph.entities[answer])
    text = f"{conclusion} <= {atom(step, 'X', graph.entities[anchor])}"
    return Citation([variable, anchor], (step,), 0.0, "rules", text, correct, predicted)
