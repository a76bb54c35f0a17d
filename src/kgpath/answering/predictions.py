"""What `predict` answers, for each kind of question."""

from typing import Any, NamedTuple

import pandas as pd

from kgpath.answering import tables
from kgpath.answering.answers import Ranker
from kgpath.answering.completion import Limits, facts_about, likeliest_facts
from kgpath.answering.obeying import warn_if_forbidden
from kgpath.answering.presentation.display import PREDICTION_COLUMNS, AnswerTable
from kgpath.answering.rows import explained_rows
from kgpath.io.transfer import graph_columns
from kgpath.numerics.arrays import Mask
from kgpath.parallel.threads import ThreadPool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


class Predictions(NamedTuple):
    """The `top` answers among the `allowed` entities. A `relation` of None stands for all of the run's."""

    run: StoredRun
    top: int
    allowed: Mask | None
    include_known: bool

    def rows(self, relation: int | None, head: int | None, tail: int | None) -> list[dict[str, Any]]:
        """Those of the head's tails, of the tail's heads, or with neither, of the likeliest missing facts."""
        run = self.run
        entity = head if tail is None else tail
        if self.allowed is not None and not self.allowed.any():
            return []
        if entity is None:
            relations = run.answerable if relation is None else [relation]
            return likeliest_facts(run, relations, Limits(self.top), self.allowed, ThreadPool(run))
        asked = "tail" if tail is None else "head"
        if relation is None:
            return explained_rows(run, facts_about(run, entity, asked, self.top, self.allowed, self.include_known))
        ranker = Ranker.of(run, relation)
        ask = ranker.tails if asked == "tail" else ranker.heads
        return explained_rows(run, ask(entity, self.top, self.allowed, self.include_known))

    def named(self, relation: str | None, head: str | None, tail: str | None) -> list[dict[str, Any]]:
        """The same by names."""
        relation, head, tail = self.run.data.relations.oriented(relation, head, tail)
        relation_id = self.run.relation_or_all(relation)
        head_id, tail_id = (None if name is None else self.run.data.entities.find(name) for name in (head, tail))
        rows = self.rows(relation_id, head_id, tail_id)
        if not rows and relation_id is not None and (head_id, tail_id) != (None, None):
            warn_if_forbidden(self.run, head_id, relation_id, tail_id)
        return rows

    def for_table(self, queries: Any, relation: str | None, columns: Any) -> pd.DataFrame:
        """The answers to a table of queries, each with its query's `line`."""
        questions, faults = tables.read_rows(self.run, queries, "queries", relation, columns)
        # By relation, so that each one's graph is built once.
        questions.sort(key=lambda question: question.relation or 0)
        answered = [
            row | {"line": question.line}
            for question in questions
            for row in self.rows(question.relation, question.head, question.tail)
        ]
        table = AnswerTable(answered, columns=[*PREDICTION_COLUMNS, "line"])
        table = table.sort_values("line", kind="stable", ignore_index=True)
        table.attrs["skipped"] = faults
        return table


def check_question(head: str | None, tail: str | None, queries: Any, columns: Any, include_known: bool) -> None:
    """Refuse arguments of `predict` that do not go together."""
    given = sum(value is not None for value in (head, tail, queries))
    if given > 1:
        raise InputError("Give one of a head, a tail and a table of queries. For a given pair, use explain or score.")
    if include_known and not given:
        raise InputError("Known answers can be ranked only for a query. Give a head, a tail or a table of them.")
    if columns is not None and queries is None:
        raise InputError(
            f"{argument('columns')} describes the table of {argument('queries')}, which is not given. "
            f"For that of {argument('graph')}, use {graph_columns()}."
        )
