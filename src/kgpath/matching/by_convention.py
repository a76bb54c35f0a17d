"""What everyone knows of names and of OWL, and no graph's twins could teach. The weights are round numbers."""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.matching.comparison import Comparison
from kgpath.matching.words import Likeness, Words, marks, spoken_names, words_of
from kgpath.numerics.arrays import Ints, among, no_rows

_FORMALITIES = frozenset(
    (
        *("the", "mr", "mrs", "ms", "dr", "prof", "professor", "sir"),
        *("inc", "incorporated", "corp", "corporation", "co", "company", "ltd", "limited", "llc", "plc", "gmbh", "ag"),
    )
)
_DIRECTIONS = frozenset(("to", "from", "into", "per", "over"))

_SAME = {("same", "as"), ("exact", "match")}
_DIFFERENT = {("different", "from")}
"""As OWL, SKOS and schema.org say it."""

_STATED = 100
"""More than all other comparisons together."""


def conventions_of_names(names: Sequence[Words], pairs: Ints, levels: Ints) -> list[Comparison]:
    """For pairs `[N, 2]` whose shorter name comes first."""
    found = np.zeros((len(pairs), 3), bool)
    for row in np.flatnonzero(levels < Likeness.SYNONYM).tolist():
        short, long = (names[at] for at in pairs[row])
        further = set(long) - set(short)
        is_formal = bool(further) and set(short) < set(long) and further <= _FORMALITIES
        is_variant = bool(marks(short)) and len(short) < len(long) and long[: len(short)] == short and not is_formal
        is_turned = (
            levels[row] == Likeness.REORDERED and bool(_DIRECTIONS & set(short)) and not _is_rotated(short, long)
        )
        found[row] = is_formal, is_variant, is_turned
    return [
        Comparison(found[:, 0], 2.5, lambda row: "the further words are only a title, an article or a legal form"),
        Comparison(found[:, 1], -6, lambda row: "words after a numbered name often mark another model or version"),
        Comparison(found[:, 2], -6, lambda row: "the order of the words gives a direction"),
    ]


def same_but_for_case(spoken: Sequence[str], pairs: Ints, levels: Ints) -> Comparison:
    """Two things may share a name, but one name in two cases, or with two spacings, is mostly a slip of the hand."""
    found = np.zeros(len(pairs), bool)
    for row in np.flatnonzero(levels == Likeness.SAME).tolist():
        first, second = (spoken[at] for at in pairs[row])
        found[row] = first != second and first.casefold().split() == second.casefold().split()
    return Comparison(found, 4, lambda row: "only capitals or spaces set them apart")


def _is_rotated(first: Words, second: Words) -> bool:
    """As "Return to Oz" and "Oz, Return to" are."""
    return any(first[at:] + first[:at] == second for at in range(len(first)))


class Statements:
    """The facts in which a graph itself says that two entities are one, or are not.

    Attributes:
        same: Those pairs, `[N, 2]`.
        rest: The graph without such facts, which would otherwise count as links between two things.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        names = list(map(words_of, spoken_names(graph.relations)))
        same = [relation for relation, name in enumerate(names) if name in _SAME]
        different = [relation for relation, name in enumerate(names) if name in _DIFFERENT]
        self.same = _pairs_of(graph, same)
        self._different = _pairs_of(graph, different)
        self.rest = graph.keeping(~graph.edges_of_relations(same + different)) if same or different else graph

    def comparisons(self, pairs: Ints) -> tuple[Comparison, Comparison]:
        """For and against pairs `[N, 2]`."""
        ordered = np.sort(pairs, axis=1)
        return (
            Comparison(among(ordered, self.same), _STATED, lambda row: "a fact says that they are the same"),
            Comparison(among(ordered, self._different), -_STATED, lambda row: "a fact says that they are different"),
        )


def _pairs_of(graph: KnowledgeGraph, relations: list[int]) -> Ints:
    """The two different ends of their facts, the lower id first, `[N, 2]`."""
    pairs = np.sort(np.concatenate([no_rows(2), *(graph.pairs(2 * relation) for relation in relations)]), axis=1)
    return pairs[pairs[:, 0] != pairs[:, 1]]
