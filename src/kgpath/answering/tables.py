"""Answering a table of queries or pairs. A bad row is reported, and the rest are answered."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from kgpath.answering.answers import Ranker
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

SCORE_COLUMNS = ["head", "relation", "tail", "score", "probability", "known", "head_id", "tail_id", "line"]
_REPORTED = 20


class Asked(NamedTuple):
    """A row whose names were all found. The end that is asked for is None."""

    line: int
    relation: int
    head: int | None
    tail: int | None


def read_rows(
    stored: StoredRun, table: Any, need: Literal["pairs", "queries"], relation: str | None, columns: Any
) -> tuple[list[Asked], list[dict[str, Any]]]:
    """The good rows of a file, DataFrame or list of tuples, and the line and fault of each bad one."""
    from kgpath.data.readers import read_queries

    rows = read_queries(pd.DataFrame(table) if isinstance(table, list | tuple) else table, need=need, columns=columns)
    if relation is not None or not (rows["relation"] != "").any():
        stored.relation(relation)  # a fault that would spoil every row is raised once
    good, faults = [], []
    for row in rows.to_dict("records"):
        try:
            good.append(_find(stored, row, need, relation))
        except InputError as error:
            faults.append({"line": int(row["line"]), "error": str(error)})
    if faults and not good:
        raise InputError(f"No row could be answered. Line {faults[0]['line']}: {faults[0]['error']}")
    for fault in faults[:_REPORTED]:
        notice(f"Line {fault['line']} is skipped. {fault['error']}")
    if len(faults) > _REPORTED:
        notice(f"{len(faults) - _REPORTED:,} more lines are skipped.")
    return good, faults


def score_rows(stored: StoredRun, rows: list[Asked]) -> pd.DataFrame:
    """A table of `SCORE_COLUMNS`, in the order of the rows."""
    by_relation = defaultdict(list)
    for row in rows:
        by_relation[row.relation].append(row)

    def scored() -> Iterator[tuple]:
        entities = stored.data.entities
        for relation, own in by_relation.items():
            pairs = np.array([(row.head, row.tail) for row in own], dtype=np.int64)
            name = stored.data.relations[relation]
            for row, (head, tail), *result in zip(
                own, pairs, *Ranker.of(stored, relation, "pair").score_pairs(pairs), strict=True
            ):
                yield (
                    entities[head],
                    name,
                    entities[tail],
                    *result,
                    entities.keys[head],
                    entities.keys[tail],
                    row.line,
                )

    return pd.DataFrame(scored(), columns=SCORE_COLUMNS).sort_values("line", kind="stable", ignore_index=True)


def _find(stored: StoredRun, row: Any, need: str, relation: str | None) -> Asked:
    given = bool(row["head"]) + bool(row["tail"])
    if need == "pairs" and given < 2:
        raise InputError("It needs both a head and a tail.")
    if need == "queries" and given != 1:
        raise InputError("It needs either a head or a tail, with the other empty or `?`.")
    head, tail = (stored.data.entities.find(row[end]) if row[end] else None for end in ("head", "tail"))
    return Asked(int(row["line"]), stored.relation(row["relation"] or relation), head, tail)
