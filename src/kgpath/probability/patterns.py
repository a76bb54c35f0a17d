"""A relation's surest patterns, and their exceptions in a graph.

A pattern predicts facts of the relation. It is one of:

    a path              x -a-> z -b-> y   predicts (x, y)
    a required answer   an entity with an edge of type a has an answer, where the relation gives at most one
    a companion         x -a-> y          predicts (x, y)

Patterns are chosen on training facts, and counted in whichever graph is asked.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.graph.companions import companions, sampled_pairs
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath, pack_paths, unpack_paths
from kgpath.graph.path_mining import mine_paths
from kgpath.numerics.arrays import Ints, distinct, evenly, highest
from kgpath.parallel.threads import side_by_side

PATH, REQUIRED, COMPANION = range(3)  # as runs store them

Z_SCORE = 3
"""The standard deviations of every test on tallies. Many patterns are compared, so two would be too few."""

_FEWEST_CASES = 30
"""A pattern with fewer predictions tells nothing. It is the usual rule of thumb for a normal approximation."""

_MOST_EXCEPTIONS = 0.75
"""A pattern with a higher rate is not kept. It would take a graph that lacks most of its facts. A round number."""

_KEPT = 2
"""The patterns of each form that are kept, since the facts that are held out blur which is the surest."""

_TRIED = 24
"""The commonest paths, and the commonest edge types of the relation's entities, that are tried. A round number."""

_CASES_TO_CHOOSE = 1000
"""The most predictions that are counted to choose a pattern. They give a standard error of at most 0.016."""

_CASES_TO_ESTIMATE = 20_000
"""The same to estimate from a pattern: at most 0.004."""

# A sure path joins many of a relation's pairs, and is short. So a small search finds it. These are round numbers.
_MINED_PAIRS = 48
_MINING_BUDGET = 500  # walks on a level
_LONGEST_PATH = 3  # steps

ONE_ANSWER = 1.1
"""A relation gives at most one answer if the entities that have any average no more than this. A round number."""

_LARGEST_RELATIONS = 16
"""Their patterns stand for the graph's. Each is counted again when a run is opened, which keeps the number small."""


class Pattern(NamedTuple):
    """It predicts edges of `edge_type` from the edge types in `steps`."""

    edge_type: int
    form: int
    steps: RelationPath

    @property
    def relation(self) -> int:
        return self.edge_type >> 1


class Tally(NamedTuple):
    """A pattern's n predictions, and the k of them that the graph lacks."""

    cases: float
    exceptions: float

    @property
    def rate(self) -> float:
        """The exception rate's posterior mean under Jeffreys' prior, (k + 1/2) / (n + 1)."""
        return (self.exceptions + 0.5) / (self.cases + 1)

    @property
    def is_informative(self) -> bool:
        return self.cases >= _FEWEST_CASES and self.rate <= _MOST_EXCEPTIONS

    def upper_bound(self) -> float:
        """The upper end of Wilson's interval for the exception rate."""
        variance = self.exceptions * (1 - self.exceptions / max(self.cases, 1))
        spread = Z_SCORE * np.sqrt(variance + Z_SCORE**2 / 4)
        return (self.exceptions + Z_SCORE**2 / 2 + spread) / (self.cases + Z_SCORE**2)


def graph_patterns(graph: KnowledgeGraph) -> tuple[Pattern, ...]:
    """The surest patterns of the largest relations."""
    sizes = graph.type_counts.edges[::2]
    largest = [relation for relation in highest(sizes.astype(float), _LARGEST_RELATIONS).tolist() if sizes[relation]]
    found = side_by_side(*(partial(surest_patterns, graph, relation) for relation in largest))
    return tuple(pattern for patterns in found for pattern in patterns)


