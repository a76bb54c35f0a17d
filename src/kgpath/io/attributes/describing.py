"""From properties as they were read to the entities' `Attributes`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from kgpath.graph.attributes import Attributes
from kgpath.graph.names import Names
from kgpath.graph.strings import NO_STRINGS, SCHEMA, in_order
from kgpath.io.attributes.number_columns import number_columns
from kgpath.io.attributes.properties import read_numbers, read_text
from kgpath.io.naming import with_entries
from kgpath.io.reading import Reading
from kgpath.io.source import Entry, Property, Source
from kgpath.numerics.arrays import Floats
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_TEXT_KINDS = ("description", "text")


def described_entities(source: Source, text: Any, numbers: Any, reading: Reading) -> Names:
    """The source's entities, with its own properties and those of `--text` and `--numbers` as attributes."""
    # Further candidates would change what the data's own test measures.
    is_open = source.test is None and not source.labelled
    properties = [*source.properties, *read_properties(text, numbers, source.entities, reading, is_open)]
    entities = source.entities
    if is_open:
        entities = with_unlinked(entities, source.relations, properties, source.unlinked)
    return with_properties(entities, properties, reading)


def read_properties(
    text: Any, numbers: Any, entities: Names, reading: Reading, may_all_be_new: bool = False
) -> list[Property]:
    """Those of `--text` and `--numbers`. A file that names no entity is refused."""
    texts = [] if text is None else read_text(text, entities.ids, reading)
    values = [] if numbers is None else read_numbers(numbers, entities.ids, reading)
    values = [attribute._replace(is_requested=True) for attribute in values]
    new = {key for attribute in texts for key in attribute.keys} if may_all_be_new else set()
    for of_file in (texts, values):
        if of_file and all((given.ids(entities) < 0).all() and new.isdisjoint(given.keys) for given in of_file):
            raise InputError(
                f"No id in {of_file[0].origin} is an entity of the graph, such as {min(entities.keys)!r}. "
                f"Its first is {of_file[0].keys[0]!r}. Put the graph's names for the entities in its first column."
            )
    return texts + values


def with_unlinked(
    entities: Names, relations: Names, properties: Sequence[Property], entries: Sequence[Entry] = ()
) -> Names:
    """With the entities that have a text and no fact. `entries` may give their display names and types."""
    unlinked = {
        key
        for attribute in properties
        if attribute.kind in _TEXT_KINDS
        for key, entity, text in zip(attribute.keys, attribute.ids(entities), attribute.values, strict=True)
        if entity < 0 and key and text and key not in relations.ids
    }
    if not unlinked:
        return entities
    notice(f"Entities that have a text and no fact join the graph: {len(unlinked):,}, such as {min(unlinked)!r}.")
    return with_entries(entities.extended(sorted(unlinked)), (entry for entry in entries if entry[0] in unlinked))


def with_properties(entities: Names, properties: Sequence[Property], reading: Reading) -> Names:
    """With the properties as attributes. Those of other entities are ignored."""
    numbers, dates = number_columns(entities, [given for given in properties if given.kind == "number"], reading)
    vectors = next((_vectors(entities, given) for given in properties if given.kind == "vector"), None)
    texts = _texts(entities, [given for given in properties if given.kind in _TEXT_KINDS])
    strings = _strings(entities, [given for given in properties if given.kind == "string"])
    attributes = Attributes(texts, vectors, numbers=numbers, dates=dates, strings=strings)
    return replace(entities, attributes=attributes.over(entities.attributes))


def _texts(entities: Names, properties: list[Property]) -> list[str] | None:
    """A text follows the entity's display name. One that was given as such wins over a description."""
    labels = entities.labels or [""] * len(entities)
    by_kind: dict[str, dict[int, set[str]]] = {kind: defaultdict(set) for kind in _TEXT_KINDS}
    for attribute in properties:
        for entity, text in zip(attribute.ids(entities).tolist(), attribute.values, strict=True):
            if entity >= 0 and text:
                by_kind[attribute.kind][entity].add(_after_name(labels[entity], text))
    texts = by_kind["description"] | by_kind["text"]
    if not texts:
        return None
    notice(f"{properties[-1].origin} gives a text to {len(texts):,} of the {len(entities):,} entities.")
    return [" ".join(sorted(texts.get(entity, ()))) for entity in range(len(entities))]


def _after_name(name: str, text: str) -> str:
    short = re.split("[,(]", name)[0].strip().casefold()
    is_named = text.casefold().startswith(short) and not text[len(short) : len(short) + 1].isalnum()
    return text if is_named or not short else f"{name}: {text}"


def _strings(entities: Names, properties: list[Property]) -> pa.Table:
    """As in `graph.strings`. Only an empty cell has no value, since `NA` may be Namibia."""
    if not properties:
        return NO_STRINGS
    tables = []
    for _, same_keys in groupby(properties, key=lambda attribute: attribute.keys):
        columns = list(same_keys)
        ids = columns[0].ids(entities)
        for column in columns:
            table = pa.table([[column.name] * len(ids), ids, column.values], schema=SCHEMA)
            tables.append(table.filter((ids >= 0) & np.fromiter(map(bool, column.values), bool, len(ids))))
    return in_order(pa.concat_tables(tables))


def _vectors(entities: Names, attribute: Property) -> Floats:
    ids = attribute.ids(entities)
    given = np.asarray(attribute.values, np.float32)
    vectors = np.zeros((len(entities), given.shape[1]), np.float32)
    vectors[ids[ids >= 0]] = given[ids >= 0]
    return vectors
