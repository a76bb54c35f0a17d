"""What the user is told of how a graph was read."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.source import Source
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

    def first_facts(self, graph: Source | Dataset) -> list[Triple]:
        """Those of `first` whose names the graph still has, or else its own first ones, by their display names."""
        entities = graph.entities
        relations = graph.relations
        facts = []
        for head, relation, tail in self.first:
            with suppress(ValueError):
                facts.append((_shown(entities, head), _shown(relations, relation), _shown(entities, tail)))
        if facts:
            return facts
        rows = graph.facts[:FIRST_FACTS].tolist()
        return [(entities[head], relations[relation], entities[tail]) for head, relation, tail in rows]


def sentence(fact: Triple) -> str:
    return "{} -{}-> {}".format(*(name[:100] for name in fact))


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _shown(names: Names, key: str) -> str:
    """A search, since an index of millions of names would take longer."""
    index = names.keys.index(key)
    return key if names.labels is None else names.labels[index] or key
