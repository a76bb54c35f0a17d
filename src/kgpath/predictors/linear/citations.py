"""The terms of a linear model's score, as the walks and rules that they come from."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.predictors.interface import Citation
from kgpath.predictors.linear.evidence import PLACES, TOP, EvidenceSearch
from kgpath.predictors.linear.model import LinearModel
from kgpath.predictors.linear.named_rules import Firings
from kgpath.predictors.linear.rules import confidence
from kgpath.support.arrays import Ints


def cite(
    model: LinearModel, search: EvidenceSearch, query: Query, answers: Sequence[int], limit: int | None
) -> list[list[Citation]]:
    """Each answer's paths and rules. With a `limit`, only that many of each that speak for it."""
    terms, named = search(query)
    earned, unseen = model.earned(terms), search.settings.unseen
    citations: list[list[Citation]] = [[] for _ in answers]
    citing = defaultdict(list)
    for position, answer in enumerate(answers):
        own = np.flatnonzero(terms.entity == answer)
        is_named = (terms.slot[own] >= TOP) & (terms.slot[own] < PLACES)
        for term in own[is_named][_heaviest(earned[own[is_named]], limit)]:
            kind = terms.slot[term] // TOP - 1
            rule = _named_rule(search.graph, query, named[kind], terms.source[term], by_answer=bool(kind))
            citations[position].append(_counted(rule._replace(weight=float(earned[term])), unseen))

        own = own[~is_named]
        paths = terms.source[own[terms.slot[own] >= PLACES]]
        weights = np.bincount(terms.source[own], earned[own])[paths]
        for kept in _heaviest(weights, limit):
            citing[int(paths[kept])].append((position, float(weights[kept])))

    # One search a path finds its walks to all the answers that cite it.
    for path in sorted(citing, key=model.rules.paths.__getitem__):
        walks = search.paths.walks(query, path, [answers[position] for position, _ in citing[path]])
        counts = int(model.rules.correct[path]), int(model.rules.predicted[path])
        for (position, weight), walk in zip(citing[path], walks, strict=True):
            citations[position].append(
                _counted(Citation(walk, model.rules.paths[path], weight, "paths", "", *counts), unseen)
            )
    return citations


def _heaviest(weights: np.ndarray, limit: int | None) -> Ints:
    order = np.argsort(-weights, kind="stable")
    return order if limit is None else order[weights[order] > 0][:limit]


def _counted(citation: Citation, unseen: int) -> Citation:
    share = confidence(np.array(citation.support), np.array(citation.predicted), unseen)
    return citation._replace(confidence=float(share))


def _named_rule(graph: KnowledgeGraph, query: Query, firings: Firings, position: int, *, by_answer: bool) -> Citation:
    """The variable X stands for the candidate in a shared-answer rule, and otherwise for the query's entity."""

    def atom(edge_type: int, *ends: str) -> str:
        return f"{graph.relations[edge_type >> 1]}({', '.join(ends[::-1] if edge_type & 1 else ends)})"

    answer, step, anchor, correct, predicted = (int(column[position]) for column in firings)
    ends = (graph.entities[query.entity], "X") if by_answer else ("X", graph.entities[answer])
    text = f"{atom(query.edge_type, *ends)} <= {atom(step, 'X', graph.entities[anchor])}"
    return Citation([answer if by_answer else query.entity, anchor], (step,), 0.0, "rules", text, correct, predicted)
