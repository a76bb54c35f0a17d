"""A run's answers in the forms that the commands, the report and the server show. It is not part of the public API."""

from typing import Any

import pandas as pd

from kgpath.answering import caveats, tables
from kgpath.answering.display import PREDICTION_COLUMNS, Table
from kgpath.answering.predictions import Predictions, candidates, check_question
from kgpath.api.run import Run, stored_run


def predicted_rows(
    run: Run,
    head: str | None,
    tail: str | None,
    *,
    relation: str | None,
    top: int,
    type: str | None,
    include_known: bool,
    among: Any,
    **evidence: Any,
) -> list[dict[str, Any]]:
    """The rows of `predict` without a DataFrame, which costs as much as a search."""
    check_question(head, tail, None, None, include_known)
    stored = stored_run(run.on(**evidence))
    rows = Predictions(stored, top, candidates(stored, type, among), include_known).named(relation, head, tail)
    caveats.warn_of_facts(stored, [(row["head_id"], row["relation"], row["tail_id"]) for row in rows])
    return rows


def explained_facts(run: Run, facts: Any, relation: str | None = None) -> pd.DataFrame:
    """The facts of a table that `score` takes, as `predict` lists them."""
    stored = stored_run(run)
    asked, _ = tables.read_rows(stored, facts, "pairs", relation, None)
    return caveats.noted(stored, Table(tables.explained_pairs(stored, asked), columns=PREDICTION_COLUMNS))


def probability_meaning(run: Run) -> str:
    """A line that says what the run's probabilities are of."""
    return caveats.meaning(stored_run(run))
