"""`Run`'s questions: from names and options to the ids that `answering` takes, and from its rows to a table."""

import time
from typing import Any

import numpy as np
import pandas as pd

from kgpath.answering import caveats, tables
from kgpath.answering.answers import Ranker
from kgpath.answering.completion import Limits, likeliest_facts
from kgpath.answering.explanation import Explanation
from kgpath.answering.filtering import Where, allowed_entities
from kgpath.answering.obeying import warn_if_forbidden
from kgpath.answering.pools import pack_run
from kgpath.answering.presentation.display import AUDIT_COLUMNS, PREDICTION_COLUMNS, AnswerTable
from kgpath.answering.relating import relations_between
from kgpath.parallel import open_pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.messages import notice


def prediction_table(run: StoredRun, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows of facts as `predict` lists them, with the caveats of their relations."""
    return caveats.noted(run, AnswerTable(rows, columns=PREDICTION_COLUMNS))


def complete(
    run: StoredRun, names: list[str], limits: Limits, among: Any, where: Where, cluster: str | None
) -> pd.DataFrame:
    """The table of `Run.complete`, for the relations of those `names`."""
    relations = run.several(names)
    allowed = allowed_entities(run, among=among, where=where)
    if allowed is not None and not allowed.any():
        return prediction_table(run, [])
    with open_pool(run, pack_run, cluster=cluster) as pool:
        rows = likeliest_facts(run, relations, limits, allowed, pool)
    return prediction_table(run, rows)


def audit(run: StoredRun, names: list[str], top: int, where: Where, cluster: str | None) -> pd.DataFrame:
    """The table of `Run.audit`, for the relations of those `names`."""
    from kgpath.answering.auditing import doubtful_facts  # only now, so that other questions start sooner
    from kgpath.answering.auditing.history import after_hand_overs, with_history

    run = after_hand_overs(run)
    relations = run.several(names)
    allowed = allowed_entities(run, where=where)
    with open_pool(run, pack_run, cluster=cluster) as pool:
        rows, screened_out = doubtful_facts(run, relations, top, pool, allowed)
    columns = AUDIT_COLUMNS
    if run.data.timeline is not None:
        # A relation may have no fact left, and so no reasoner.
        is_whole = run.manifest.all_relations and (not names or "all" in names)
        rows = with_history(run, rows, range(len(run.data.relations)) if is_whole else relations, top, allowed)
        columns = [*AUDIT_COLUMNS, "overlaps"]
    table = caveats.noted(run, AnswerTable(rows, columns=columns))
    table.attrs["meaning"] = caveats.AUDIT_MEANING
    table.attrs["unjudged"] = caveats.unjudged(run, relations, screened_out)
    return table


def relate(run: StoredRun, head: str, tail: str, top: int) -> pd.DataFrame:
    """The table of `Run.relate`."""
    entities = run.data.entities
    return prediction_table(run, relations_between(run, entities.find(head), entities.find(tail), top))


def score(run: StoredRun, pairs: Any, relation: str | None, columns: Any, where: Where) -> pd.DataFrame:
    """The table of `Run.score`."""
    asked, skipped = tables.read_rows(run, pairs, "pairs", relation, columns)
    allowed = allowed_entities(run, where=where)
    if allowed is not None:
        asked = [row for row in asked if allowed[row.tail]]
    table = AnswerTable(tables.score_rows(run, asked))
    table.attrs["skipped"] = skipped
    return caveats.noted(run, table)


def explain(run: StoredRun, head_name: str, relation_name: str | None, tail_name: str) -> Explanation:
    """A fact's score with all of its reasons."""
    relation_name, head_name, tail_name = run.data.relations.oriented(relation_name, head_name, tail_name)
    head = run.data.entities.find(head_name)
    tail = run.data.entities.find(tail_name)
    relation = run.relation(relation_name)
    ranker = Ranker.of(run, relation)
    caveats.warn(run, [relation])
    caveats.warn_if_refuted(run, head, relation, tail)
    (explanation,) = ranker.explain_pairs(np.array([[head, tail]]), limit=None)
    if explanation.dates and explanation.dates["ended"]:
        notice(
            f"This fact has ended. It held {explanation.dates['text']}. The probability is that it holds again. "
            f"To judge it while it held, give {argument('at')}."
        )
    else:
        warn_if_forbidden(run, head, relation, tail)
    return explanation


def results(run: StoredRun) -> dict[str, Any]:
    """The metrics that the run holds. If it was saved without any, they are measured."""
    stored = run.folder.read_metrics()
    if "overall" in stored:
        return stored
    from kgpath.training.rescoring import rescore

    return stored | rescore(run, run.relations, run.manifest.all_relations, may_be_empty=True)


def evaluate(run: StoredRun, name: str | None) -> dict[str, Any]:
    """The `seconds` that it took, and the metrics of the relation of that `name`, or else of all."""
    from kgpath.training.rescoring import rescore

    started = time.monotonic()
    relations = run.relations if name is None else [run.relation(run.data.relations.oriented(name, None, None)[0])]
    metrics = rescore(run, relations, name is None and run.manifest.all_relations)
    names = run.trained_on.relations
    failed = {names[relation]: why for relation, why in run.failed.items() if names[relation] in metrics["relations"]}
    if failed:
        metrics["failed"] = failed
    return {"seconds": time.monotonic() - started, **metrics}
