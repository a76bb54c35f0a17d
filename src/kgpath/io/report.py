"""What the user is told of how a graph was read."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints
from kgpath.support.messages import notice

FIRST_FACTS = 5
"""How many a preview shows."""

Triple = tuple[str, str, str]


@dataclass
class Report:
    """How a graph was read.

    Attributes:
        tables: For each table of facts, its columns by role. A column is given as `columns` takes it.
        nodes: The same for each table of nodes.
        given: The roles whose columns the user named, and some table has.
        ignored: The columns that have no role.
        dropped: How many rows, statements or facts were left out, by reason.
        layout: The tool whose layout was recognised, if any.
        first: The first facts of the files, by their ids.
    """

    tables: list[dict[str, str]] = field(default_factory=list)
    nodes: list[dict[str, str]] = field(default_factory=list)
    given: set[str] = field(default_factory=set)
    ignored: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    layout: str = ""
    first: list[Triple] = field(default_factory=list)

    def drop(self, reason: str, count: int, text: str) -> None:
        """Count what is left out, and if there is any, say `text`."""
        if count:
            self.dropped[reason] += int(count)
            notice(text)

    def first_ids(self, graph: Source | Dataset) -> Ints:
        """Those of `first` whose names the graph still has, or else its own first facts, `[N, 3]`."""
        rows = []
        for fact in self.first:
            # A search, since an index of millions of names would take longer.
            with suppress(ValueError):
                names = graph.entities, graph.relations, graph.entities
                rows.append([kind.keys.index(key) for kind, key in zip(names, fact, strict=True)])
        return np.array(rows) if rows else graph.facts[:FIRST_FACTS]

    def first_facts(self, graph: Source | Dataset) -> list[Triple]:
        """The same by their display names."""
        entities = graph.entities
        rows = self.first_ids(graph).tolist()
        return [
            (_shown(entities, head), _shown(graph.relations, relation), _shown(entities, tail))
            for head, relation, tail in rows
        ]


def sentence(fact: Triple) -> str:
    return "{} -{}-> {}".format(*(name[:100] for name in fact))


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _shown(names: Names, index: int) -> str:
    """Without the pass over all names that tells apart those that share a label."""
    return (names.labels[index] if names.labels else "") or names.keys[index]
