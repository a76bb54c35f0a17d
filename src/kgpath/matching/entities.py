"""The entities that are probably one."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.matching.blocking import Rule
from kgpath.matching.by_attributes import AttributeComparer
from kgpath.matching.by_belief import belief_comparisons
from kgpath.matching.by_convention import Statements, conventions_of_names, same_but_for_case
from kgpath.matching.by_facts import FactComparer
from kgpath.matching.by_keys import key_comparisons, share_a_key
from kgpath.matching.by_meaning import Meanings, TextModel
from kgpath.matching.candidates import candidates
from kgpath.matching.decisions import Decided
from kgpath.matching.matches import Matches
from kgpath.matching.records import owned_facts, with_twins
from kgpath.matching.rows import binary
from kgpath.matching.values import Values
from kgpath.matching.words import is_worded, spoken_names, words_of
from kgpath.support.messages import progress

_STEPS = 5
"""Of the progress bar."""

_AMONG_NAMELESS = 0.01
"""The most duplicates that are expected for each entity that has only a code for a name. A round number."""


def entity_matches(
    graph: KnowledgeGraph,
    decided: Decided,
    text_model: TextModel | None,
    seed: int,
    on_early: Callable[[Matches], None] = lambda _: None,
) -> Matches:
    """The pairs of entities that are worth a look, weighed.

    Args:
        on_early: Gets them before the reasoner is asked, which takes most of the time, and before they are `taught`.
    """
    with progress("comparing", _STEPS) as bar:
        return _matches(graph, decided, text_model, np.random.default_rng(seed), bar, on_early)


def _matches(
    graph: KnowledgeGraph,
    decided: Decided,
    text_model: TextModel | None,
    rng: np.random.Generator,
    bar: tqdm,
    on_early: Callable[[Matches], None],
) -> Matches:
    statements = Statements(graph)
    graph = statements.rest
    spoken = spoken_names(graph.entities)
    names = list(map(words_of, spoken))
    lots = rng.random(graph.num_entities)  # by neighbour, so that two hubs keep their facts about the same ones
    facts = owned_facts(graph.head, graph.num_entities, lots[graph.tail])
    records = with_twins(names, facts, graph.tail, rng)
    neighbours = binary(records.counts(graph.tail, graph.num_entities))
    values = Values(graph.entities, records, rng)
    attributes = AttributeComparer(graph.entities, records, values, rng)
    meanings = Meanings.of(names, graph.degree, text_model)
    bar.update()

    # First, all that twins can teach.
    given = np.concatenate([decided.pairs, statements.same])
    rules = [Rule.sharing(neighbours), Rule.sharing(values.table)]
    pairs, levels, is_twin, by_names = candidates(records, rules, meanings, given)
    bar.update()
    by_facts = FactComparer(graph, records, neighbours, pairs).comparisons()
    comparisons = [*by_names, *by_facts, *attributes.comparisons(pairs)]
    bar.update()
    wanted = np.concatenate([given, pairs[share_a_key(values, pairs)]])
    matches = Matches.weighed(pairs, levels, np.zeros(len(pairs), bool), is_twin, comparisons, wanted, rng)
    bar.update()

    # Then the rest, for the pairs that are left.
    same_key, other_key = key_comparisons(values, matches.pairs, matches.levels, attributes.dates_differ(matches.pairs))
    said_same, said_different = statements.comparisons(matches.pairs)
    matches = matches.adding([same_key, other_key, said_same, said_different])
    matches = matches.adding(conventions_of_names(names, matches.pairs, matches.levels))
    matches = matches.adding([same_but_for_case(spoken, matches.pairs, matches.levels)])
    if meanings:
        matches = matches.adding(meanings.comparisons(matches.pairs, matches.levels))
    is_proven = (same_key.values == 1) | (said_same.values == 1)
    allowance = 1 + _AMONG_NAMELESS * sum(not is_worded(name) for name in names)
    matches = matches.limited(is_proven, allowance)
    bar.update()
    on_early(matches)
    matches = matches.adding(belief_comparisons(graph, matches.pairs, matches.log_odds, rng))
    return matches.limited(is_proven, allowance).taught(decided)
