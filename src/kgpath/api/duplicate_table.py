"""The table of `duplicates`, for a run's graph or any other."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.graph.dataset import Dataset
from kgpath.io.reading import Reading
from kgpath.io.report import counted
from kgpath.storage.reviews import decided_pairs
from kgpath.support.arguments import argument, check_top
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_SQLITE = b"SQLite format 3\0"


def check_listing(of: str, top: int | None, min_probability: float | None) -> None:
    """Refuse what cannot be listed, before any graph is read."""
    if of not in ("entities", "relations"):
        raise InputError(f"{argument('of')} takes entities or relations, and not {quoted([str(of)])}.")
    check_top(top, "pairs")
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise InputError(f"{argument('min_probability')} is a share from 0 to 1, and not {min_probability}.")


def duplicates_of(
    data: Dataset,
    of: str,
    top: int | None,
    min_probability: float | None,
    reviews: Any,
    text_model: str | None,
    reading: Reading,
) -> pd.DataFrame:
    """The table of `kgpath.duplicates`."""
    from kgpath.answering.duplicates import duplicate_table
    from kgpath.matching.decisions import Decided

    check_listing(of, top, min_probability)
    decisions = _decisions(reviews, data, of, reading)
    decisions = decisions[decisions[:, 0] != decisions[:, 1]]  # the others are merged already
    if len(decisions):
        notice(f"Learning from the decisions on {counted(len(decisions), 'pair')}.")
    decided = Decided(decisions[:, :2], decisions[:, 2] == 1, decisions[:, 3] == 1)
    return duplicate_table(data, of, top, min_probability, decided, text_model)


def _decisions(reviews: Any, data: Dataset, of: str, reading: Reading) -> np.ndarray:
    """Rows of two ids, whether they are accepted, and whether as inverses, `[N, 4]`."""
    if reviews is None:
        return np.empty((0, 4), np.int64)
    if _is_review_file(reviews):
        ids = getattr(data, of).ids
        rows = [
            (ids[pair.first], ids[pair.second], pair.verdict == "accepted", pair.inverse)
            for pair in decided_pairs(Path(reviews).expanduser(), data)
            if pair.of == of
        ]
        return np.array(rows, np.int64).reshape(-1, 4)
    from kgpath.io.pairs import read_pairs

    pairs = getattr(read_pairs(reviews, data, reading), of)
    return np.column_stack([pairs.ids, pairs.is_accepted, pairs.is_inverse])


def _is_review_file(reviews: Any) -> bool:
    if not isinstance(reviews, str | Path) or not Path(reviews).expanduser().is_file():
        return False
    with Path(reviews).expanduser().open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
