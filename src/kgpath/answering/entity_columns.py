"""All that a condition can ask about an entity: its attributes, its names and types, and its facts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.graph.strings import attribute_names, values_of
from kgpath.numerics.arrays import Floats

_FARTHEST_YEAR = 5_000_000
"""A date is 32 bits of days."""


class EntityColumn(NamedTuple):
    """One column, which is made only if it is asked about.

    Attributes:
        source: What it comes from, for a message.
        rows: Gives its table of `entity` and `value`. An entity may have any number of rows.
        is_listed: Whether a message offers it. A relation's further columns would crowd out the others.
    """

    name: str
    source: str
    rows: Callable[[], pa.Table]
    is_listed: bool = True


def entity_columns(graph: KnowledgeGraph) -> Iterator[EntityColumn]:
    """Where several have one name, the first is meant."""
    entities = graph.entities
    attributes = entities.attributes
    for name, values in attributes.numbers.items():
        yield EntityColumn(name, "attribute", partial(_dates if name in attributes.dates else _numbers, values))
    for name in attribute_names(attributes.strings):
        yield EntityColumn(name, "attribute", partial(values_of, attributes.strings, name))
    yield EntityColumn("id", "id", partial(_own_names, entities, by_id=True))
    yield EntityColumn("name", "display name", partial(_own_names, entities, by_id=False))
    if entities.types is not None and any(entities.types):
        yield EntityColumn("type", "type", partial(_types, entities.types))
    if attributes.texts is not None:
        yield EntityColumn("text", "text", partial(_texts, attributes.texts))
    yield from _relation_columns(graph)


def _relation_columns(graph: KnowledgeGraph) -> Iterator[EntityColumn]:
    """A relation has the names of an entity's tails, with `_id` their ids, and with `^-1` the names of its heads."""
    relations = graph.relations
    present = [at for at in range(len(relations)) if at not in relations.vacated]
    edge_types = {relations[at]: 2 * at for at in present} | {relations.keys[at]: 2 * at for at in present}
    edge_types |= {alias: 2 * at + (alias in relations.inverses) for alias, at in relations.aliases.items()}
    for name, edge_type in edge_types.items():
        is_listed = name == relations[edge_type >> 1]
        yield EntityColumn(name, "relation", partial(_answers, graph, edge_type, by_id=False), is_listed)
    for name, edge_type in edge_types.items():
        yield EntityColumn(f"{name}_id", "relation", partial(_answers, graph, edge_type, by_id=True), False)
        yield EntityColumn(f"{name}^-1", "relation", partial(_answers, graph, edge_type ^ 1, by_id=False), False)


def _own_names(entities: Names, *, by_id: bool) -> pa.Table:
    """With those that were merged into each."""
    merged = entities.merged
    former = [key if by_id else label or key for key, label, _, _ in merged]
    names = [*(entities.keys if by_id else _display_names(entities)), *former]
    return _filled(np.append(np.arange(len(entities)), merged.into), _array(names))


def _display_names(names: Names) -> Sequence[str]:
    """Without the id that tells namesakes apart when they are shown."""
    return (
        names.keys
        if names.labels is None
        else [label or key for label, key in zip(names.labels, names.keys, strict=True)]
    )


def _numbers(values: Floats) -> pa.Table:
    entities = np.flatnonzero(~np.isnan(values))
    return pa.table({"entity": entities, "value": values[entities]})


def _dates(values: Floats) -> pa.Table:
    """From years with a fraction. A year alone is its first day."""
    entities = np.flatnonzero(~np.isnan(values))
    years, fractions = np.divmod(values[entities].clip(-_FARTHEST_YEAR, _FARTHEST_YEAR), 1)
    starts = np.datetime64("0000") + years.astype(np.int64)
    first_days = starts.astype("datetime64[D]")
    lengths = ((starts + 1).astype("datetime64[D]") - first_days).astype(np.int64)
    days = np.minimum(np.round(fractions * lengths).astype(np.int64), lengths - 1)
    return pa.table({"entity": entities, "value": first_days + days})


def _texts(texts: Sequence[str]) -> pa.Table:
    return _filled(np.arange(len(texts)), _array(texts))


def _types(types: Sequence[str]) -> pa.Table:
    lists = pc.split_pattern(_array(types), "|")
    return _filled(pc.list_parent_indices(lists), pc.list_flatten(lists))


def _answers(graph: KnowledgeGraph, edge_type: int, *, by_id: bool) -> pa.Table:
    pairs = graph.pairs(edge_type).astype(np.int64)
    names = graph.entities.keys if by_id else _display_names(graph.entities)
    return _filled(pairs[:, 0], _array(names).take(pairs[:, 1]))


def _array(texts: Sequence[str]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())


def _filled(entities: np.ndarray | pa.Array, values: pa.Array) -> pa.Table:
    """The rows whose value is not empty."""
    return pa.table({"entity": entities, "value": values}).filter(pc.not_equal(values, ""))
