"""Answering a table of queries or pairs. A bad row is reported, and the rest are answered."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

from kgpath.answering.answers import Ranker
from kgpath.answering.rows import prediction_rows
from kgpath.graph.dataset import SPLITS
from kgpath.numerics.arrays import among
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

SCORE_COLUMNS = ["head", "relation", "tail", "score", "probability", "known", "head_id", "tail_id", "line", "refuted"]
_REPORTED = 20


class Asked(NamedTuple):
    """A row whose names were all found. The end that is asked for is None, and so is a relation of "all"."""

    line: int
    relation: int | None
    head: int | None
    tail: int | None


def read_rows(
    stored: StoredRun, table: Any, need: Literal["pairs", "queries"], relation: str | None, columns: Any
) -> tuple[list[Asked], list[dict[str, Any]]]:
    """The good rows of a file, DataFrame or list of tuples, and the line and fault of each bad one."""
    from kgpath.io.readers.queries import read_queries

    rows = read_queries(pd.DataFrame(table) if isinstance(table, list | tuple) else table, need=need, columns=columns)
    if relation is not None or not (rows["relation"] != "").any():
        _relation(stored, relation, need)  # a fault that would spoil every row is raised once
    good, faults = [], []
    for row in rows.to_dict("records"):
        try:
            good.append(_find(stored, row, need, relation))
        except InputError as error:
            faults.append({"line": int(row["line"]), "error": str(error)})
    _report(faults, bool(good))
    return good, faults


def read_entities(stored: StoredRun, table: Any) -> list[int]:
    """The entities in a list, or in the one column of a file or DataFrame."""
    from kgpath.io.readers.queries import read_queries

    if not isinstance(table, str | Path | pd.DataFrame):
        table = pd.DataFrame({"head": [str(name) for name in table]})
    found, faults = [], []
    for row in read_queries(table, need="queries").to_dict("records"):
        try:
            if row["head"] and row["tail"]:
                raise InputError("It has several columns. List the entities in one.")
            found.append(stored.data.entities.find(row["head"] or row["tail"]))
        except InputError as error:
            faults.append({"line": int(row["line"]), "error": str(error)})
    _report(faults, bool(found))
    return found


def score_rows(stored: StoredRun, rows: list[Asked]) -> pd.DataFrame:
    """A table of `SCORE_COLUMNS`, in the order of the rows, with a `pair_score` where the data labels pairs."""
    table = pd.concat([_scored(stored, relation, own) for relation, own in pd.DataFrame(rows).groupby("relation")])
    return table.sort_values("line", kind="stable", ignore_index=True)


def explained_pairs(stored: StoredRun, rows: list[Asked]) -> list[dict[str, Any]]:
    """Rows as `predict` gives them, in the order given."""
    explained: dict[int, dict[str, Any]] = {}
    for relation, own in pd.DataFrame(rows).groupby("relation"):
        explanations = Ranker.of(stored, relation).explain_pairs(own[["head", "tail"]].to_numpy(np.int64))
        explained |= zip(own.index, prediction_rows(stored, relation, explanations), strict=True)
    return [explained[position] for position in range(len(rows))]


def _scored(stored: StoredRun, relation: int, rows: pd.DataFrame) -> pd.DataFrame:
    pairs, entities = rows[["head", "tail"]].to_numpy(np.int64), stored.data.entities
    ranker = Ranker.of(stored, relation)
    scores, known = ranker.score_pairs(pairs)
    table = {
        "relation": stored.data.relations[relation],
        "score": scores,
        "probability": scipy.special.expit(scores),
        "known": known,
    }
    table |= {"line": rows["line"].to_numpy(), "refuted": among(pairs, stored.refuted(relation, SPLITS))}
    for end, ids in zip(("head", "tail"), pairs.T.tolist(), strict=True):
        table |= {end: [entities[one] for one in ids], f"{end}_id": [entities.keys[one] for one in ids]}
    scored = pd.DataFrame(table, columns=SCORE_COLUMNS)
    if (classifier := ranker.model.stack.for_pairs()) is not ranker.model.stack:
        scored["pair_score"] = classifier.score_triples(ranker.graph, np.insert(pairs, 1, ranker.edge_type, axis=1))
    return scored


def _report(faults: list[dict[str, Any]], any_good: bool) -> None:
    if faults and not any_good:
        raise InputError(f"No row could be answered. Line {faults[0]['line']}: {faults[0]['error']}")
    for fault in faults[:_REPORTED]:
        notice(f"Line {fault['line']} is skipped. {fault['error']}")
    if len(faults) > _REPORTED:
        notice(f"{len(faults) - _REPORTED:,} more lines are skipped.")


def _relation(stored: StoredRun, name: str | None, need: str) -> int | None:
    return stored.relation_or_all(name) if need == "queries" else stored.relation(name)


def _find(stored: StoredRun, row: Any, need: str, relation: str | None) -> Asked:
    given = bool(row["head"]) + bool(row["tail"])
    if need == "pairs" and given < 2:
        raise InputError("It needs both a head and a tail.")
    if need == "queries" and given != 1:
        raise InputError("It needs either a head or a tail, with the other empty or `?`.")
    head, tail = (stored.data.entities.find(row[end]) if row[end] else None for end in ("head", "tail"))
    return Asked(int(row["line"]), _relation(stored, row["relation"] or relation, need), head, tail)
