"""Answering a table of queries or pairs. A bad row is reported, and the rest are answered."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from kgpath.answering.answers import Ranker
from kgpath.answering.rows import prediction_rows
from kgpath.graph.dataset import SPLITS
from kgpath.numerics.arrays import among
from kgpath.probability.logistic import expit
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

SCORE_COLUMNS = ["head", "relation", "tail", "score", "probability", "known", "head_id", "tail_id", "line", "refuted"]

_REPORTED = 20
"""The bad rows that get a notice each."""

Found = TypeVar("Found")


class Asked(NamedTuple):
    """A row whose names were all found. The end that is asked for is None, and so is a relation of "all"."""

    line: int
    relation: int | None
    head: int | None
    tail: int | None


def read_rows(
    run: StoredRun, table: Any, need: Literal["pairs", "queries"], relation: str | None, columns: Any
) -> tuple[list[Asked], list[dict[str, Any]]]:
    """The good rows of a file, DataFrame or list of tuples, and the line and fault of each bad one."""
    from kgpath.io.readers.queries import read_queries

    find_relation = run.relation_or_all if need == "queries" else run.relation
    oriented = run.data.relations.oriented

    def find(row: dict[str, Any]) -> Asked:
        given = bool(row["head"]) + bool(row["tail"])
        if need == "pairs" and given < 2:
            raise InputError("It needs both a head and a tail.")
        if need == "queries" and given != 1:
            raise InputError("It needs either a head or a tail, with the other empty or `?`.")
        head = run.data.entities.find(row["head"]) if row["head"] else None
        tail = run.data.entities.find(row["tail"]) if row["tail"] else None
        name, head, tail = oriented(row["relation"] or relation, head, tail)
        return Asked(int(row["line"]), find_relation(name), head, tail)

    rows = read_queries(
        pd.DataFrame(table) if isinstance(table, list | tuple) else table, run.reading, need=need, columns=columns
    )
    if relation is not None or not (rows["relation"] != "").any():
        find_relation(oriented(relation, None, None)[0])  # a fault that would spoil every row is raised once
    return _find_each(rows, find)


def read_entities(run: StoredRun, table: Any) -> list[int]:
    """The entities in a list, or in the one column of a file or DataFrame."""
    from kgpath.io.readers.queries import read_queries

    def find(row: dict[str, Any]) -> int:
        if row["head"] and row["tail"]:
            raise InputError("It has several columns. List the entities in one.")
        return run.data.entities.find(row["head"] or row["tail"])

    if not isinstance(table, str | Path | pd.DataFrame):
        table = pd.DataFrame({"head": [str(name) for name in table]})
    entities, _ = _find_each(read_queries(table, run.reading, need="queries"), find)
    return entities


def score_rows(run: StoredRun, rows: list[Asked]) -> pd.DataFrame:
    """A table of `SCORE_COLUMNS`, in the order of the rows, with a `pair_score` where the data labels pairs."""
    if not rows:
        return pd.DataFrame(columns=SCORE_COLUMNS)
    table = pd.concat([_scored(run, relation, group) for relation, group in pd.DataFrame(rows).groupby("relation")])
    return table.sort_values("line", kind="stable", ignore_index=True)


def explained_pairs(run: StoredRun, rows: list[Asked]) -> list[dict[str, Any]]:
    """Rows as `predict` gives them, in the order given."""
    explained: dict[int, dict[str, Any]] = {}
    for relation, group in pd.DataFrame(rows).groupby("relation"):
        explanations = Ranker.of(run, relation).explain_pairs(group[["head", "tail"]].to_numpy(np.int64))
        explained |= zip(group.index, prediction_rows(run, relation, explanations), strict=True)
    return [explained[position] for position in range(len(rows))]


def _scored(run: StoredRun, relation: int, rows: pd.DataFrame) -> pd.DataFrame:
    pairs = rows[["head", "tail"]].to_numpy(np.int64)
    ranker = Ranker.of(run, relation)
    scores, is_known = ranker.score_pairs(pairs)
    columns = {
        "relation": run.data.relations[relation],
        "score": scores,
        "probability": expit(scores),
        "known": is_known,
        "line": rows["line"].to_numpy(),
        "refuted": among(pairs, run.refuted(relation, SPLITS)),
    }
    for end, entities in zip(("head", "tail"), pairs.T.tolist(), strict=True):
        columns[end] = [run.data.entities[entity] for entity in entities]
        columns[f"{end}_id"] = [run.data.entities.keys[entity] for entity in entities]
    table = pd.DataFrame(columns, columns=SCORE_COLUMNS)
    classifier = ranker.model.stack.for_pairs()
    if classifier is not ranker.model.stack:
        table["pair_score"] = classifier.score_triples(ranker.graph, np.insert(pairs, 1, ranker.edge_type, axis=1))
    return table


def _find_each(rows: pd.DataFrame, find: Callable[[dict[str, Any]], Found]) -> tuple[list[Found], list[dict[str, Any]]]:
    """What `find` gives for the rows that it takes, and the line and fault of the others, which are reported."""
    found = []
    faults = []
    for row in rows.to_dict("records"):
        try:
            found.append(find(row))
        except InputError as error:
            faults.append({"line": int(row["line"]), "error": str(error)})
    if faults and not found:
        raise InputError(f"No row could be answered. Line {faults[0]['line']}: {faults[0]['error']}")
    for fault in faults[:_REPORTED]:
        notice(f"Line {fault['line']} is skipped. {fault['error']}")
    if len(faults) > _REPORTED:
        notice(f"{len(faults) - _REPORTED:,} more lines are skipped.")
    return found, faults
