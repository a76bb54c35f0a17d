"""A reviewed graph as tables that can take the place of the files that it was read from."""

from typing import Literal

import numpy as np
import pandas as pd

from kgpath.answering.export.exporting import fact_table, with_date_columns, with_descriptions
from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.ledger import Edit, ids_by_key, rows_of
from kgpath.io.left_out import ROLES, SCHEMA
from kgpath.io.updating.edits import decisions_in, edited, unedited, with_decisions
from kgpath.io.updating.same_facts import is_among
from kgpath.storage.reviews import Decision, Decisions
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted

Download = Literal["accepted", "rejected", "graph", "text", "numbers", "merges"]

_MERGE_COLUMNS = ["first", "second", "first_id", "second_id", "of", "inverse", "verdict"]


def downloaded_table(data: Dataset, decisions: Decisions, which: Download) -> pd.DataFrame:
    """The "accepted" facts; all "rejected" ones, false facts included; the "graph"; its attributes; or the "merges".

    The first two say which facts the graph has `stored`, which tells additions from deletions.
    """
    if which in ("text", "numbers"):
        return _attributes(data, which)
    if which == "merges":
        rows = [decisions.named(decision.pair) | {"verdict": decision.verdict} for decision in decisions.merges()]
        return pd.DataFrame(rows, columns=_MERGE_COLUMNS)
    return decided_facts(data, decisions.last_words().on_facts, which)


def decided_facts(data: Dataset, last_words: list[Decision], which: Download) -> pd.DataFrame:
    """The "accepted" facts, the "rejected" ones or the "graph", after the last decision on each fact, oldest first."""
    _check_whole(data, which)
    left_out = (SCHEMA.empty_table() if data.left_out is None else data.left_out).to_pandas()
    true_left_out = left_out.loc[~left_out["refuted"], ROLES]
    stored = pd.concat([fact_table(data, data.facts_ever.triples), true_left_out])
    words = last_words[::-1]
    data = _without_undone(data, words)
    true = pd.concat([fact_table(data, data.facts_ever.triples), true_left_out])
    false = pd.concat([fact_table(data, data.false_facts(*SPLITS).triples), left_out[left_out["refuted"]]])
    standing = [decision for decision in words if decision.verdict]
    decided = pd.DataFrame(_not_overruled(standing, data), columns=list(Decision._fields))
    # The first row of a fact counts, so a decision takes the place of what the data says.
    table = pd.concat([decided, true.assign(verdict="stored"), false.assign(verdict="rejected")])
    table = table.drop_duplicates(ROLES)
    if which == "graph":
        kept = table.loc[table["verdict"] != "rejected", ROLES]
        return with_descriptions(data, with_date_columns(data, kept.sort_values(ROLES)), "label")
    facts = table.loc[table["verdict"] == which, ROLES]
    return facts.assign(stored=pd.MultiIndex.from_frame(facts).isin(pd.MultiIndex.from_frame(stored)))


def _without_undone(data: Dataset, words: list[Decision]) -> Dataset:
    """The data without the decisions that an update has taken in, and that have been taken back since."""
    edits = rows_of(Edit, data.ledger.edits)
    kept = with_decisions(edits, [decision for decision in words if not decision.verdict], data)
    return data if kept == edits else edited(unedited(data), kept, data)


def _not_overruled(standing: list[Decision], data: Dataset) -> list[Decision]:
    """Without the decisions that an update has taken in, and on whose facts a later word has said otherwise."""
    taken_in = decisions_in(rows_of(Edit, data.ledger.edits), data)
    if not taken_in:
        return standing
    are_stored = is_among(ids_by_key(standing, data.entities, data.relations), data.facts_ever.triples)
    kept = []
    for decision, is_stored in zip(standing, are_stored.tolist(), strict=True):
        is_accepted = decision.verdict == "accepted"
        is_new = taken_in.get(decision[:3]) != ("true" if is_accepted else "false", decision.time)
        if is_new or is_stored == is_accepted:
            kept.append(decision)
    return kept


def _check_whole(data: Dataset, which: Download) -> None:
    """Refuse a table that would lack facts which the run did not keep."""
    relations = data.read_with.get("leave_out")
    would_lack = which == "graph" or (which == "rejected" and "negatives" in data.read_with)
    if relations and data.left_out is None and would_lack:
        raise InputError(
            f"This run did not keep the facts of {quoted(relations)}, so the download would lack them. "
            f"Train it again with {argument('overwrite', True)}, which keeps the decisions, and serve that."
        )


def _attributes(data: Dataset, which: Download) -> pd.DataFrame:
    """Rows of entity and text, or of entity, attribute and value."""
    attributes = data.entities.attributes
    keys = data.entities.keys
    if which == "text":
        texts = [(key, text) for key, text in zip(keys, attributes.texts or (), strict=False) if text]
        return pd.DataFrame(texts, columns=["id", "text"])
    numbers = [
        (keys[entity], name, float(values[entity]))
        for name, values in attributes.numbers.items()
        for entity in np.flatnonzero(~np.isnan(values)).tolist()
    ]
    return pd.DataFrame(numbers, columns=["id", "attribute", "value"])
