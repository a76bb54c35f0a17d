"""The relations that are probably one, or each other's inverse."""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.matching.blocking import Rule
from kgpath.matching.by_meaning import Meanings, TextModel
from kgpath.matching.by_usage import UsageComparer
from kgpath.matching.candidates import candidates
from kgpath.matching.comparison import Comparison
from kgpath.matching.decisions import Decided
from kgpath.matching.matches import Matches
from kgpath.matching.records import owned_facts, with_twins
from kgpath.matching.words import spoken_names, words_of


def relation_matches(graph: KnowledgeGraph, decided: Decided, text_model: TextModel | None, seed: int) -> Matches:
    """The pairs of relations that are worth a look, weighed. Each is there twice: as it is, and as an inverse."""
    rng = np.random.default_rng(seed)
    names = list(map(words_of, spoken_names(graph.relations)))
    is_forward = graph.edge_type % 2 == 0
    ends = graph.edge_index.T[is_forward]
    lots = rng.random(graph.num_entities)  # by the pair of entities, so that two relations keep the same ones
    facts = owned_facts(graph.edge_type[is_forward] >> 1, len(names), lots[ends].sum(1) % 1)
    records = with_twins(names, facts, ends[:, 0], rng)
    usage = UsageComparer(graph, records, ends)
    meanings = Meanings.of(names, graph.type_counts.edges[::2], text_model)

    found = candidates(records, map(Rule.sharing, usage.keys()), meanings, decided.pairs)
    # Twins look the same once one is turned round and back, so they stand for inverses as they are.
    rows = np.tile(np.arange(len(found.pairs)), 2)
    is_inverse = np.arange(len(rows)) >= len(found.pairs)
    pairs = found.pairs[rows]
    is_twin = found.is_twin[rows]
    by_names = [_repeated(comparison, len(found.pairs)) for comparison in found.comparisons]
    comparisons = [*by_names, *usage.comparisons(pairs, is_inverse & ~is_twin)]
    matches = Matches.weighed(pairs, found.levels[rows], is_inverse, is_twin, comparisons, decided.pairs, rng)

    matches = matches.adding(usage.repetitions(matches.pairs, matches.is_inverse))
    if meanings:
        matches = matches.adding(meanings.comparisons(matches.pairs, matches.levels))
    return matches.limited(usage.are_well_known(matches.pairs)).taught(decided)


def _repeated(comparison: Comparison, count: int) -> Comparison:
    """For `count` pairs, and then for the same pairs again."""
    values = np.tile(comparison.values.astype(np.float32), 2)
    return Comparison(values, comparison.weight, lambda row: comparison.reason(row % count))
