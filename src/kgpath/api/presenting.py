"""A run's answers in the forms that the commands, the report and the server show. It is not part of the public API."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.answering import caveats, tables
from kgpath.answering.auditing import audited_each
from kgpath.answering.auditing.history import fact_of, with_history
from kgpath.answering.filtering import Where, allowed_entities
from kgpath.answering.predictions import Predictions, check_question
from kgpath.answering.presentation.display import AUDIT_COLUMNS, AnswerTable
from kgpath.api.asking import prediction_table
from kgpath.api.run import Run, current_run, stored_run
from kgpath.io.reading import Reading
from kgpath.numerics.arrays import Ints, among
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices

_LARGEST = 20
"""The relations whose missing share a page states. Each takes a count of its patterns."""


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
    where: Where,
    **evidence: Any,
) -> list[dict[str, Any]]:
    """The rows of `predict` without a DataFrame, which costs as much as a search."""
    check_question(head, tail, None, None, include_known)
    stored = current_run(run.on(**evidence))
    allowed = allowed_entities(stored, kind=type, among=among, where=where)
    rows = Predictions(stored, top, allowed, include_known).named(relation, head, tail)
    caveats.warn(stored, [stored.data.relations.ids[row["relation"]] for row in rows])
    return rows


def explained_facts(run: Run, facts: Any, relation: str | None = None) -> pd.DataFrame:
    """The facts of a table that `score` takes, as `predict` lists them; or as `audit` does, if it wrote the table."""
    stored = current_run(run)
    header = set(_header(facts, stored.reading))
    if {"at", "last_seen"} <= header:
        raise InputError(
            "These are forecasts, and the report would judge them as missing facts. "
            f"Leave out {argument('facts')}: the report of a run that forecasts has its forecasts."
        )
    asked, _ = tables.read_rows(stored, facts, "pairs", relation, None)
    if {"verdict", "instead"} <= header:
        return _audited_facts(stored, pd.DataFrame(asked)[["head", "relation", "tail"]].to_numpy(np.int64))
    return prediction_table(stored, tables.explained_pairs(stored, asked))


def _audited_facts(run: StoredRun, facts: Ints) -> pd.DataFrame:
    """The rows of some facts `[N, 3]`, in their order. One that has ended has a row only if its dates are at fault."""
    if run.data.timeline is None:
        return caveats.noted(run, AnswerTable(audited_each(run, facts.tolist()), columns=AUDIT_COLUMNS))
    current = facts[~among(facts, run.data.not_current.triples)].tolist()
    rows = with_history(run, audited_each(run, current) if current else [], np.unique(facts[:, 1]).tolist())
    by_fact = {fact_of(run, row): row for row in rows}
    rows = [by_fact[fact] for fact in map(tuple, facts.tolist()) if fact in by_fact]
    return caveats.noted(run, AnswerTable(rows, columns=[*AUDIT_COLUMNS, "overlaps"]))


def facts_to_report(
    run: Run,
    relations: list[str],
    head: str | None,
    tail: str | None,
    queries: Path | None,
    facts: Path | None,
    top: int,
) -> pd.DataFrame | None:
    """The facts that `kgpath report` is asked to cover, or None if it is to cover the run."""
    questions = sum(given is not None for given in (head or tail, queries, facts))
    if not questions:
        return None
    if questions > 1 or len(relations) > 1:
        raise InputError("Give one query, --queries or --facts, with at most one --relation.")
    relation = relations[0] if relations else None
    if facts:
        return explained_facts(run, facts, relation)
    if head and tail:
        return explained_facts(run, [(head, tail)], relation) if relation else run.relate(head, tail, top=top)
    return run.predict(head, tail, queries=queries, relation=relation or "all", top=top)


def has_found_paths(run: Run) -> bool:
    """Whether training found some. Otherwise `Run.paths` must mine them, which takes time."""
    stored = stored_run(run)
    return any(stored.model(relation).found for relation in stored.relations)


def _header(facts: Any, reading: Reading) -> list[str]:
    """The names of a table's columns. Facts in any other form have none."""
    from kgpath.io.tables.files import read_table
    from kgpath.io.tables.table import Shape

    if isinstance(facts, pd.DataFrame):
        return list(facts.columns)
    if isinstance(facts, str | Path) and Path(facts).expanduser().is_file():
        with suppress(InputError), collected_notices():
            return list(read_table(facts, Shape(lambda row, _: "head" in row, fields=3), reading).header or ())
    return []


def probability_meaning(run: Run, relation: str | None = None) -> str:
    """A line that says what the probabilities of one relation are of, or else those of the largest."""
    stored = current_run(run)
    if relation is not None:
        return caveats.meaning(stored, [stored.relation(relation)])
    sizes = stored.trained_on.sizes(stored.trained_on.valid)
    return caveats.meaning(stored, sorted(stored.answerable, key=lambda relation: -sizes[relation])[:_LARGEST])
