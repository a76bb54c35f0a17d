"""Whether the reasoner would believe each entity's facts of the other.

The shipped flow network is asked who has a fact, with the fact itself hidden. To it, a duplicate is as good an answer
as the fact's owner. That takes a search for each fact, so only the likeliest pairs are asked about.
"""

import numpy as np

from kgpath.graph.candidates import CandidatePool
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.matching.comparison import Comparison
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.numerics.arrays import Floats, Ints, at_most, highest, no_rows
from kgpath.support.messages import progress

_PAIRS = 1000
_FACTS_OF_EACH = 3
_MOST_RELATIONS = 250
"""These bound the searches, and the tables that are computed for each relation, to some seconds."""

_FEWEST_FACTS = 20
"""Of a thinner relation, the network knows too little."""

_WORTH_ASKING = -4
"""The log-odds below which belief could not make a pair likely."""

_MOST_DOUBT = 5
_MOST_BELIEF = 1
"""What one fact may count, in log-odds against its owner."""

_TWINS_DOUBT = 0.5
_WEIGHT = 0.25
"""The mean doubt of a true twin's fact, and the weight of each fact. From entities that were split in FB15k-237."""


def belief_comparisons(
    graph: KnowledgeGraph, pairs: Ints, log_odds: Floats, rng: np.random.Generator
) -> list[Comparison]:
    """For and against pairs of entities `[N, 2]`, of which those with the highest `log_odds` are asked about."""
    sizes = graph.type_counts.edges[::2]
    is_known = np.zeros(len(sizes), bool)
    is_known[highest(sizes.astype(float), _MOST_RELATIONS)] = True
    is_known &= sizes >= _FEWEST_FACTS
    questions = [no_rows(5)]
    for row in highest(log_odds, _PAIRS).tolist():
        if log_odds[row] > _WORTH_ASKING:
            for owner, other in (pairs[row], pairs[row, ::-1]):
                facts = _facts_to_ask(graph, owner, other, is_known, rng)
                questions.append(np.column_stack([facts, np.tile([other, row], (len(facts), 1))]))
    asked = np.concatenate(questions)
    rows = asked[:, 4]
    beliefs = _beliefs(graph, asked[:, :3], asked[:, 3]).clip(-_MOST_DOUBT, _MOST_BELIEF) + _TWINS_DOUBT
    by_pair = np.bincount(rows, beliefs, len(pairs))

    def telling_fact(row: int, sign: int) -> str:
        own = np.flatnonzero(rows == row)
        _, edge_type, tail, other, _ = asked[own[np.argmax(sign * beliefs[own])]].tolist()
        return "{} -{}-> {}".format(*graph.fact_names(other, edge_type, tail))

    return [
        Comparison(by_pair.clip(0), _WEIGHT, lambda row: f"the reasoner would believe {telling_fact(row, 1)}"),
        Comparison((-by_pair).clip(0), -_WEIGHT, lambda row: f"the reasoner doubts {telling_fact(row, -1)}"),
    ]


def _facts_to_ask(
    graph: KnowledgeGraph, owner: int, other: int, is_known: np.ndarray, rng: np.random.Generator
) -> Ints:
    """Some edges of the owner that the other lacks, `[N, 3]`. An owner of one fact would have nothing left."""
    edges = graph.edges_of(owner)
    if len(edges) < 2 or not graph.degree[other]:
        return no_rows(3)
    is_shared = graph.has(np.insert(edges[:, 1:], 0, other, axis=1))
    is_askable = is_known[edges[:, 1] >> 1] & ~is_shared & (edges[:, 2] != other) & (graph.degree[edges[:, 2]] > 1)
    return at_most(edges[is_askable], _FACTS_OF_EACH, rng)


def _beliefs(graph: KnowledgeGraph, edges: Ints, others: Ints) -> Floats:
    """The log of how much likelier each other entity is than the edge's own head, as the one who has it, `[N]`."""
    beliefs = np.zeros(len(edges))
    if not len(edges):
        return beliefs
    order = np.argsort(edges[:, 1], kind="stable")  # so that each relation's tables are computed once
    owners, edge_types, tails = edges[order].T
    proposals = AttentionFlow.shipped().propose_each(
        CandidatePool.sampled(graph), Queries.of(tails, edge_types ^ 1, owners)
    )
    with progress("reasoning", len(edges)) as bar:
        for row, proposal in zip(order.tolist(), proposals, strict=True):
            of_owner, of_other = proposal.parts_of(np.array([edges[row, 0], others[row]])).sum(0)
            beliefs[row] = of_other - of_owner
            bar.update()
    return beliefs
