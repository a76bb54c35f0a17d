"""The entities' numbers, dates and other columns, as values that two records may share."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kgpath.graph.names import Names
from kgpath.matching.records import Records
from kgpath.matching.rows import binary, common_columns, uses
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.errors import some_of

_KEPT = 0.6
"""The chance that a twin has one of its original's values, or a word of its text. A round number."""

_KEY_LIKE = 0.9
"""The share of a key's values that are distinct, at least. A round number."""

_CODE_DIGITS = 6
"""A shorter number is taken for an amount."""


class Values:
    """The V distinct pairs of an attribute and a value.

    Attributes:
        table: Which of them each record has, `[R, V]`.
        attributes: The attribute of each, `[V]`.
        users: How many entities have each, `[V]`.
        keys: The attributes whose values are nearly always unique, such as a code.
        is_key: Which values are of those, `[V]`.
    """

    def __init__(self, entities: Names, records: Records, rng: np.random.Generator) -> None:
        rows = _value_rows(entities)
        columns = rows.groupby(["attribute", "value"]).ngroup().to_numpy()
        self.attributes = rows["attribute"].groupby(columns).first().to_numpy(object)
        ones = np.ones(len(rows), np.float32)
        of_entities = csr_array((ones, (rows["entity"].to_numpy(), columns)), (len(entities), len(self.attributes)))
        self.table = inherited(of_entities, records, rng)
        self.users = uses(self.table, records.count)
        self.keys = [name for name, values in rows.groupby("attribute")["value"] if _is_key(entities, name, values)]
        self.is_key = pd.Series(self.attributes).isin(self.keys).to_numpy()

    def name_common(self, pair: Ints, is_counted: Mask) -> str:
        """As a reason: the attributes in which two records agree, by the values that are counted."""
        common = common_columns(self.table, *pair)
        rarest_first = sorted(common[is_counted[common]], key=self.users.__getitem__)
        return f"both have the same {some_of(dict.fromkeys(self.attributes[rarest_first]))}"


def inherited(table: csr_array, records: Records, rng: np.random.Generator) -> csr_array:
    """A table with a row for each entity, as one for each record. A twin has only some of its original's entries."""
    rows = table[records.origin]
    first_of_twins = rows.indptr[records.count]
    rows.data[first_of_twins:] *= rng.random(rows.nnz - first_of_twins) < _KEPT
    return binary(rows)


def _is_key(entities: Names, attribute: str, values: pd.Series) -> bool:
    """Of numbers, only long whole ones of one length are keys, such as barcodes."""
    numbers = entities.attributes.numbers.get(attribute)
    if numbers is not None:
        known = numbers[~np.isnan(numbers)]
        digits = np.log10(known.clip(1)) // 1 + 1
        if (known % 1).any() or np.ptp(digits) or digits[0] < _CODE_DIGITS:
            return False
    return values.nunique() >= _KEY_LIKE * len(values)


def _value_rows(entities: Names) -> pd.DataFrame:
    """Rows of `attribute`, `entity` and `value`, with each value as text."""
    tables = [entities.attributes.strings.to_pandas()]
    for name, values in sorted(entities.attributes.numbers.items()):
        known = np.flatnonzero(~np.isnan(values))
        tables.append(pd.DataFrame({"attribute": name, "entity": known, "value": values[known].astype(str)}))
    return pd.concat(tables, ignore_index=True)
