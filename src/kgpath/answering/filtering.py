"""The entities that a question is limited to, by `type`, `among` and `where`. That changes no probability."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.answering import tables
from kgpath.answering.entity_columns import EntityColumn, entity_columns
from kgpath.graph.dataset import Dataset
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Mask
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.io.conditions.evaluating import Outcome

# What a visitor's condition may take. An honest one on a million entities takes under two seconds of CPU.
_VISITORS_SECONDS = 10
_VISITORS_BYTES = 1 << 30
_BYTES_FOR_A_BYTE = 10  # more, for each of the columns that it reads

_VALUES_NAMED = 3
"""Of each column, where nothing satisfies a condition."""


@dataclass(frozen=True)
class Untrusted:
    """A `where` from a server's visitor. It is tested in a process of its own, with little time and memory."""

    expression: str


Where = str | Untrusted | None


class _Selection(NamedTuple):
    """The entities that satisfy a condition, `[entities]`, and what to tell whoever asks."""

    holds: Mask
    notices: list[str]


def allowed_entities(run: StoredRun, *, kind: str | None = None, among: Any = None, where: Where = None) -> Mask | None:
    """Those that have the type `kind`, are listed in `among` and satisfy `where`, `[entities]`. None is all."""
    entities = run.data.entities
    masks = {}
    if kind is not None:
        masks["type"] = np.isin(np.arange(len(entities)), entities.of_type(kind))
    if among is not None:
        masks["among"] = np.isin(np.arange(len(entities)), tables.read_entities(run, among))
    if where is not None:
        masks["where"] = satisfying(run.data, where)
    if not masks:
        return None
    allowed = np.logical_and.reduce(list(masks.values()))
    if not allowed.any() and all(mask.any() for mask in masks.values()):
        notice(f"No entity passes {' and '.join(map(argument, masks))} at once, so nothing is listed.")
    return allowed


def satisfying(data: Dataset, where: str | Untrusted) -> Mask:
    """The entities that satisfy a condition, `[entities]`. It sees none of the data's own test facts."""
    if not isinstance(where, str | Untrusted):
        raise InputError(f"{argument('where')} takes one text in SQL. Join several conditions with AND.")
    selection = _selection(data.evidence(None, "predict" if data.protocol == "drawn" else "test"), where)
    for text in selection.notices:
        notice(text)
    return selection.holds


@per_graph
def _selection(graph: KnowledgeGraph, where: str | Untrusted) -> _Selection:
    from kgpath.io.conditions.evaluating import evaluate, may_name  # DuckDB is slow to import

    expression = where if isinstance(where, str) else where.expression
    namesakes: dict[str, list[EntityColumn]] = {}
    for column in entity_columns(graph):
        namesakes.setdefault(column.name.lower(), []).append(column)
    columns = [found[0] for found in namesakes.values()]
    known = [column.name for column in columns if column.is_listed]
    rows = {column.name: column.rows() for column in columns if may_name(expression, column.name)}
    test = partial(evaluate, expression, rows, known, graph.num_entities)
    if isinstance(where, Untrusted):
        from kgpath.parallel.confined import confined

        most_bytes = _VISITORS_BYTES + _BYTES_FOR_A_BYTE * sum(table.nbytes for table in rows.values())
        outcome = confined(test, argument("where"), _VISITORS_SECONDS, most_bytes)
    else:
        outcome = test()
    notices = [*_on_namesakes([namesakes[name.lower()] for name in outcome.columns]), *_on_lacking(outcome, rows)]
    if not outcome.holds.any():
        examples = " ".join(_examples(name, rows[name], outcome.texts) for name in outcome.columns)
        notices.insert(0, f"No entity satisfies {argument('where')}, so nothing is listed. {examples}")
    return _Selection(outcome.holds, notices)


def _on_namesakes(groups: list[list[EntityColumn]]) -> list[str]:
    """Which column is meant by a name that several have. RDF's types and its relation `type` say the same."""
    return [
        f"In {argument('where')}, {meant.name!r} is the {meant.source}, and not the {others[0].source} of that name."
        for meant, *others in groups
        if others and meant.source != "type"
    ]


def _on_lacking(outcome: "Outcome", rows: dict[str, pa.Table]) -> list[str]:
    """How many entities are left out only because they lack a value."""
    from kgpath.io.conditions.evaluating import spelled

    left_out = np.flatnonzero(outcome.is_open)
    lacked = [name for name in outcome.columns if not np.isin(left_out, rows[name]["entity"].to_numpy()).all()]
    if not lacked:
        return []
    return [
        f"{argument('where')} leaves out the entities that have no {' or no '.join(map(repr, lacked))}: "
        f"{len(left_out):,} of {len(outcome.holds):,}. To keep them, add OR {spelled(lacked[0])} IS NULL."
    ]


def _examples(name: str, rows: pa.Table, typed: list[str]) -> str:
    """What a column does hold: its range, or the values that are most like the `typed` ones."""
    values = rows["value"]
    if not len(values):
        return f"{name!r} has no values."
    if not pa.types.is_large_string(values.type):
        least, greatest = (pc.cast(end, pa.string()).as_py() for end in (pc.min(values), pc.max(values)))
        return f"{name!r} goes from {least} to {greatest}."
    spellings = {value.casefold(): value for value in pc.unique(values).to_pylist()}
    by_text = [closest(text.casefold(), spellings, _VALUES_NAMED) for text in typed[:_VALUES_NAMED] or [""]]
    best_first = dict.fromkeys(spellings[spelling] for row in zip(*by_text, strict=True) for spelling in row)
    return f"{name!r} has values such as {quoted(value[:60] for value in list(best_first)[:_VALUES_NAMED])}."
