"""From numeric properties to a column for each attribute, with one value for an entity. A doubt is never settled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kgpath.graph.names import Names
from kgpath.io.attributes.quantities import NUMBER_FORMATS, Quantities, read_quantities
from kgpath.io.dates.forms import is_date_format
from kgpath.io.dates.written import NUMBER_READINGS, rules_for
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.report import Report, counted
from kgpath.io.source import Property
from kgpath.numerics.arrays import Floats
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_MOST_ATTRIBUTES = 128
"""Each takes a value for every entity. FB15k-237's published numbers are fewer."""

_NAMED = 5
"""Values or attributes that a notice lists."""

_CHOICES = {"least": "min", "greatest": "max", "mean": "mean"}
"""What several values of one entity can become, each with its name in pandas."""


def number_columns(
    entities: Names, properties: list[Property], reading: Reading
) -> tuple[dict[str, Floats], frozenset[str]]:
    """Each attribute's values, `[entities]` with NaN for none; and the names of those that are dates."""
    check_rules(reading.read_as)
    columns: dict[str, Floats] = {}
    dates = set()
    faults = []
    used = sorted(properties, key=lambda attribute: (-len(attribute.values), attribute.name))[:_MOST_ATTRIBUTES]
    # What the user gave as numbers comes last, and takes the place of what other files say of the same entity.
    for attribute in sorted(used, key=lambda attribute: attribute.is_requested):
        quantities = _quantities(attribute, reading)
        if quantities.doubt:
            continue
        rows = zip(attribute.lines or [0] * len(attribute.values), attribute.values, strict=True)
        faults += [(line, text, attribute) for line, text in rows if text not in quantities.values]
        values = np.array([quantities.values.get(text, np.nan) for text in attribute.values])
        ids = attribute.ids(entities)
        kept = (ids >= 0) & ~np.isnan(values)
        if not kept.any():
            continue
        by_entity = _single_values(attribute, entities, pd.Series(values[kept], ids[kept]), reading)
        column = columns.setdefault(attribute.name, np.full(len(entities), np.nan))
        column[by_entity.index] = by_entity.to_numpy()
        if quantities.is_date:
            dates.add(attribute.name)
    _report_unread(faults, reading.report)
    if len(properties) > _MOST_ATTRIBUTES:
        notice(f"Of {len(properties):,} numeric attributes, the {_MOST_ATTRIBUTES} with most values are used.")
    if columns:
        others = " and others" if len(columns) > _NAMED else ""
        notice(f"Numbers and dates that count as evidence: {quoted(list(columns)[:_NAMED])}{others}.")
    return dict(sorted(columns.items())), frozenset(dates)


def _report_unread(faults: list[tuple[int, str, Property]], report: Report) -> None:
    for line, text, attribute in sorted(faults, key=lambda fault: fault[:2])[:_NAMED]:
        where = f"{attribute.unit.title()} {line} of {attribute.origin}" if line else attribute.origin
        notice(f"{where} has {text[:40]!r} for {attribute.name!r}, which is no number or date, and is left out.")
    report.dropped["values that are no number or date"] += len(faults)
    if len(faults) > _NAMED:
        notice(f"So are {counted(len(faults) - _NAMED, 'more value')}.")


def check_rules(read_as: Sequence[str]) -> None:
    """Refuse one that says nothing that kgpath knows."""
    for rule in read_as:
        how = rule.partition("=")[2]
        if how not in (*NUMBER_FORMATS, *_CHOICES, *NUMBER_READINGS) and not is_date_format(how):
            raise InputError(
                f"{argument('read_as')} takes ATTRIBUTE=HOW, and not {rule!r}. HOW is {quoted(NUMBER_FORMATS)}, "
                f"a date format such as '%d/%m/%Y', or for several values of one entity {quoted(_CHOICES)}. "
                f"For the dates of facts it may also be {quoted(NUMBER_READINGS)}."
            )


def _rules(attribute: Property, reading: Reading) -> list[str]:
    """All that is known of how to read it, the most specific first."""
    return [*rules_for(attribute.name, reading.read_as), *rules_for("*", reading.read_as), *attribute.read_as]


def _quantities(attribute: Property, reading: Reading) -> Quantities:
    """Its values in the one format that fits, or none if there is a doubt."""
    texts = sorted(set(attribute.values))
    rules = rules_for(attribute.name, reading.read_as)
    given = next((rule for rule in rules if rule in NUMBER_FORMATS or is_date_format(rule)), "")
    quantities = read_quantities(attribute.name, texts, attribute.is_typed, given)
    # A rule for all attributes only settles doubts, since some attributes are numbers and others dates.
    for form in _rules(attribute, reading):
        if form in quantities.formats:
            return read_quantities(attribute.name, texts, attribute.is_typed, form)
    if quantities.doubt:
        remedies = [_remedy(f"If it is written as {form}", attribute, form) for form in quantities.formats]
        cause = f"In {attribute.name!r} of {attribute.origin}, {quantities.doubt}."
        error = RefusalError(cause, remedies, "Write all numbers in one unit, as 1234.5, and all dates as 2001-07-14.")
        _refuse_or_leave_out(attribute, error, len(attribute.values), "The attribute is left out.", reading.report)
    return quantities


def _single_values(attribute: Property, entities: Names, values: pd.Series, reading: Reading) -> pd.Series:
    """One value for each entity, from values by entity."""
    by_entity = values.groupby(level=0)
    choice = next((rule for rule in _rules(attribute, reading) if rule in _CHOICES), None)
    if choice:
        return by_entity.agg(_CHOICES[choice])
    least = by_entity.min()
    several = least.index[least != by_entity.max()]
    if len(several):
        remedies = [_remedy(f"For the {choice}", attribute, choice) for choice in _CHOICES]
        cause = (
            f"{attribute.origin} gives several values of {attribute.name!r} to {len(several):,} of the entities, "
            f"such as {min(entities.keys[entity] for entity in several)!r}."
        )
        error = RefusalError(cause, remedies, "Keep one for each.")
        _refuse_or_leave_out(attribute, error, len(several), "They get none.", reading.report)
    return least.drop(several)


def _remedy(when: str, attribute: Property, how: str) -> Remedy:
    return Remedy(when, {"read_as": f"{attribute.name}={how}"}, "reads it")


def _refuse_or_leave_out(attribute: Property, error: RefusalError, count: int, outcome: str, report: Report) -> None:
    """A column that the user did not ask for must not keep them from their graph."""
    if attribute.is_requested:
        raise error
    advice = RefusalError(f"{error.cause} {outcome}", error.remedies, error.otherwise, is_tried=True)
    report.drop("values in doubt", count, str(advice))
