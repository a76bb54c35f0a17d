"""The share of a relation's true facts that a graph lacks.

If a pattern would always hold, its exception rate estimates the missing share (Elkan and Noto 2008). No graph says
which patterns would. So a pattern is *trusted* if it nearly always holds, or if it holds nearly as often as those of
several other relations, which agree. A relation's share then comes from the first of these that applies:

1. The share on which the other relations agree, if that is not 0: facts go missing at random all over the graph.
2. The exception rate of its own trusted pattern.
3. That of the relations with a trusted pattern, if they hold a third of the facts.
4. A tenth.

Facts that a user adds are no fair sample of those that were missing. A few of them can mend one relation's pattern, so
that the relations no longer agree. But they can lower the share only by their own number, and cannot raise it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kgpath.graph.companions import companions
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats
from kgpath.probability.patterns import COMPANION, Z_SCORE, Pattern, Tally, tally

FALLBACK_SHARE = 0.1
"""What is assumed to be missing where no pattern tells. It is a convention, and no estimate."""

_NEARLY_ALWAYS = 0.85
"""How often a pattern must hold, beside the graph's surest. It leaves room for the fallback and for chance."""

_MOST_MISSING = 0.6
"""Patterns that agree on more exceptions than this are taken to be weak ones. A round number."""

_NONE_MISSING = 0.01
"""Relations that lack less are complete, and say nothing about a relation that is not. A round number."""

_ENOUGH_FACTS = 1 / 3
"""The share of the facts whose relations need a trusted pattern, for the others to follow them. A round number."""


class MissingShare(NamedTuple):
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

    def with_held_out(self, held_out: float) -> "MissingShare":
        """In a graph that lacks that share of the stored facts too."""
        return self._replace(share=1 - (1 - self.share) * (1 - held_out))


def estimate_missing(
    graph: KnowledgeGraph,
    relation: int,
    patterns: Sequence[Pattern],
    held_out: Floats | float = 0.0,
    setting: float | None = None,
    earlier: KnowledgeGraph | None = None,
) -> MissingShare:
    """What the relation lacks besides the facts that are `held_out`, whose share is given for each relation.

    The `patterns` are its own and those of the graph's largest relations. A `setting` overrules them.
    `earlier` is the same graph without the facts that it has lately gained, if there are any.
    """
    held_out = np.broadcast_to(held_out, len(graph.relations))
    missing = _counted(graph, relation, patterns, held_out, setting)
    if earlier is None:
        return missing
    before = _counted(earlier, relation, patterns, held_out, setting)
    if before.source != "patterns":
        return missing
    growth = graph.type_counts.edges[2 * relation] / max(earlier.type_counts.edges[2 * relation], 1)
    least = 1 - (1 - before.share) * growth
    share = float(min(max(missing.share, least), before.share))
    if share == missing.share and missing.source == "patterns":
        return missing
    return before._replace(share=share, implied_share=before.implied_share * share / before.share)


def _counted(
    graph: KnowledgeGraph, relation: int, patterns: Sequence[Pattern], held_out: Floats, setting: float | None
) -> MissingShare:
    """What one graph shows by itself."""
    edges = graph.type_counts.edges
    shares = tuple(held_out[[pattern.edge_type >> 1 for pattern in patterns]].tolist())
    trusted, sizes, background = _survey(graph, tuple(patterns), shares)
    highest_trusted = 1 - _NEARLY_ALWAYS * (1 - background)
    share = _share_by_patterns(relation, trusted, sizes, background)

    forwards = [pattern for pattern in patterns if pattern.edge_type == 2 * relation]
    by_step = {pattern.steps[0]: tally(graph, pattern) for pattern in forwards if pattern.form == COMPANION}
    implying = {
        step: counted for step, counted in by_step.items() if counted.is_informative and counted.rate <= highest_trusted
    }
    # The companions that lack their fact, for each stored one. So many at least are missing.
    coverage = min(sum(edges[step] for step in implying) / max(edges[2 * relation], 1), 1)
    bare_share = _summed(implying.values()).rate * coverage

    if setting is not None:
        missing = MissingShare(setting, "setting")
    elif share is None and bare_share <= FALLBACK_SHARE:
        missing = MissingShare(FALLBACK_SHARE, "fallback")
    else:
        missing = MissingShare(max(share or 0.0, bare_share), "patterns")
    sure = tuple(
        pattern
        for pattern in forwards
        if pattern.form != COMPANION and _is_sure(_without_held_out(graph, pattern, held_out[relation]), missing.share)
    )
    return missing._replace(implying=tuple(implying), implied_share=bare_share * (1 - missing.share), sure=sure)


