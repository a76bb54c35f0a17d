"""What two entities' types, numbers, dates, descriptions and other columns say of whether they are one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kgpath.graph.names import Names
from kgpath.matching.comparison import Comparison, some_of
from kgpath.matching.records import Records
from kgpath.matching.rows import binary, common_columns, cosines, dots, term_table, uses, weighted
from kgpath.matching.twin_scale import TwinScale
from kgpath.matching.words import FAINT, Likeness, words_of
from kgpath.numerics.arrays import Floats, Ints, Mask

_KEPT = 0.6
"""The chance that a twin has one of its original's values, or a word of its text. A round number."""

_SAME_NUMBER = 0.05
"""Sources differ. Numbers agree within this share of their size, or of the attribute's spread."""

_KEY_LIKE = 0.9
"""The share of an attribute's values that are distinct, if it identifies entities. A round number."""

_CODE_DIGITS = 6

_SAME_KEY = 10
_OTHER_KEY = -4
"""The log-odds of a key that is shared, and of one that differs. Round numbers, like the next."""

_IN_DOUBT = 0.35
_ROW_NUMBER = 0.25
"""What is left of the first if the pair may be relatives, and of the second if the key may be a row's number."""

_SAME_DATE = 1.0
"""In years. One source may give only the year."""


class AttributeComparer:
    """Compares the records of `entities`.

    Attributes:
        values: Which (attribute, value) each record has, of all that are not its type or its text, `[R, values]`.
    """

    def __init__(self, entities: Names, records: Records, rng: np.random.Generator) -> None:
        self._entities = entities
        self._records = records
        self._rng = rng
        self._dates = sorted(entities.attributes.dates)
        table = _value_table(entities)
        columns = table.groupby(["attribute", "value"]).ngroup().to_numpy()
        self._attributes = table["attribute"].groupby(columns).first().tolist()
        ones = np.ones(len(table), np.float32)
        shape = len(entities), max(len(self._attributes), 1)
        self.values = self._inherited(csr_array((ones, (table["entity"].to_numpy(), columns)), shape))
        self._users = uses(self.values, records.count)
        self._keys = [name for name, values in table.groupby("attribute")["value"] if self._identifies(name, values)]
        self._is_key = np.isin(self._attributes or [""], self._keys)

    def share_a_key(self, pairs: Ints) -> Mask:
        """Which pairs `[N, 2]` have a key that no third entity has, `[N]`."""
        return dots(weighted(self.values, self._is_key & (self._users == 2)), self.values, pairs) > 0

    def key_comparisons(self, pairs: Ints, levels: Ints) -> tuple[Comparison, Comparison]:
        """For and against pairs `[N, 2]`, by the attributes that are nearly always unique, such as a code.

        A key that no two alike names share may be each row's own number, so little follows if it differs.
        """
        differences = np.zeros(len(pairs))
        differing = {}
        for key in self._keys:
            values = weighted(self.values, np.equal(self._attributes, key))
            is_same = dots(values, self.values, pairs) > 0
            differing[key] = (values.sum(1)[pairs] > 0).all(1) & ~is_same
            is_telling = (is_same & ~np.isin(levels, FAINT)).any()
            differences = np.maximum(differences, differing[key] * (1 if is_telling else _ROW_NUMBER))

        # A household shares an address and a surname, and has birthdays of its own.
        is_contradicted = (differences == 1) | (self._far_apart(pairs, self._dates, -1).values > 0)
        trust = np.where((levels == Likeness.SHARED_WORDS) | is_contradicted, _IN_DOUBT, 1)
        return (
            Comparison(
                self.share_a_key(pairs) * trust,
                _SAME_KEY,
                lambda row: self._name_common_values(pairs[row], self._is_key),
            ),
            Comparison(
                differences,
                _OTHER_KEY,
                lambda row: f"each has its own {some_of(key for key in self._keys if differing[key][row])}",
            ),
        )

    def _identifies(self, attribute: str, values: pd.Series) -> bool:
        """Whether it is a key. Of numbers, only long whole ones of one length are, such as barcodes."""
        numbers = self._entities.attributes.numbers.get(attribute)
        if numbers is not None:
            known = numbers[~np.isnan(numbers)]
            digits = np.log10(known.clip(1)) // 1 + 1
            if (known % 1).any() or np.ptp(digits) or digits[0] < _CODE_DIGITS:
                return False
        return values.nunique() >= _KEY_LIKE * len(values)

    def comparisons(self, pairs: Ints) -> Iterator[Comparison]:
        """Those that the entities have anything for, of pairs `[N, 2]`."""
        entities = self._entities
        attributes = entities.attributes
        if entities.types:
            yield self._types(pairs)
        if self._attributes:
            yield self._same_values(pairs)
        if self._dates:
            yield self._far_apart(pairs, self._dates, -2)
        if amounts := sorted(attributes.numbers.keys() - {*self._dates, *self._keys}):
            yield self._far_apart(pairs, amounts, -1)
        if attributes.texts:
            texts = self._inherited(term_table(map(words_of, attributes.texts)))
            overlaps = cosines(texts, self._records.count, pairs)
            similar = TwinScale(self._records, pairs).overlap(overlaps**2)
            yield Comparison(similar, 1, lambda row: "their descriptions have words in common")

    def _inherited(self, table: csr_array) -> csr_array:
        """A table with a row for each entity, as one for each record. A twin has only some of its original's."""
        inherited = table[self._records.origin]
        first_of_twins = inherited.indptr[self._records.count]
        inherited.data[first_of_twins:] *= self._rng.random(inherited.nnz - first_of_twins) < _KEPT
        return binary(inherited)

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
        """A value counts the less, the more other entities have it. Twins are one of its users, and not two."""
        is_counted = ~self._is_key
        of_twins = dots(weighted(self.values, is_counted / self._users.clip(1)), self.values, pairs)
        of_own = dots(weighted(self.values, is_counted / (self._users - 1).clip(1)), self.values, pairs)
        shares = np.where(pairs[:, 0] < self._records.count, of_own, of_twins)
        return Comparison(np.tanh(shares), 3, lambda row: self._name_common_values(pairs[row], is_counted))

    def _name_common_values(self, pair: Ints, is_counted: Mask) -> str:
        common = common_columns(self.values, *pair)
        rarest_first = sorted(common[is_counted[common]], key=self._users.__getitem__)
        return f"both have the same {some_of(dict.fromkeys(self._attributes[value] for value in rarest_first))}"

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


def _value_table(entities: Names) -> pd.DataFrame:
    """Rows of `attribute`, `entity` and `value`, with each value as text."""
    tables = [entities.attributes.strings.to_pandas()]
    for name, values in sorted(entities.attributes.numbers.items()):
        known = np.flatnonzero(~np.isnan(values))
        tables.append(pd.DataFrame({"attribute": name, "entity": known, "value": values[known].astype(str)}))
    return pd.concat(tables, ignore_index=True)
