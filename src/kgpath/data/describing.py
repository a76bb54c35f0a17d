"""From properties as they were read to the entities' `Attributes`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kgpath.data.readers.encoding import Entries
from kgpath.data.readers.encoding import described as named
from kgpath.data.readers.properties import read_numbers, read_text
from kgpath.data.readers.quantities import read_quantities
from kgpath.data.readers.table import counted
from kgpath.data.source import Property
from kgpath.graph.attributes import Attributes
from kgpath.graph.names import Names
from kgpath.support.arrays import Floats, Ints
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_TEXTS = ("description", "text")
_MOST_NUMBERS, _REPORTED = 128, 5


def read_properties(text: Any, numbers: Any, entities: Names, *, may_all_be_new: bool = False) -> list[Property]:
    """Those of `--text` and `--numbers`."""
    texts = [] if text is None else read_text(text, entities.ids)
    values = [] if numbers is None else read_numbers(numbers, entities.ids)
    new = {key for one in texts for key in one.keys} if may_all_be_new else set()
    for own in (texts, values):
        if own and all((_ids(one, entities) < 0).all() and new.isdisjoint(one.keys) for one in own):
            raise InputError(
                f"No id in {own[0].origin} is an entity of the graph, such as {min(entities.keys)!r}. "
                f"Its first is {own[0].keys[0]!r}. Put the graph's names for the entities in its first column."
            )
    return texts + values


def with_lone(entities: Names, relations: Names, properties: Sequence[Property], unlinked: Entries = ()) -> Names:
    """With the entities that have a text and no fact. `unlinked` may give their display names and types."""
    lone = {
        key
        for one in properties
        if one.kind in _TEXTS
        for key, at, text in zip(one.keys, _ids(one, entities), one.values, strict=True)
        if at < 0 and key and text and key not in relations.ids
    }
    if not lone:
        return entities
    notice(f"Entities that have a text and no fact join the graph: {len(lone):,}, such as {min(lone)!r}.")
    entities = entities.extended(sorted(lone))
    return named(entities, ((entities.ids[key], label, kinds) for key, label, kinds in unlinked if key in lone))


def described(entities: Names, properties: Sequence[Property]) -> Names:
    """With the properties as attributes. Those of other entities are ignored."""
    texts = [one for one in properties if one.kind in _TEXTS]
    numbers, dates = _numbers(entities, [one for one in properties if one.kind == "number"])
    vectors = next((_vectors(entities, one) for one in properties if one.kind == "vector"), None)
    new = Attributes(_texts(entities, texts), vectors, numbers=numbers, dates=dates)
    return replace(entities, attributes=new.over(entities.attributes))


def _ids(one: Property, entities: Names) -> Ints:
    ids = entities.ids
    return np.array([ids[key] if key in ids else ids.get(key.strip("<>"), -1) for key in one.keys], np.int64)


def _texts(entities: Names, properties: list[Property]) -> list[str] | None:
    """A text follows the entity's display name. One that was given as such wins over a description."""
    parts: dict[int, set[str]] = {}
    labels = entities.labels or [""] * len(entities)
    for kind in _TEXTS:
        own = defaultdict(set)
        for one in (one for one in properties if one.kind == kind):
            for at, text in zip(_ids(one, entities).tolist(), one.values, strict=True):
                if at >= 0 and text:
                    own[at].add(_after_name(labels[at], text))
        parts |= own
    if not parts:
        return None
    notice(f"{properties[-1].origin} gives a text to {len(parts):,} of the {len(entities):,} entities.")
    return [" ".join(sorted(parts.get(at, ()))) for at in range(len(entities))]


def _after_name(name: str, text: str) -> str:
    short = re.split("[,(]", name)[0].strip().casefold()
    is_named = text.casefold().startswith(short) and not text[len(short) : len(short) + 1].isalnum()
    return text if is_named or not short else f"{name}: {text}"


def _numbers(entities: Names, properties: list[Property]) -> tuple[dict[str, Floats], frozenset[str]]:
    """An entity that has several values of an attribute gets the least."""
    numbers: dict[str, Floats] = {}
    dates, faults = set(), []
    for one in sorted(properties, key=lambda one: (-len(one.values), one.name))[:_MOST_NUMBERS]:
        values, is_date, doubt = read_quantities(one.name, sorted(set(one.values)), one.separator)
        if doubt:
            notice(f"In {one.name!r} of {one.origin}, {doubt}.")
        lines = one.lines or [0] * len(one.values)
        faults += [(line, text, one) for line, text in zip(lines, one.values, strict=True) if text not in values]
        ids, read = _ids(one, entities), np.array([values.get(text, np.nan) for text in one.values])
        if (kept := (ids >= 0) & ~np.isnan(read)).any():
            np.fmin.at(numbers.setdefault(one.name, np.full(len(entities), np.nan)), ids[kept], read[kept])
            dates |= {one.name} if is_date else set()
    for line, text, one in sorted(faults, key=lambda fault: fault[:2])[:_REPORTED]:
        where = f"{one.unit.title()} {line} of {one.origin}" if line else one.origin
        notice(f"{where} has {text[:40]!r} for {one.name!r}, which is not read as a number or a date, and is left out.")
    if len(faults) > _REPORTED:
        notice(f"So are {counted(len(faults) - _REPORTED, 'more value')}.")
    if len(properties) > _MOST_NUMBERS:
        notice(f"Of {len(properties):,} numeric attributes, the {_MOST_NUMBERS} with most values are used.")
    if numbers:
        notice(
            f"Numbers and dates that count as evidence: {quoted([*numbers][:5])}{' and others' * (len(numbers) > 5)}."
        )
    return dict(sorted(numbers.items())), frozenset(dates)


def _vectors(entities: Names, one: Property) -> Floats:
    ids, given = _ids(one, entities), np.asarray(one.values, np.float32)
    vectors = np.zeros((len(entities), given.shape[1]), np.float32)
    vectors[ids[ids >= 0]] = given[ids >= 0]
    return vectors
