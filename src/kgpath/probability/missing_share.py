"""The share of a relation's true facts that a graph lacks.

If a pattern would always hold, its exceptions are the missing facts (Elkan and Noto 2008). No graph says which
patterns would, so a pattern is taken to be such a one if it nearly always holds, or if it holds nearly as often as
those of several other relations, which agree. A relation's share then comes from the first of these that applies:

1. The share on which the other relations agree, if that is not 0: facts go missing at random all over the graph.
2. Its own pattern's.
3. That of the relations whose patterns tell, if they hold a third of the facts.
4. A tenth.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats
from kgpath.probability.patterns import COMPANION, Pattern, Tally, tally

FALLBACK = 0.1

_NEARLY_ALWAYS = 0.85
"""How often a pattern must hold, beside the graph's surest. It leaves room for the fallback and for chance."""

_MOST_MISSING = 0.6
"""Patterns that agree on more exceptions than this are taken to be weak ones."""

_NONE_MISSING = 0.01
"""Relations that lack less are complete. That they agree on it shows nothing about one that is not."""

_ENOUGH_FACTS = 1 / 3
"""The share of the facts whose relations must tell, for the others to follow them."""


class Missing(NamedTuple):
    """What a graph lacks of one relation.

    Attributes:
        share: Of all its true facts.
        source: Where that figure comes from.
        implying: The types of its companions that would always have it beside them.
        implied_share: The share of its true facts that are missing though such a companion is stored.
        sure: Its other patterns that have no more exceptions than the `share` accounts for.
    """

    share: float
    source: Literal["patterns", "setting", "fallback"]
    implying: tuple[int, ...] = ()
    implied_share: float = 0.0
    sure: tuple[Pattern, ...] = ()

    @property
    def unimplied_share(self) -> float:
        """The share that is missing with all its companions. Even by chance alone, that is the square."""
        return max(self.share - self.implied_share, self.share**2)

    def with_held_out(self, held_out: float) -> "Missing":
        """In a graph that lacks that share of the stored facts too."""
        return self._replace(share=1 - (1 - self.share) * (1 - held_out))


def estimate(
    graph: KnowledgeGraph,
    relation: int,
    patterns: Sequence[Pattern],
    held_out: Floats | float = 0.0,
    setting: float | None = None,
) -> Missing:
    """What the relation lacks besides the facts that are `held_out`, whose share is given for each relation.

    The `patterns` are its own and those of the graph's largest relations. A `setting` overrules them.
    """
    held_out = np.broadcast_to(held_out, len(graph.relations))
    surest = _surest(graph, patterns, held_out)
    floor = _floor(list(surest.values()))
    limit = 1 - _NEARLY_ALWAYS * (1 - floor)
    telling = {other: counted for other, counted in surest.items() if counted.share <= limit}
    sizes = {other: int(graph.census.edges[2 * other]) for other in {pattern.edge_type >> 1 for pattern in patterns}}
    share = _choose(telling.get(relation), telling, sizes, floor)

    own = [pattern for pattern in patterns if pattern.edge_type == 2 * relation]
    tallies = {pattern.steps[0]: tally(graph, pattern) for pattern in own if pattern.form == COMPANION}
    implying = {step: counted for step, counted in tallies.items() if counted.tells and counted.share <= limit}
    # The facts that lack their companion, for each stored one. So many at least are missing.
    coverage = min(sum(graph.census.edges[step] for step in implying) / max(graph.census.edges[2 * relation], 1), 1)
    bare_share = _pooled(list(implying.values())).share * coverage
    if setting is not None:
        missing = Missing(setting, "setting")
    elif share is None and bare_share <= FALLBACK:
        missing = Missing(FALLBACK, "fallback")
    else:
        missing = Missing(max(share or 0.0, bare_share), "patterns")
    sure = tuple(
        pattern for pattern in own if pattern.form != COMPANION and _is_sure(graph, pattern, missing, held_out)
    )
    return missing._replace(implying=tuple(implying), implied_share=bare_share * (1 - missing.share), sure=sure)


def _is_sure(graph: KnowledgeGraph, pattern: Pattern, missing: Missing, held_out: Floats) -> bool:
    counted = _unexplained(graph, pattern, held_out)
    spread = np.sqrt(missing.share * (1 - missing.share) / max(counted.cases, 1))
    return counted.tells and counted.share <= missing.share + 3 * spread


def _unexplained(graph: KnowledgeGraph, pattern: Pattern, held_out: Floats) -> Tally:
    """The pattern's tally, less the exceptions that held-out facts account for. Companions are held out together."""
    counted = tally(graph, pattern)
    share = 0.0 if pattern.form == COMPANION else held_out[pattern.edge_type >> 1]
    return Tally(counted.cases * (1 - share), max(counted.exceptions - counted.cases * share, 0))


def _surest(graph: KnowledgeGraph, patterns: Sequence[Pattern], held_out: Floats) -> dict[int, Tally]:
    """The tally of each relation's surest pattern."""
    tallies = defaultdict(list)
    for pattern in patterns:
        counted = _unexplained(graph, pattern, held_out)
        # A companion that is always there has gone missing with its fact, and shows nothing.
        if counted.tells and (pattern.form != COMPANION or counted.share > FALLBACK):
            tallies[pattern.edge_type >> 1].append(counted)
    return {relation: min(found, key=lambda counted: counted.highest_share) for relation, found in tallies.items()}


def _floor(tallies: list[Tally]) -> float:
    """The lowest share of exceptions, if several relations agree on it; and else 0."""
    if not tallies:
        return 0.0
    agreeing = _agreeing(tallies, min(tallies, key=lambda counted: counted.highest_share))
    share = _pooled(agreeing).share
    return share if len(agreeing) > 1 and share <= _MOST_MISSING else 0.0


def _choose(own: Tally | None, telling: dict[int, Tally], sizes: dict[int, int], floor: float) -> float | None:
    """A relation's share by the module's first three rules, or None."""
    ordered = sorted(telling, key=lambda relation: telling[relation].share)
    covered = np.cumsum([sizes[relation] for relation in ordered])
    enough = np.flatnonzero(covered >= _ENOUGH_FACTS * sum(sizes.values()))
    if len(telling) < 2 or not len(enough):
        return own.share if own else floor if floor > FALLBACK else None
    agreeing = _agreeing(list(telling.values()), telling[ordered[enough[0]]])
    common = _pooled(agreeing).share
    if own is None or own in agreeing:
        return common
    return common if len(agreeing) > 2 and _NONE_MISSING < common < own.share else own.share


def _agreeing(tallies: list[Tally], reference: Tally) -> list[Tally]:
    """Those whose share is within three standard deviations of the reference's."""

    def agrees(counted: Tally) -> bool:
        share = _pooled([counted, reference]).share
        variance = share * (1 - share) * (1 / counted.cases + 1 / reference.cases)
        return abs(counted.share - reference.share) <= 3 * np.sqrt(variance)

    return list(filter(agrees, tallies))


def _pooled(tallies: Sequence[Tally]) -> Tally:
    return Tally(sum(counted.cases for counted in tallies), sum(counted.exceptions for counted in tallies))
