"""What a reader hands over: facts as they were found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from kgpath.graph.facts import DATED
from kgpath.graph.names import Names
from kgpath.io.left_out import by_name, false_facts, joined
from kgpath.numerics.arrays import Ints, no_rows
from kgpath.support.stored import nest, unnest

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"

Entry = tuple[str, str, str]
"""An id, its display name, and its types joined by "|". The last two may be ""."""


class Property(NamedTuple):
    """One attribute of some entities, as a file has it.

    Attributes:
        kind: A "text" was given as such, and a "description" was found among other columns.
        keys: The entities' names. A row whose key is "" is of none.
        values: Text for all kinds but "vector".
        lines: Each value's place in the file, counted in `unit`s, if that is known.
        is_typed: Whether its format has numbers of its own, as JSON has and delimited text has not.
        is_requested: Whether the user gave its file for its numbers. A doubt about them then stops the reading.
        read_as: Its format, or what several values of one entity become, if that is known.
    """

    origin: str
    kind: Literal["text", "description", "number", "string", "vector"]
    name: str
    keys: Sequence[str]
    values: Any
    lines: Sequence[int] = ()
    unit: str = "line"
    is_typed: bool = True
    is_requested: bool = False
    read_as: Sequence[str] = ()

    def ids(self, entities: Names) -> Ints:
        """The entity of each value, or -1. An IRI may stand in angle brackets."""
        ids = entities.ids
        return np.array([ids[key] if key in ids else ids.get(key.strip("<>"), -1) for key in self.keys], np.int64)


@dataclass(frozen=True)
class Source:
    """Facts as (head, relation, tail) ids, `[N, 3]`. Neither the ids nor the rows need be in any order.

    Attributes:
        facts: The training facts if `test` is given, else all facts.
        valid: The data's own validation facts.
        test: The data's own test facts.
        filter_only: True facts that only keep ranking metrics from counting them as wrong answers.
        labelled: The data's own (head, relation, tail, label) rows, `[N, 4]` with label 0 or 1, under
            "train", "valid" or "test". Rows under "train" with no `test` facts make a benchmark in
            DeepPath's manner: `facts` is the whole graph, and each labelled relation is a task.
        refuted: Facts that are known to be false, to be learned from.
        properties: What is to become the entities' attributes.
        unlinked: The id, display name and types of what the files describe, and no fact names.
        left_out: The facts that were given and dropped, as in `io.left_out`.
        dated: If any fact has a date, each occurrence of every true fact, `[N, 9]`, as `Facts.to_rows` gives them.
    """

    entities: Names
    relations: Names
    facts: Ints
    valid: Ints | None = None
    test: Ints | None = None
    filter_only: Ints = field(default_factory=lambda: no_rows(3))
    labelled: dict[str, Ints] = field(default_factory=dict)
    refuted: Ints = field(default_factory=lambda: no_rows(3))
    properties: Sequence[Property] = ()
    unlinked: Sequence[Entry] = ()
    left_out: pa.Table | None = None
    dated: Ints | None = None

    @property
    def size(self) -> int:
        """The number of true facts in all splits."""
        return sum(len(rows) for rows in (self.facts, self.valid, self.test) if rows is not None)

    @property
    def tables(self) -> dict[str, Ints]:
        """Its facts under the names of a `Dataset`'s parts. It may lack "valid" and "test", and they may overlap."""
        tables = {
            "train": self.facts,
            "valid": self.valid,
            "test": self.test,
            "withheld": self.filter_only,
            "refuted": self.refuted,
            DATED: self.dated,
            **nest("labelled", self.labelled),
        }
        return {name: rows for name, rows in tables.items() if rows is not None}

    def with_tables(self, tables: dict[str, Ints]) -> "Source":
        """With other `tables`."""
        return replace(
            self,
            facts=tables["train"],
            valid=tables.get("valid"),
            test=tables.get("test"),
            filter_only=tables["withheld"],
            refuted=tables["refuted"],
            dated=tables.get(DATED),
            labelled=unnest("labelled", tables),
        )

    def without(self, relations: list[int]) -> "Source":
        """The same data with some relations in `left_out`, and nowhere else."""
        true = np.concatenate([rows for rows in (self.facts, self.valid, self.test) if rows is not None])
        true = true if self.dated is None else self.dated
        false = false_facts(self.refuted, self.labelled)
        dropped = (rows[np.isin(rows[:, 1], relations)] for rows in (true, false))
        left_out = joined(self.left_out, by_name(self.entities, self.relations, *dropped))
        kept = np.setdiff1d(np.arange(len(self.relations)), relations)
        new_ids = np.full(len(self.relations), -1)
        new_ids[kept] = np.arange(len(kept))
        source = self.with_tables({name: relabel(rows, new_ids) for name, rows in self.tables.items()})
        return replace(source, relations=self.relations.take(kept.tolist()), left_out=left_out)


def relabel(rows: Ints, new_ids: Ints) -> Ints:
    """Facts or labelled rows under other relation ids, without the relations whose new id is -1."""
    rows = rows[new_ids[rows[:, 1]] >= 0]
    rows[:, 1] = new_ids[rows[:, 1]]
    return rows
