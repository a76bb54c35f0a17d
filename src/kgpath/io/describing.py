"""From properties as they were read to the entities' `Attributes`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kgpath.graph.attributes import Attributes
from kgpath.graph.names import Names
from kgpath.io.dialect import dialect
from kgpath.io.readers.encoding import Entries
from kgpath.io.readers.encoding import described as named
from kgpath.io.readers.properties import read_numbers, read_text, rules_for
from kgpath.io.readers.quantities import NUMBER_FORMATS, Quantities, read_quantities
from kgpath.io.report import RefusalError, Remedy, counted, dropped, report
from kgpath.io.source import Property
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_TEXTS = ("description", "text")
_MOST_NUMBERS = 128
_REPORTED = 5
_CHOICES = {"least": "min", "greatest": "max", "mean": "mean"}
"""What several values of one entity can become, each with its name in pandas."""


def read_properties(text: Any, numbers: Any, entities: Names, *, may_all_be_new: bool = False) -> list[Property]:
    """Those of `--text` and `--numbers`."""
    texts = [] if text is None else read_text(text, entities.ids)
    values = [] if numbers is None else read_numbers(numbers, entities.ids)
    values = [attribute._replace(is_requested=True) for attribute in values]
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
    """Each attribute's values by entity, and the names of those that are dates."""
    _check_rules()
    rows = defaultdict(list)
    dates = set()
    faults = []
    # What the user gave as numbers comes last, and takes the place of what other files say of the same entity.
    used = sorted(properties, key=lambda attribute: (-len(attribute.values), attribute.name))[:_MOST_NUMBERS]
    for attribute in sorted(used, key=lambda attribute: attribute.is_requested):
        quantities = _quantities(attribute)
        if quantities.doubt:
            continue
        lines = attribute.lines or [0] * len(attribute.values)
        unread = (
            (line, text) for line, text in zip(lines, attribute.values, strict=True) if text not in quantities.values
        )
        faults += [(line, text, attribute) for line, text in unread]
        values = np.array([quantities.values.get(text, np.nan) for text in attribute.values])
        ids = _ids(attribute, entities)
        kept = (ids >= 0) & ~np.isnan(values)
        if kept.any():
            rows[attribute.name].append(_single(attribute, entities, pd.Series(values[kept], ids[kept])))
            dates |= {attribute.name} if quantities.is_date else set()
    numbers = {name: np.full(len(entities), np.nan) for name in rows}
    for name, columns in rows.items():
        for column in columns:
            numbers[name][column.index] = column.to_numpy()
    for line, text, attribute in sorted(faults, key=lambda fault: fault[:2])[:_REPORTED]:
        where = f"{attribute.unit.title()} {line} of {attribute.origin}" if line else attribute.origin
        notice(f"{where} has {text[:40]!r} for {attribute.name!r}, which is no number or date, and is left out.")
    report().dropped["values that are no number or date"] += len(faults)
    if len(faults) > _REPORTED:
        notice(f"So are {counted(len(faults) - _REPORTED, 'more value')}.")
    if len(properties) > _MOST_NUMBERS:
        notice(f"Of {len(properties):,} numeric attributes, the {_MOST_NUMBERS} with most values are used.")
    if numbers:
        notice(
            f"Numbers and dates that count as evidence: {quoted([*numbers][:5])}{' and others' * (len(numbers) > 5)}."
        )
    return dict(sorted(numbers.items())), frozenset(dates)


def _check_rules() -> None:
    for rule in dialect().read_as:
        how = rule.partition("=")[2]
        directives = re.findall("%(.?)", how)
        is_date = bool({"Y", "y"} & {*directives}) and len({*directives} & {*"dmYybB"}) == len(directives)
        if how not in (*NUMBER_FORMATS, *_CHOICES) and not is_date:
            raise InputError(
                f"{argument('read_as')} takes ATTRIBUTE=HOW, and not {rule!r}. HOW is {quoted(NUMBER_FORMATS)}, "
                f"a date format such as '%d/%m/%Y', or for several values of one entity {quoted(_CHOICES)}."
            )


def _rules(attribute: Property) -> list[str]:
    """What is known of how to read it, the best first."""
    return [*attribute.read_as, *rules_for(attribute.name)][::-1]


def _quantities(attribute: Property) -> Quantities:
    """Its values in the one format that fits, or none if there is a doubt."""
    texts = sorted(set(attribute.values))
    forms = [rule for rule in rules_for(attribute.name, wildcard=False)[::-1] if rule not in _CHOICES]
    quantities = read_quantities(attribute.name, texts, attribute.is_typed, next(iter(forms), ""))
    # A rule for all attributes only settles doubts, since some attributes are numbers and others dates.
    for form in _rules(attribute):
        if form in quantities.formats:
            return read_quantities(attribute.name, texts, attribute.is_typed, form)
    if quantities.doubt:
        remedies = [
            Remedy(f"If it is written as {form}", {"read_as": f"{attribute.name}={form}"}, "reads it")
            for form in quantities.formats
        ]
        cause = f"In {attribute.name!r} of {attribute.origin}, {quantities.doubt}."
        error = RefusalError(cause, remedies, "Write all numbers as 1234.5, and all dates as 2001-07-14.")
        _refuse_or_leave_out(attribute, error, len(attribute.values), "The attribute is left out.")
    return quantities


def _single(attribute: Property, entities: Names, values: pd.Series) -> pd.Series:
    """One value for each entity, from values by entity."""
    by_entity = values.groupby(level=0)
    choice = next((rule for rule in _rules(attribute) if rule in _CHOICES), None)
    if choice:
        return by_entity.agg(_CHOICES[choice])
    least = by_entity.min()
    several = least.index[least != by_entity.max()]
    if len(several):
        remedies = [
            Remedy(f"For the {choice}", {"read_as": f"{attribute.name}={choice}"}, "reads it") for choice in _CHOICES
        ]
        cause = (
            f"{attribute.origin} gives several values of {attribute.name!r} to {len(several):,} of the entities, "
            f"such as {min(entities.keys[entity] for entity in several)!r}."
        )
        error = RefusalError(cause, remedies, "Keep one for each.")
        _refuse_or_leave_out(attribute, error, len(several), "They get none.")
    return least.drop(several)


def _refuse_or_leave_out(attribute: Property, error: RefusalError, count: int, consequence: str) -> None:
    """A column that the user did not ask for must not keep them from their graph."""
    if attribute.is_requested:
        raise error
    advice = RefusalError(f"{error.cause} {consequence}", error.remedies, error.otherwise, is_tried=True)
    dropped("values in doubt", count, str(advice))


def _vectors(entities: Names, one: Property) -> Floats:
    ids, given = _ids(one, entities), np.asarray(one.values, np.float32)
    vectors = np.zeros((len(entities), given.shape[1]), np.float32)
    vectors[ids[ids >= 0]] = given[ids >= 0]
    return vectors
