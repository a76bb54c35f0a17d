"""Ranked, explained answers from a pair of rankers."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from kgpath.data.dataset import Dataset
from kgpath.reasoning.explanation import Explanation, explain
from kgpath.reasoning.pairs import group_pairs
from kgpath.reasoning.ranker import Ranker, Scored
from kgpath.support.arrays import Floats, Ints, Mask, among, highest
from kgpath.support.messages import notice, progress

CITED = 3
"""The paths, and the rules, that a prediction shows."""

_MAX_HEADS = 5000
_PLAUSIBLE = 0.2


def answer(ranker: Ranker, entity: int, top: int, allowed: Mask, include_known: bool) -> list[Explanation]:
    """The best answers to one query among the `allowed` entities."""
    scored = next(ranker.score([ranker.query(entity)]))
    best = explain(ranker, scored, _best_new(ranker, scored, allowed, top).tolist(), CITED)
    if include_known:
        for known in scored.known[allowed[scored.known]].tolist():
            best.append(explain_pair(ranker, entity, known, CITED))
    return sorted(best, key=lambda explanation: -explanation.score)[:top]


def missing_facts(ranker: Ranker, backwards: Ranker, top: int, allowed: Mask) -> list[Explanation]:
    """The likeliest new facts of the relation that some path or rule supports, whatever their head."""
    heads = _plausible_heads(backwards)

    def candidates() -> Iterator[tuple[float, int, int]]:
        with progress("searching", len(heads)) as bar:
            for scored in ranker.score([ranker.query(head) for head in heads.tolist()]):
                supported = np.zeros_like(allowed)
                supported[scored.evidence.candidates] = True
                for tail in _best_new(ranker, scored, allowed & supported, top).tolist():
                    yield -scored.scores[tail], scored.query.entity, tail
                bar.update()

    found = [explain_pair(ranker, head, tail, CITED) for _, head, tail in heapq.nsmallest(top, candidates())]
    return sorted(found, key=lambda explanation: -explanation.score)


def explain_pair(ranker: Ranker, entity: int, other: int, limit: int | None = None) -> Explanation:
    """Explain one answer. If the graph has it, its own edge is hidden."""
    known = other in ranker.graph.answers_of(entity, ranker.model.edge_type)
    scored = next(ranker.score([ranker.query(entity, other if known else -1)]))
    return explain(ranker, scored, [other], limit)[0]


def score_pairs(ranker: Ranker, pairs: Ints) -> tuple[Floats, Floats, Mask]:
    """Each pair's score and probability, and whether the graph has it."""
    scores, known = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    queries, members = group_pairs(ranker.graph, ranker.model.edge_type, pairs)
    for scored, own in zip(ranker.score(queries), members, strict=True):
        scores[own], known[own] = scored.scores[pairs[own, 1]], scored.query.hidden >= 0
    return scores, expit(scores), known


def prediction_rows(data: Dataset, relation: int, explanations: list[Explanation]) -> list[dict[str, Any]]:
    """Rows of `Run.predict`. `held_out` marks a fact of the data that was not evidence, such as a test fact."""
    entities = data.entities
    pairs = np.array([(entities.ids[one.head], entities.ids[one.tail]) for one in explanations], np.int64).reshape(
        -1, 2
    )
    in_data = among(pairs, data.known(relation)).tolist()
    return [
        one.to_dict()
        | {"head_id": entities.keys[head], "tail_id": entities.keys[tail], "held_out": true and not one.known}
        for one, (head, tail), true in zip(explanations, pairs.tolist(), in_data, strict=True)
    ]


def _best_new(ranker: Ranker, scored: Scored, allowed: Mask, top: int) -> Ints:
    scores = np.where(allowed, scored.scores, -np.inf)
    scores[scored.known] = -np.inf
    if not ranker.gather.popularity.reflexive:
        scores[scored.query.entity] = -np.inf
    best = highest(scores, top)
    return best[np.isfinite(scores[best])]


def _plausible_heads(backwards: Ranker) -> Ints:
    """The relation's heads, and the entities whose other edges are like theirs."""
    popularity = backwards.gather.popularity
    is_head = popularity.count > 0
    typical = np.median(popularity.fit[is_head]) if is_head.any() else 0
    heads = np.flatnonzero((is_head | (popularity.fit >= _PLAUSIBLE * typical)) & (backwards.graph.degree > 0))
    if len(heads) > _MAX_HEADS:
        notice(f"Searching {_MAX_HEADS:,} of {len(heads):,} possible heads. Ask about others with --head or --queries.")
        # Those that lack an answer are likelier to be missing one.
        heads = heads[np.lexsort((-popularity.fit[heads], is_head[heads]))[:_MAX_HEADS]]
    return heads
