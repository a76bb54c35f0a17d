"""Which queries and relations are worth a search. Rating one here costs a small part of asking it.

A query's *promise* is a guess at the probability of its likeliest new answer:

    promise = sqrt(the answers that it seems to lack, at most 1) * (the surest rule that gives it one + a little)

The form was chosen by how soon it finds the list that asking everything gives, on the training facts of five graphs.
"""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask, highest
from kgpath.probability.calibrated import CalibratedStack
from kgpath.probability.distribution import implied_answers
from kgpath.probability.logistic import expit, logit
from kgpath.probability.missing_share import FALLBACK_SHARE
from kgpath.probability.rules import best_confidences
from kgpath.storage.stored_run import StoredRun

HOPELESS = 1e-4
"""Lacking answers below which nothing is asked. A round number, not tuned."""

_ALWAYS_RATED = 1000
"""That many heads of a relation are kept however little they lack, so that a small graph can be searched in full."""

_MOST_RATED = 200_000
"""The heads of a relation from which its rules are followed. It bounds the time on millions of entities."""

_WITHOUT_A_RULE = 0.02
"""What stands for all other evidence."""

_MOST_LOG_RATIO = 20
"""It only keeps the exponential finite."""

_ROUNDING = 1e-3
"""Added to a ceiling, so that it still holds in single precision."""

_RELATIONS_NEAR = 500
"""The most that a question about one entity or pair considers. Each takes some milliseconds."""

QUERY = np.dtype([("promise", "f4"), ("lacking", "f4"), ("ceiling", "f4"), ("relation", "i4"), ("head", "i4")])
"""No answer of a query has log-odds above its `ceiling`."""


def promising_queries(run: StoredRun, relation: int, named: Mask, allowed: Mask | None = None) -> np.ndarray:
    """Rows of `QUERY` for the relation's heads that are `named` and may lack a tail, the most promising first.

    Only the `allowed` tails count towards a promise, or a search for few would end before it met them.
    """
    model, graph = run.calibrated(relation)
    heads, log_ratios = model.cardinality_models[0].likely_heads(graph)
    lacking = _lacking(model, log_ratios)
    implied = _heads_with_implied_tails(graph, relation, model.implying, allowed)
    is_kept = named[heads] & ~np.isin(heads, implied)
    count = min(max(int((lacking >= HOPELESS).sum()), _ALWAYS_RATED), _MOST_RATED)
    kept = np.flatnonzero(is_kept)[highest(lacking[is_kept], count)]
    heads = heads[kept]
    lacking = lacking[kept]
    confidences = best_confidences(graph, 2 * relation, heads, allowed)
    promise = np.sqrt(np.minimum(lacking, 1)) * (confidences + _WITHOUT_A_RULE)
    if model.correction:
        promise = expit(model.correction(logit(promise / (1 + _WITHOUT_A_RULE))))

    implied = implied[named[implied]]
    sure = np.ones(len(implied))
    queries = np.empty(len(implied) + len(heads), QUERY)
    queries["promise"] = np.append(sure, promise)
    queries["lacking"] = np.append(sure, lacking)
    usual_ceiling, implied_ceiling = model.ceilings(graph) + _ROUNDING
    queries["ceiling"] = np.repeat([implied_ceiling, usual_ceiling], [len(implied), len(heads)])
    queries["relation"] = relation
    queries["head"] = np.append(implied, heads)
    return best_first(queries)


def best_first(queries: np.ndarray) -> np.ndarray:
    """Rows of `QUERY` by their promise. Tied ones keep their order."""
    return queries[np.argsort(-queries["promise"], kind="stable")]


def lacking_answers(run: StoredRun, edge_type: int, entity: int) -> float:
    """About how many answers the entity lacks at most. It may have only a text."""
    model, graph = run.calibrated(edge_type >> 1)
    if not graph.answerable[entity]:
        return 0.0
    cardinality = model.cardinality_models[edge_type & 1]
    implied = implied_answers(graph, entity, cardinality.implying, graph.answers_of(entity, edge_type))
    log_ratio = cardinality.log_ratio(graph, Queries.of(entity, edge_type))
    return _lacking(model, log_ratio)[0] + len(implied)


def relations_near(run: StoredRun, entities: Sequence[int]) -> list[int]:
    """The run's answerable relations; or of very many, those that the entities and their neighbours have most.

    The largest make up the number.
    """
    relations = np.array(run.answerable)
    if len(relations) <= _RELATIONS_NEAR:
        return run.answerable
    _, graph = run.reasoner(run.answerable[0])
    edges = np.concatenate([graph.edges_of(entity) for entity in entities])
    joining, _ = graph.between(np.array([[entities[0], entities[-1]]]))
    spans, _ = graph.spans.owned(np.unique(edges[:, 2]))
    by_closeness = [joining, edges[:, 1], graph.spans.edge_type[spans].astype(np.int64)]
    counts = [np.bincount(edge_types >> 1, minlength=len(graph.relations)) for edge_types in by_closeness]
    keys = np.array([*counts, graph.type_counts.edges[::2]])[:, relations]
    return np.sort(relations[np.lexsort(-keys[::-1])[:_RELATIONS_NEAR]]).tolist()


def _heads_with_implied_tails(
    graph: KnowledgeGraph, relation: int, implying: tuple[int, ...], allowed: Mask | None
) -> Ints:
    """The entities that have an edge of an `implying` type without the relation's beside it, ascending."""
    pairs = np.concatenate([np.empty((0, 2), np.int64), *map(graph.pairs, implying)])
    if allowed is not None:
        pairs = pairs[allowed[pairs[:, 1]]]
    is_stored = graph.has(np.insert(pairs, 1, 2 * relation, axis=1))
    return np.unique(pairs[~is_stored, 0])


def _lacking(model: CalibratedStack, log_ratio: Floats) -> Floats:
    """A graph that seems complete is searched like any other, for its least unlikely facts."""
    share = max(model.missing.share, FALLBACK_SHARE)
    gain = model.correction.most_gain if model.correction else 1.0
    return np.exp(log_ratio.clip(max=_MOST_LOG_RATIO)) * (gain * share / (1 - share))
