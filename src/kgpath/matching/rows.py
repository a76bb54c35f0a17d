"""Sparse tables with a row for each record, and comparing pairs of their rows."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import kernel


def term_table(terms: Iterable[Iterable[str]]) -> csr_array:
    """How often each row has each term, `[rows, distinct terms]`."""
    hashed = FeatureHasher(2**31 - 1, input_type="string", alternate_sign=False, dtype=np.float32).transform(terms)
    distinct, columns = np.unique(hashed.indices, return_inverse=True)
    return csr_array((hashed.data, columns, hashed.indptr), (hashed.shape[0], max(len(distinct), 1)))


def one_hot(columns: Ints, width: int) -> csr_array:
    """A row for each of the `columns`, with a 1 there, `[N, width]`."""
    return csr_array((np.ones(len(columns), np.float32), columns, np.arange(len(columns) + 1)), (len(columns), width))


def binary(table: csr_array) -> csr_array:
    return csr_array(table > 0, dtype=np.float32)


def weighted(table: csr_array, weights: Floats) -> csr_array:
    """With each column multiplied by its weight."""
    data = table.data * weights[table.indices].astype(np.float32)
    return csr_array((data, table.indices.copy(), table.indptr.copy()), table.shape)


def uses(table: csr_array, count: int) -> Ints:
    """How many of the first `count` rows have each column, `[columns]`."""
    return np.bincount(table.indices[: table.indptr[count]], minlength=table.shape[1])


def rarest(table: csr_array, popularity: Ints, most: int) -> csr_array:
    """With only that many entries in each row: those whose columns have the least `popularity`."""
    rows = np.arange(table.shape[0]).repeat(np.diff(table.indptr))
    order = np.lexsort((table.indices, popularity[table.indices], rows))
    kept = order[np.arange(len(rows)) - table.indptr[rows] < most]
    return csr_array((table.data[kept], (rows[kept], table.indices[kept])), table.shape)


def tf_idf(table: csr_array, count: int) -> csr_array:
    """Rows of length 1, in which a column weighs more the fewer of the first `count` rows have it."""
    rarity = np.log((count + 2) / (uses(table, count) + 1))
    return csr_array(normalize(weighted(table.log1p(), rarity)))


def dots(left: csr_array, right: csr_array, pairs: Ints) -> Floats:
    """The dot product of each pair's first row in `left` and its second in `right`, `[pairs]`."""
    products = np.zeros(len(pairs), np.float32)
    _fill_dots(_arrays(left), _arrays(right), np.ascontiguousarray(pairs, np.int64), products)
    return products


def cosines(table: csr_array, count: int, pairs: Ints) -> Floats:
    """Those of the rows' `tf_idf`, `[pairs]`."""
    rows = tf_idf(table, count)
    return dots(rows, rows, pairs)


def rare_in_common(table: csr_array, count: int, pairs: Ints, is_counted: Mask | bool = True) -> Floats:
    """The columns that each pair shares, each over the number of other rows that have it, `[pairs]`.

    Only the first `count` rows are counted. The later ones are twins, which are one of those rows and not two.
    """
    users = uses(table, count)
    of_own = dots(weighted(table, is_counted / (users - 1).clip(1)), table, pairs)
    of_twins = dots(weighted(table, is_counted / users.clip(1)), table, pairs)
    return np.where(pairs[:, 0] < count, of_own, of_twins)


def common_columns(table: csr_array, first: int, second: int) -> Ints:
    """The columns that two rows share."""
    return np.intersect1d(columns_of(table, first), columns_of(table, second))


def columns_of(table: csr_array, row: int) -> Ints:
    return table.indices[table.indptr[row] : table.indptr[row + 1]]


def _arrays(table: csr_array) -> tuple[Ints, Ints, Floats]:
    """In the one set of types that the kernel is compiled for."""
    table.sort_indices()
    return table.indptr.astype(np.int64), table.indices.astype(np.int64), table.data.astype(np.float32)


@kernel
def _fill_dots(left: tuple[Ints, Ints, Floats], right: tuple[Ints, Ints, Floats], pairs: Ints, out: Floats) -> None:
    """SciPy would first copy both rows of every pair."""
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    for pair in range(len(pairs)):
        at_left = left_starts[pairs[pair, 0]]
        at_right = right_starts[pairs[pair, 1]]
        left_stop = left_starts[pairs[pair, 0] + 1]
        right_stop = right_starts[pairs[pair, 1] + 1]
        while at_left < left_stop and at_right < right_stop:
            gap = left_columns[at_left] - right_columns[at_right]
            if gap == 0:
                out[pair] += left_values[at_left] * right_values[at_right]
            at_left += gap <= 0
            at_right += gap >= 0