def usual_companions(graph: KnowledgeGraph, relation: int, missing_share: float) -> tuple[int, ...]:
    """The types of the companions that nearly always have the relation's fact beside them, however few they are."""
    least = _NEARLY_ALWAYS * (1 - max(missing_share, FALLBACK_SHARE))
    return tuple(companion.edge_type for companion in companions(graph, 2 * relation) if companion.implies >= least)


@counted_once
def _survey(
    graph: KnowledgeGraph, patterns: tuple[Pattern, ...], held_out: tuple[float, ...]
) -> tuple[dict[int, Tally], dict[int, int], float]:
    """What is the same whichever relation is asked about, given the share that is `held_out` for each pattern.

    Returns:
        The tallies of the relations that have a trusted pattern, the facts of all that have any pattern, and the
        exception rate on which they agree.
    """
    surest = _surest_tallies(graph, patterns, held_out)
    background = _background_rate(list(surest.values()))
    highest_trusted = 1 - _NEARLY_ALWAYS * (1 - background)
    trusted = {other: counted for other, counted in surest.items() if counted.rate <= highest_trusted}
    sizes = {pattern.relation: int(graph.type_counts.edges[2 * pattern.relation]) for pattern in patterns}
    return trusted, sizes, background


def _is_sure(counted: Tally, missing_share: float) -> bool:
    """Whether the missing facts alone explain the exceptions, by a one-sided z-test."""
    standard_error = np.sqrt(missing_share * (1 - missing_share) / max(counted.cases, 1))
    return counted.is_informative and counted.rate <= missing_share + Z_SCORE * standard_error


def _without_held_out(graph: KnowledgeGraph, pattern: Pattern, held_out: float) -> Tally:
    """The pattern's tally, less the exceptions that held-out facts account for. Companions are held out together."""
    counted = tally(graph, pattern)
    share = 0.0 if pattern.form == COMPANION else held_out
    return Tally(counted.cases * (1 - share), max(counted.exceptions - counted.cases * share, 0))


def _surest_tallies(graph: KnowledgeGraph, patterns: Sequence[Pattern], held_out: Sequence[float]) -> dict[int, Tally]:
    """The tally of each relation's surest pattern."""
    tallies = defaultdict(list)
    for pattern, share in zip(patterns, held_out, strict=True):
        counted = _without_held_out(graph, pattern, share)
        # A companion that is always there has gone missing with its fact, and shows nothing.
        if counted.is_informative and (pattern.form != COMPANION or counted.rate > FALLBACK_SHARE):
            tallies[pattern.relation].append(counted)
    return {relation: min(found, key=Tally.upper_bound) for relation, found in tallies.items()}


def _background_rate(tallies: list[Tally]) -> float:
    """The lowest exception rate, if several relations agree on it; and else 0."""
    if not tallies:
        return 0.0
    agreeing = _agreeing(tallies, min(tallies, key=Tally.upper_bound))
    rate = _summed(agreeing).rate
    return rate if len(agreeing) > 1 and rate <= _MOST_MISSING else 0.0


def _share_by_patterns(
    relation: int, trusted: dict[int, Tally], sizes: dict[int, int], background: float
) -> float | None:
    """The relation's share by the module's first three rules, or None. `sizes` are the relations' numbers of facts."""
    counted = trusted.get(relation)
    surest_first = sorted(trusted, key=lambda other: trusted[other].rate)
    covered = np.cumsum([sizes[other] for other in surest_first])
    enough = np.flatnonzero(covered >= _ENOUGH_FACTS * sum(sizes.values()))
    if len(trusted) < 2 or not len(enough):
        if counted is not None:
            return counted.rate
        return background if background > FALLBACK_SHARE else None

    agreeing = _agreeing(trusted.values(), trusted[surest_first[enough[0]]])
    common = _summed(agreeing).rate
    if counted is None or counted in agreeing:
        return common
    return common if len(agreeing) > 2 and _NONE_MISSING < common < counted.rate else counted.rate


def _agreeing(tallies: Iterable[Tally], reference: Tally) -> list[Tally]:
    """Those whose rate a two-proportion z-test cannot tell from the reference's."""

    def agrees(counted: Tally) -> bool:
        rate = _summed([counted, reference]).rate
        variance = rate * (1 - rate) * (1 / counted.cases + 1 / reference.cases)
        return abs(counted.rate - reference.rate) <= Z_SCORE * np.sqrt(variance)

    return list(filter(agrees, tallies))


def _summed(tallies: Collection[Tally]) -> Tally:
    return Tally(sum(counted.cases for counted in tallies), sum(counted.exceptions for counted in tallies))
