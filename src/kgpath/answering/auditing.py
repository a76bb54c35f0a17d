"""The stored facts that the rest of the graph speaks against.

Each is judged with its own edge hidden. An unlikely fact need not be wrong: any one film is an unlikely part for an
actor. So a fact's *doubt* compares its tail with one that a mistake would have put there,

    doubt = log (the chance that a mistake picks the tail) - log (its share among the head's new answers),

where half of all mistakes pick one of the relation's other answers, and half pick any entity.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.pools import Pool
from kgpath.answering.rows import prediction_rows
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.predictors.calibrated import Rated
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Floats, Ints, highest
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

_CONTRADICTED = np.log(10)
_INSTEAD = 3
_BLOCK = 256

_LogShare = Callable[[Ranker, Ints], Floats]

_JUDGED_IN_FULL, _FOR_EACH_LISTED = 10_000, 10
"""Of more facts than this, the flow network alone picks those that the whole stack looks at."""


def doubtful_facts(run: StoredRun, relations: Sequence[int], top: int, pool: Pool) -> list[dict[str, Any]]:
    """The `top` facts in most doubt, as rows of `Run.audit`, least likely first."""
    rankers = (_unaided(Ranker.of(run, relation)) for relation in relations)
    facts = np.concatenate(
        [np.insert(one.graph.pairs(one.edge_type), 1, one.edge_type >> 1, axis=1) for one in rankers]
    )
    limit = max(_JUDGED_IN_FULL, _FOR_EACH_LISTED * top)
    if len(facts) > limit and "flow" in run.reasoner(relations[0])[0].members:
        facts = facts[np.sort(highest(_doubts(facts, _by_flow, "screening", pool), limit))]
    doubts = doubts_by_stack(facts, pool)
    listed, rows = highest(doubts, top), []
    jobs = [
        partial(_row, fact, doubt) for fact, doubt in zip(facts[listed].tolist(), doubts[listed].tolist(), strict=True)
    ]
    with progress("explaining", len(listed)) as bar:
        for row in pool.results(jobs):
            rows.append(row)
            bar.update()
    return sorted(rows, key=lambda row: row["score"])


def audited(run: StoredRun, fact: list[int]) -> dict[str, Any]:
    """The row that one stored fact would have."""
    _unaided(Ranker.of(run, fact[1]))
    return _row(fact, float(_doubts_of_block(np.array([fact]), _by_stack, run)[0]), run)


def doubts_by_stack(facts: Ints, pool: Pool) -> Floats:
    """For facts that are sorted by relation, `[N, 3]`."""
    return _doubts(facts, _by_stack, "judging", pool)


def _unaided(ranker: Ranker) -> Ranker:
    """Refuse a run in which a member would vouch for the facts that it was trained on."""
    if ranker.model.probability is None:
        raise InputError("A run from an earlier release cannot audit, since it remembers its facts. Train again.")
    if all(member.remembers_facts for member in ranker.model.stack.members.values()):
        raise InputError(
            "An embedding or a text model alone vouches for the facts that it was trained on. "
            "Train with `flow` or `linear` too."
        )
    return ranker


def _by_flow(ranker: Ranker, pairs: Ints) -> Floats:
    stack, graph = ranker.model.stack, ranker.graph
    if not stack.settings.shortlists(graph):
        return stack.members["flow"].score_triples(graph, np.insert(pairs, 1, ranker.edge_type, axis=1))
    proposals = (
        stack.members["flow"].propose(graph, one) for one in Queries.of(pairs[:, 0], ranker.edge_type, pairs[:, 1])
    )
    return np.array([one.parts_of(tail).sum() for one, tail in zip(proposals, pairs[:, 1:], strict=True)])


def _by_stack(ranker: Ranker, pairs: Ints) -> Floats:
    """Its log share; and less if the head already has all the answers that such entities have."""
    shares = np.zeros(len(pairs))
    for position, (_, rated, tail) in ranker.judge(pairs):
        shares[position] = rated.scored.log_odds(np.array([tail]))[0] + _surplus(rated)
    return shares


def _surplus(rated: Rated) -> float:
    return min(rated.log_ratio, 0) * bool(len(rated.scored.known))


def _doubts(facts: Ints, log_share: _LogShare, label: str, pool: Pool) -> Floats:
    by_relation = np.split(facts, np.flatnonzero(np.diff(facts[:, 1])) + 1)
    blocks = (own[at : at + _BLOCK] for own in by_relation for at in range(0, len(own), _BLOCK))
    doubts = [np.empty(0)]
    with progress(label, len(facts)) as bar:
        for own in pool.results([partial(_doubts_of_block, block, log_share) for block in blocks]):
            doubts.append(own)
            bar.update(len(own))
    return np.concatenate(doubts)


def _doubts_of_block(facts: Ints, log_share: _LogShare, run: StoredRun) -> Floats:
    ranker = Ranker.of(run, int(facts[0, 1]))
    return _log_mistake(ranker.graph, ranker.edge_type, facts[:, 2]) - log_share(ranker, facts[:, ::2])


def _log_mistake(graph: KnowledgeGraph, edge_type: int, tails: Ints) -> Floats:
    answers = np.diff(graph.census.first)[edge_type ^ 1]
    return np.log((graph.times_an_answer(tails, edge_type) > 1) / answers / 2 + 1 / len(graph.connected) / 2)


def _row(fact: list[int], doubt: float, run: StoredRun) -> dict[str, Any]:
    head, relation, tail = fact
    ranker = Ranker.of(run, relation)
    ((_, (log_odds, rated, _)),) = ranker.judge(np.array([[head, tail]]))
    graph, entities = ranker.graph, run.data.entities
    if doubt >= _CONTRADICTED and (graph.degree[[head, tail]] > 1).all():
        verdict = "contradicted"
    else:
        verdict = (
            "supported" if doubt < 0 and ranker.reached(rated.scored.parts_of(np.array([tail])))[0] else "unsupported"
        )
    names = {"head": entities[head], "relation": run.data.relations[relation], "tail": entities[tail]}
    rivals = [] if verdict == "supported" else _instead(ranker, rated, tail, log_odds)
    return names | {
        "probability": float(scipy.special.expit(log_odds)),
        "verdict": verdict,
        "instead": prediction_rows(run, relation, ranker.explain(rivals)),
        "score": float(log_odds),
        "doubt": doubt,
        "head_id": entities.keys[head],
        "tail_id": entities.keys[tail],
    }


def _instead(ranker: Ranker, rated: Rated, tail: int, log_odds: float) -> list[Answer]:
    """The likelier new answers; and the head's other stored ones, if it should have no more."""
    scored = rated.scored
    new = ranker.offered(scored, scored.entities != tail, _INSTEAD)
    rivals = [Answer(own, rated, entity) for own, entity in zip(rated.log_odds(new), new, strict=True)]
    if _surplus(rated) < -1:
        stored = scored.known[:_INSTEAD]
        rivals += [one for _, one in ranker.judge(np.column_stack([np.full(len(stored), scored.query.entity), stored]))]
    return sorted((one for one in rivals if one.log_odds > log_odds), key=lambda one: -one.log_odds)[:_INSTEAD]