def surest_patterns(graph: KnowledgeGraph, relation: int) -> list[Pattern]:
    """The relation's companions, and the few paths and required answers that have the fewest exceptions."""
    edge_type = 2 * relation
    found = [Pattern(edge_type, COMPANION, (companion.edge_type,)) for companion in companions(graph, edge_type)]
    for candidates in (_paths(graph, edge_type), _required(graph, edge_type), _required(graph, edge_type + 1)):
        tallies = {pattern: _count(graph, pattern, _CASES_TO_CHOOSE) for pattern in candidates}
        informative = [pattern for pattern, counted in tallies.items() if counted.is_informative]
        found += sorted(informative, key=lambda pattern: tallies[pattern].upper_bound())[:_KEPT]
    return found


@counted_once
def tally(graph: KnowledgeGraph, pattern: Pattern) -> Tally:
    """The pattern's predictions and exceptions in the graph, or in a large sample of them."""
    return _count(graph, pattern, _CASES_TO_ESTIMATE)


def is_required(graph: KnowledgeGraph, pattern: Pattern, entity: int) -> bool:
    """Whether the pattern says that the entity has an answer."""
    return pattern.form == REQUIRED and len(graph.answers_of(entity, pattern.steps[0])) > 0


def path_ends(graph: KnowledgeGraph, pattern: Pattern, entity: int) -> Ints:
    """The answers that a path predicts for the entity."""
    return _joined(graph, np.array([entity]), pattern.steps, _CASES_TO_ESTIMATE)[:, 1]


def pack_patterns(patterns: Sequence[Pattern]) -> Ints:
    """One row each, for storage."""
    return pack_paths([(pattern.edge_type, pattern.form, *pattern.steps) for pattern in patterns])


def unpack_patterns(rows: Ints) -> tuple[Pattern, ...]:
    return tuple(Pattern(row[0], row[1], row[2:]) for row in unpack_paths(rows))


def _paths(graph: KnowledgeGraph, edge_type: int) -> Iterator[Pattern]:
    """A single step may be a copy that some program keeps whole, and says nothing of the relation's other facts."""
    pairs = sampled_pairs(graph, edge_type, _MINED_PAIRS)
    mined = mine_paths(graph, edge_type, pairs, max_length=_LONGEST_PATH, budget=_MINING_BUDGET, limit=_TRIED, seed=0)
    return (Pattern(edge_type, PATH, path) for path in mined if len(path) > 1)


def _required(graph: KnowledgeGraph, edge_type: int) -> Iterator[Pattern]:
    """An entity with several answers would rarely lack them all, whatever the graph lacks."""
    heads = graph.heads_of(edge_type, _CASES_TO_CHOOSE)
    if not len(heads) or graph.times_an_answer(heads, edge_type ^ 1).mean() > ONE_ANSWER:
        return
    spans, _ = graph.spans.owned(heads)
    types, counts = np.unique(graph.spans.edge_type[spans], return_counts=True)
    restating = {edge_type, *(companion.edge_type for companion in companions(graph, edge_type))}
    for other in types[np.argsort(-counts, kind="stable")[:_TRIED]].tolist():
        if other not in restating:
            yield Pattern(edge_type, REQUIRED, (other,))


def _count(graph: KnowledgeGraph, pattern: Pattern, most: int) -> Tally:
    starts = graph.heads_of(pattern.steps[0], most)
    if pattern.form == REQUIRED:
        holds = graph.times_an_answer(starts, pattern.edge_type ^ 1) > 0
    else:
        pairs = _joined(graph, starts, pattern.steps, most)
        holds = graph.has(np.insert(pairs, 1, pattern.edge_type, axis=1))
    return Tally(len(holds), int(np.count_nonzero(~holds)))


def _joined(graph: KnowledgeGraph, starts: Ints, path: RelationPath, most: int) -> Ints:
    """The pairs that the path joins without passing an entity twice, `[N, 2]`, from a sample of about `most` walks."""
    walks = starts[:, None]
    for step in path:
        sizes = graph.times_an_answer(walks[:, -1], step ^ 1)
        walks = evenly(walks, max(1, int(len(walks) * most / max(sizes.sum(), 1))))
        ends, owner = graph.answers(walks[:, -1], step)
        walks = evenly(np.column_stack([walks[owner], ends]), 2 * most)
        walks = walks[(walks[:, :-1] != walks[:, -1:]).all(1)]
    return distinct(walks[:, [0, -1]])
