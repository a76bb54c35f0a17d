"""What updates have made of a graph, beyond what its source says. All is by key, since ids and names come and go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from kgpath.graph.names import Names
from kgpath.numerics.arrays import Ints

Fact = tuple[str, str, str]
"""The keys of a head, a relation and a tail, as the data spells them."""

State = Literal["true", "false", "absent"]
"""What a graph has of a fact."""


class Edit(NamedTuple):
    """Somebody's word on a fact.

    Attributes:
        by: The "user" gave it, the user gave it in one of kgpath's own lists ("list"), a "reviewer" decided it, or
            the "source" changed its mind on a fact that one of those has spoken of.
        time: That of a reviewer's decision, by which it is known again.
        source: The fact's state in the source when that was last read, or "" if it has not been since.
        is_copy: Whether it repeats the row before it under names that were merged then, in case they are parted.
    """

    head: str
    relation: str
    tail: str
    state: State
    by: Literal["user", "list", "reviewer", "source"]
    time: str = ""
    source: State | Literal[""] = ""
    is_copy: bool = False


class PairEdit(NamedTuple):
    """Somebody's word on whether two entities, or two relations, are one.

    Attributes:
        by: One of the merge files of the "source", the "user" at an update, a "reviewer", or an update that saw
            a "rename".
        time: As for an `Edit`.
    """

    first: str
    second: str
    of: Literal["entities", "relations"]
    inverse: bool
    accepted: bool
    by: Literal["source", "user", "reviewer", "rename"]
    time: str = ""

    @property
    def identity(self) -> tuple[str, frozenset[str]]:
        """The same in either order."""
        return self.of, frozenset((self.first, self.second))


class FormerFact(NamedTuple):
    """A fact that the graph has lost, in one of the spellings that it had then. It may have returned since.

    Attributes:
        split: Where it was, and where it goes if it returns.
        is_barred: Whether it is kept off the lists. One that left because a decision was taken back is not.
    """

    head: str
    relation: str
    tail: str
    split: str
    is_barred: bool


DateState = Literal["added", "removed", "source"]


class DateEdit(NamedTuple):
    """An occurrence that an update has added or removed, or that the source last had of a fact that was edited.

    After the `state` come the columns of `Facts.dates`.
    """

    head: str
    relation: str
    tail: str
    state: DateState
    start: int
    end: int
    start_unit: int
    end_unit: int
    is_event: int
    split: int


_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64()}


def table_of(kind: Any, rows: Iterable[tuple] = ()) -> pa.Table:
    """Rows of one of the classes above, as a run stores them."""
    types = {name: _ARROW_TYPES.get(hint, pa.large_string()) for name, hint in kind.__annotations__.items()}
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return pa.table(list(map(list, columns)), schema=pa.schema(types))


def rows_of(kind: Any, table: pa.Table) -> list[Any]:
    """The reverse of `table_of`."""
    return list(map(kind, *(table[name].to_pylist() for name in kind._fields)))


@dataclass(frozen=True)
class Ledger:
    """Tables of `Edit`, `PairEdit`, `FormerFact` and `DateEdit`. In the first two, a later row overrules another."""

    edits: pa.Table = field(default_factory=lambda: table_of(Edit))
    pairs: pa.Table = field(default_factory=lambda: table_of(PairEdit))
    former: pa.Table = field(default_factory=lambda: table_of(FormerFact))
    dates: pa.Table = field(default_factory=lambda: table_of(DateEdit))


def ids_by_key(facts: Sequence[tuple], entities: Names, relations: Names) -> Ints:
    """The ids of rows that begin with a `Fact`, `[N, 3]`, with -1 for an unknown key. A merged key finds its place."""
    ends = np.array([entities.ids.get(key, -1) for fact in facts for key in (fact[0], fact[2])], np.int64)
    directed = relations.directed_ids(fact[1] for fact in facts)
    triples = np.column_stack([ends[::2], directed >> 1, ends[1::2]])
    return np.where((directed >= 0)[:, None] & (directed & 1 == 1)[:, None], triples[:, ::-1], triples)


def keys_by_id(triples: Ints, entities: Names, relations: Names) -> list[Fact]:
    """The keys of facts `[N, 3]`."""
    keys = entities.keys
    return [(keys[head], relations.keys[relation], keys[tail]) for head, relation, tail in triples.tolist()]
