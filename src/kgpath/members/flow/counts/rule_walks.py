"""The walks behind an entity's clues. They explain an answer that a rule reaches and the mass does not."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import Query
from kgpath.members.flow.counts.profile import Rules
from kgpath.members.flow.counts.rules import ANALOGY, OWN_ROW, TWO_STEPS
from kgpath.numerics.arrays import Ints, highest, ranges


class RuleWalk(NamedTuple):
    """A walk from the query's entity, and the confidence of the rule that it follows."""

    entities: tuple[int, ...]
    edge_types: RelationPath
    confidence: float


def surest_walks(graph: KnowledgeGraph, rules: Rules, query: Query, answer: int, limit: int) -> list[RuleWalk]:
    """Up to `limit` that lead to the answer and pass no entity twice, surest first."""
    head, asked = int(query.entity), int(query.edge_type)
    row_of = np.zeros(graph.num_edge_types, np.int64)
    row_of[rules.edge_types] = np.arange(OWN_ROW, len(rules.one_step))
    first_steps = _edges_from(graph, query, np.array([head]))
    direct = first_steps[first_steps[:, 2] == answer, 1].tolist()
    walks = [RuleWalk((head, answer), (step,), float(rules.one_step[row_of[step]])) for step in direct]

    last_steps = _edges_from(graph, query, np.array([answer]))
    analogous = last_steps[last_steps[:, 1] == asked ^ 1, 2]
    ends = np.append(analogous[graph.passable[analogous] & (analogous != answer)], answer)
    end, back, middle = _edges_from(graph, query, ends[ends != head]).T
    first_steps = first_steps[np.argsort(first_steps[:, 2])]
    firsts, seconds = ranges(*(first_steps[:, 2].searchsorted(middle, side) for side in ("left", "right")))
    first, middle, second, end = first_steps[firsts, 1], middle[seconds], back[seconds] ^ 1, end[seconds]
    confidences = rules.two_steps[np.where(end == answer, TWO_STEPS, ANALOGY), row_of[first], row_of[second]]
    confidences *= graph.passable[middle] & (middle != head) & (middle != end) & (middle != answer)
    for path in highest(confidences, limit):
        length = 2 if end[path] == answer else 3
        entities = head, int(middle[path]), int(end[path]), answer
        edge_types = int(first[path]), int(second[path]), asked
        walks.append(RuleWalk(entities[: length + 1], edge_types[:length], float(confidences[path])))
    return sorted((walk for walk in walks if walk.confidence > 0), key=lambda walk: -walk.confidence)[:limit]


def _edges_from(graph: KnowledgeGraph, query: Query, entities: Ints) -> Ints:
    """Those that a walk may follow, as (entity, edge type, tail), `[N, 3]`."""
    spans = graph.walkable.spans
    owned, _ = spans.owned(entities)
    edges = spans.triples(ranges(*spans.bounds(owned))[0])
    is_hidden = (edges == (query.entity, query.edge_type, query.hidden)).all(1)
    is_hidden |= (edges == (query.hidden, query.edge_type ^ 1, query.entity)).all(1)
    return edges[~is_hidden]
