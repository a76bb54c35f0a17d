"""What two entities' types, numbers, dates, descriptions and other columns say of whether they are one."""

from collections.abc import Iterator

import numpy as np

from kgpath.graph.names import Names
from kgpath.matching.comparison import Comparison
from kgpath.matching.records import Records
from kgpath.matching.rows import cosines, dots, rare_in_common, term_table
from kgpath.matching.twin_scale import TwinScale
from kgpath.matching.values import Values, inherited
from kgpath.matching.words import words_of
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.support.errors import some_of

_SAME_NUMBER = 0.05
"""Sources differ. Numbers agree within this share of their size, or of the attribute's spread."""

_SAME_DATE = 1.0
"""In years. One source may give only the year."""


class AttributeComparer:
    """Compares the records of `entities`."""

    def __init__(self, entities: Names, records: Records, values: Values, rng: np.random.Generator) -> None:
        self._entities = entities
        self._records = records
        self._values = values
        self._rng = rng
        self._dates = sorted(entities.attributes.dates)

    def dates_differ(self, pairs: Ints) -> Mask:
        return self._far_apart(pairs, self._dates, -1).values > 0

    def comparisons(self, pairs: Ints) -> Iterator[Comparison]:
        """Those that the entities have anything for, of pairs `[N, 2]`."""
        entities = self._entities
        attributes = entities.attributes
        if entities.types:
            yield self._types(pairs)
        if len(self._values.attributes):
            yield self._same_values(pairs)
        if self._dates:
            yield self._far_apart(pairs, self._dates, -2)
        if amounts := sorted(attributes.numbers.keys() - {*self._dates, *self._values.keys}):
            yield self._far_apart(pairs, amounts, -1)
        if attributes.texts:
            texts = inherited(term_table(map(words_of, attributes.texts)), self._records, self._rng)
            overlaps = cosines(texts, self._records.count, pairs)
            similar = TwinScale(self._records, pairs).overlap(overlaps**2)
            yield Comparison(similar, 1, lambda row: "their descriptions have words in common")

    def _types(self, pairs: Ints) -> Comparison:
        types = self._entities.types or ()
        table = term_table(filter(None, names.casefold().split("|")) for names in types)
        originals = self._records.origin[pairs]
        both_have_one = (np.diff(table.indptr)[originals] > 0).all(1)
        return Comparison(
            both_have_one & (dots(table, table, originals) == 0),
            -1.5,
            lambda row: f"their types differ: {' and '.join(types[entity] for entity in originals[row])}",
        )

    def _same_values(self, pairs: Ints) -> Comparison:
        """A value counts the less, the more other entities have it."""
        values = self._values
        is_counted = ~values.is_key
        shares = rare_in_common(values.table, self._records.count, pairs, is_counted)
        return Comparison(np.tanh(shares), 3, lambda row: values.name_common(pairs[row], is_counted))

    def _far_apart(self, pairs: Ints, names: list[str], weight: float) -> Comparison:
        """The share of the attributes that both have in which they disagree."""
        attributes = self._entities.attributes
        originals = self._records.origin[pairs]
        compared = np.zeros(len(pairs))
        apart = np.zeros(len(pairs))
        disagreeing = {}
        for name in names:
            values = attributes.numbers[name][originals]
            is_apart = _disagree(values, attributes.numbers[name], name in attributes.dates)
            compared += ~np.isnan(values).any(1)
            apart += is_apart
            disagreeing[name] = np.flatnonzero(is_apart)

        def described(name: str, row: int) -> str:
            values = attributes.numbers[name][originals[row]]
            shown = [f"{value // 1:.0f}" if name in attributes.dates else f"{value:,.10g}" for value in values]
            return f"{name} ({' and '.join(shown)})"

        def reason(row: int) -> str:
            return f"they differ in {some_of(described(name, row) for name in names if row in disagreeing[name])}"

        return Comparison(apart / compared.clip(1), weight, reason)


def _disagree(pairs_of_values: Floats, all_values: Floats, is_date: bool) -> Mask:
    """For values `[N, 2]` of one attribute, `[N]`. An unknown value agrees with any."""
    gaps = np.abs(pairs_of_values[:, 0] - pairs_of_values[:, 1])
    if is_date:
        return gaps > _SAME_DATE
    known = all_values[~np.isnan(all_values)]
    spread = np.ptp(np.quantile(known, [0.25, 0.75])) if len(known) else 0
    return gaps > _SAME_NUMBER * np.maximum(np.abs(pairs_of_values).max(1), spread)
