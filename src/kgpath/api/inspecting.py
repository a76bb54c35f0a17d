"""What `Run` shows of its models: attention, flow, paths and the history of training."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import pandas as pd

from kgpath.answering import flows, path_table
from kgpath.answering.export.rule_text import WRITERS, Rule
from kgpath.answering.presentation.display import ATTENTION_COLUMNS, AnswerTable
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, check_top
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

if TYPE_CHECKING:
    from kgpath.training.inspection import Inspector

_AGENTS_KEPT = 12
"""As many as a report covers."""


def inspectors(run: StoredRun) -> Callable[[int], "Inspector"]:
    """A function that loads the trained agent of a relation, and keeps the latest ones."""

    @lru_cache(maxsize=_AGENTS_KEPT)
    def load_agent(relation: int) -> "Inspector":
        from kgpath.training.inspection import Inspector  # only now, since reading a run needs no torch

        return Inspector(run, relation)

    return load_agent


def is_of_flow(run: StoredRun, relation: str | None, of: str | None) -> bool:
    """Whether the attention that is asked for is the flow network's, and not the agent's."""
    if of not in (None, "agent", "flow"):
        raise InputError(f'There is no attention of {of!r}. Choose "agent" or "flow".')
    return of == "flow" or (of is None and flows.is_default_attention(run, run.relation(relation)))


def flow_attention(run: StoredRun, entity: str, relation: str | None) -> pd.DataFrame:
    """The table of `Run.attention`, for the flow network."""
    rows = flows.first_step(run, run.relation(relation), run.data.entities.find(entity))
    return AnswerTable(rows, columns=ATTENTION_COLUMNS)


def flow_edges(run: StoredRun, head: str | None, tail: str | None, relation: str | None) -> pd.DataFrame:
    """The table of `Run.flow`."""
    if (head is None) == (tail is None):
        raise InputError("The mass flows from one entity. Give either a head or a tail.")
    relation, head, tail = run.data.relations.oriented(relation, head, tail)
    entity = run.data.entities.find(str(head if tail is None else tail))
    return AnswerTable(flows.edges(run, run.relation(relation), entity, backwards=head is None))


def paths(run: StoredRun, relation: str | None, top: int | None) -> pd.DataFrame:
    """The table of `Run.paths`."""
    rows = [path_table.path_row(run, rule) for rule in _rules(run, relation, top)]
    return AnswerTable(rows, columns=path_table.COLUMNS)


def rules_text(run: StoredRun, format: str, relation: str | None, top: int | None) -> str:
    """The text of `Run.export_rules`."""
    if format not in WRITERS:
        raise InputError(f"Unknown rule format {format!r}. Choose among {', '.join(WRITERS)}.")
    return WRITERS[format](_rules(run, relation, top), run.data.relations.keys)


def history(run: StoredRun, name: str | None) -> pd.DataFrame:
    """The table of `Run.history`. The relation's `name` may be left out where only one policy was trained."""
    policies = {run.model(relation).policy for relation in _learned(run, name)} - {None}
    if not policies:
        raise InputError(
            f"This run trained no agent, so it has no history. Train with {argument('agent', 'attnpath')}."
        )
    if len(policies) > 1:
        run.relation(name)  # which raises, with the relations to choose among
    return pd.DataFrame(run.folder.read_history(str(policies.pop())))


def learned_relation(run: StoredRun, name: str | None) -> int:
    """The id of one of the run's relations, whose training must not have failed."""
    relation = run.relation(name)
    run.require_learned(relation)
    return relation


def _learned(run: StoredRun, name: str | None) -> list[int]:
    return run.learned() if name is None else [learned_relation(run, name)]


def _rules(run: StoredRun, name: str | None, top: int | None) -> list[Rule]:
    check_top(top, "paths")
    relations = _learned(run, name)
    rules = []
    with progress("relations", len(relations)) as bar:
        for relation in relations:
            rules += path_table.ranked_rules(run, relation, top)
            bar.update()
    return rules
