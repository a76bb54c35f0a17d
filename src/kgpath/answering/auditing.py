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
from scipy.special import expit

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.rows import prediction_rows
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.predictors.calibrated import Rated
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Floats, Ints, highest
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.threads import side_by_side

_CONTRADICTED = np.log(10)
_INSTEAD = 3
_BLOCK, _BLOCKS_IN_A_ROUND = 256, 8

_JUDGED_IN_FULL, _FOR_EACH_LISTED = 10_000, 10
"""Of more facts than this, the flow network alone picks those that the whole stack looks at."""


def doubtful_facts(run: StoredRun, relations: Sequence[int], top: int) -> list[dict[str, Any]]:
    """The `top` facts in most doubt, as rows of `Run.audit`, least likely first."""
    rankers = {relation: _unaided(Ranker.of(run, relation)) for relation in relations}
    facts = np.concatenate(
        [np.insert(one.graph.pairs(2 * relation), 1, relation, axis=1) for relation, one in rankers.items()]
    )
    if (
        len(facts) > (limit := max(_JUDGED_IN_FULL, _FOR_EACH_LISTED * top))
        and "flow" in rankers[relations[0]].model.stack.members
    ):
        facts = facts[np.sort(highest(_doubts(rankers, facts, _by_flow, "screening"), limit))]
    doubts = doubts_by_stack(rankers, facts)
    listed, rows = highest(doubts, top), []
    with progress("explaining", len(listed)) as bar:
        for (head, relation, tail), doubt in zip(facts[listed].tolist(), doubts[listed].tolist(), strict=True):
            rows.append(_row(run, rankers[relation], head, tail, doubt))
            bar.update()
    return sorted(rows, key=lambda row: row["score"])


def doubts_by_stack(rankers: dict[int, Ranker], facts: Ints) -> Floats:
    """For facts that are sorted by relation, `[N, 3]`."""
    return _doubts(rankers, facts, _by_stack, "judging")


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
    return ranker.model.stack.members["flow"].score_triples(ranker.graph, np.insert(pairs, 1, ranker.edge_type, axis=1))


def _by_stack(ranker: Ranker, pairs: Ints) -> Floats:
    """Its log share; and less if the head already has all the answers that such entities have."""
    shares = np.zeros(len(pairs))
    for position, (_, rated, tail) in ranker.judge(pairs):
        shares[position] = rated.scored.log_odds[tail] + _surplus(rated)
    return shares


def _surplus(rated: Rated) -> float:
    return min(rated.log_ratio, 0) * bool(len(rated.scored.known))


def _doubts(rankers: dict[int, Ranker], facts: Ints, log_share: Callable[[Ranker, Ints], Floats], label: str) -> Floats:
    def of_block(block: Ints) -> Floats:
        ranker = rankers[block[0, 1]]
        return _log_mistake(ranker.graph, ranker.edge_type, block[:, 2]) - log_share(ranker, block[:, ::2])

    by_relation = np.split(facts, np.flatnonzero(np.diff(facts[:, 1])) + 1)
    blocks = [own[at : at + _BLOCK] for own in by_relation for at in range(0, len(own), _BLOCK)]
    doubts = [np.empty(0)]
    with progress(label, len(facts)) as bar:
        for start in range(0, len(blocks), _BLOCKS_IN_A_ROUND):
            doubts += side_by_side(*(partial(of_block, one) for one in blocks[start : start + _BLOCKS_IN_A_ROUND]))
            bar.update(sum(map(len, blocks[start : start + _BLOCKS_IN_A_ROUND])))
    return np.concatenate(doubts)


def _log_mistake(graph: KnowledgeGraph, edge_type: int, tails: Ints) -> Floats:
    times = np.bincount(graph.pairs(edge_type)[:, 1], minlength=graph.num_entities)
    return np.log((times[tails] > 1) / np.count_nonzero(times) / 2 + 1 / len(graph.connected) / 2)


def _row(run: StoredRun, ranker: Ranker, head: int, tail: int, doubt: float) -> dict[str, Any]:
    ((_, (log_odds, rated, _)),) = ranker.judge(np.array([[head, tail]]))
    graph, entities, relation = ranker.graph, run.data.entities, ranker.edge_type >> 1
    if doubt >= _CONTRADICTED and (graph.degree[[head, tail]] > 1).all():
        verdict = "contradicted"
    else:
        verdict = "supported" if doubt < 0 and ranker.reached(rated.scored)[tail] else "unsupported"
    names = {"head": entities[head], "relation": run.data.relations[relation], "tail": entities[tail]}
    rivals = [] if verdict == "supported" else _instead(ranker, rated, tail, log_odds)
    return names | {
        "probability": float(expit(log_odds)),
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
    new = ranker.offered(scored, np.arange(ranker.graph.num_entities) != tail, _INSTEAD)
    rivals = [Answer(own, rated, entity) for own, entity in zip(rated.log_odds(new), new, strict=True)]
    if _surplus(rated) < -1:
        stored = scored.known[:_INSTEAD]
        rivals += [one for _, one in ranker.judge(np.column_stack([np.full(len(stored), scored.query.entity), stored]))]
    return sorted((one for one in rivals if one.log_odds > log_odds), key=lambda one: -one.log_odds)[:_INSTEAD]
