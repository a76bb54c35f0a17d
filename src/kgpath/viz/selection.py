"""What is shown: which relations of which runs, under what labels, and with what example."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from kgpath.answering import flows
from kgpath.answering.presentation.display import AnswerTable
from kgpath.api.inspecting import is_of_flow
from kgpath.api.run import Run, open_run, stored_run
from kgpath.graph.names import Names
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

OneRun = Run | str | Path
Runs = OneRun | Sequence[OneRun] | Mapping[str, OneRun]
"""A run or its folder, several of them, or several by the labels that they are to have."""
Relations = str | Sequence[str] | None
Whose = Literal["agent", "flow"] | None

_EXAMPLE_EDGES = 12  # the degree of the ideal example


class Subject(NamedTuple):
    """One relation of one run."""

    label: str
    run: Run
    relation: str


def opened(run: OneRun) -> Run:
    """The run, or the one in a folder."""
    if isinstance(run, str | Path):
        return open_run(run)
    if not isinstance(run, Run):
        raise InputError(f"Expected a run, and got {type(run).__name__}. Give what kgpath.train returns, or a folder.")
    return run


def relation_name(run: Run, relation: str | None) -> str:
    """The full name of one of the run's relations."""
    return run.data.relations[stored_run(run).relation(relation)]


def entity_name(run: Run, entity: str) -> str:
    """The full name of an entity of the run's graph."""
    entities = run.data.entities
    return entities[entities.find(entity)]


def has_agent(run: Run, relation: str | None) -> bool:
    """Whether a policy was trained for one of the run's relations."""
    stored = stored_run(run)
    return stored.model(stored.relation(relation)).policy is not None


def has_flow(run: Run, relation: str | None) -> bool:
    """Whether the flow network answers for one of the run's relations."""
    stored = stored_run(run)
    return flows.serves(stored, stored.relation(relation))


def attender(run: Run, relation: str | None, of: Whose = None) -> str:
    """Whose attention `Run.attention` gives, in words."""
    return "flow network" if is_of_flow(stored_run(run), relation, of) else "agent"


def means_all(name: str, relations: Sequence[str]) -> bool:
    """Whether the name is "all", and none of the relations has that name."""
    return str(name).lower() == "all" and name not in relations


def subjects(runs: Runs, relation: Relations = None) -> list[Subject]:
    """The runs' relations, or those named unless one is "all", each with a label that tells it from the rest."""
    if isinstance(runs, Mapping):
        members = [opened(run) for run in runs.values()]
        titles = [str(title) for title in runs]
    elif isinstance(runs, Sequence) and not isinstance(runs, str):
        members = [opened(run) for run in runs]
        titles = _titles(members)
    else:
        members = [opened(runs)]
        titles = [""]
    if not members:
        raise InputError("There is no run to show. Give at least one.")
    held = list(dict.fromkeys(name for run in members for name in run.relations))
    asked = [relation] if isinstance(relation, str) else relation or ()
    if not asked or any(means_all(name, held) for name in asked):
        wanted = held
    elif len(members) == 1:
        wanted = [relation_name(members[0], name) for name in asked]
    else:
        wanted = [held[Names("relation", held).find(name)] for name in asked]

    relations_by_run = [set(run.relations) for run in members]
    chosen = [
        (title, run, name)
        for name in dict.fromkeys(wanted)
        for title, run, relations in zip(titles, members, relations_by_run, strict=True)
        if name in relations
    ]
    if len(set(wanted)) == 1:
        return [Subject(title or name, run, name) for title, run, name in chosen]
    return [Subject(f"{name}, {title}" if title else name, run, name) for title, run, name in chosen]


def trained(chosen: list[Subject]) -> list[Subject]:
    """Those that have an agent. In a run of many relations, one that offers no path has none."""
    if kept := [subject for subject in chosen if has_agent(subject.run, subject.relation)]:
        return kept
    raise InputError(
        "No agent was trained here, so there are no walks and no attention. "
        f"Train with {argument('agent', 'attnpath')}."
    )


def compare_attention(runs: Runs, entity: str, *, relation: Relations = None, of: Whose = None) -> pd.DataFrame:
    """An entity's attention under several relations or runs: a row for each neighbour, and a column for each.

    The neighbours that any column weighs most come first. A weight is missing where that agent has no such
    neighbour, since each walks without the relation that it learned.
    """
    return joined(attention_tables(runs, entity, relation, of))


def attention_tables(runs: Runs, entity: str, relation: Relations, of: Whose = None) -> dict[str, pd.DataFrame]:
    """`Run.attention` of each subject, by its label."""
    return {label: run.attention(entity, relation=name, of=of) for label, run, name in attending(runs, relation, of)}


def attending(runs: Runs, relation: Relations, of: Whose) -> list[Subject]:
    """The subjects whose attention can be compared: all agents, or else all flow networks."""
    chosen = subjects(runs, relation)
    if of == "agent" or (of is None and any(has_agent(run, name) for _, run, name in chosen)):
        return trained(chosen)
    return [subject for subject in chosen if has_flow(subject.run, subject.relation)] or chosen


def joined(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Tables of attention as one, with a column of weights for each."""
    wide = AnswerTable({label: table.set_index("neighbor")["weight"].astype(float) for label, table in tables.items()})
    return wide.iloc[np.argsort(-wide.max(axis=1).to_numpy(), kind="stable")]


def example_entity(run: Run, relation: str) -> str:
    """The head of a training fact that has enough neighbours to be of interest, and few enough to be taken in."""
    data = run.data
    heads = data.pairs(data.relations.find(relation), "train")[:, 0]
    if not len(heads):
        return data.entities[0]
    return data.entities[heads[np.abs(data.training_graph.degree[heads] - _EXAMPLE_EDGES).argmin()]]


def check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"Cannot show the top {top}. Ask for 1 or more.")


def _titles(runs: list[Run]) -> list[str]:
    """Nothing if the relations tell the runs apart, else their methods, numbered where those are alike too."""
    relations = [name for run in runs for name in run.relations]
    methods = [_method(run) for run in runs]
    if len(set(relations)) == len(relations) and len(set(methods)) <= 1:
        return [""] * len(runs)
    uses = Counter(methods)
    return [f"{method} (run {number})" if uses[method] > 1 else method for number, method in enumerate(methods, 1)]


def _method(run: Run) -> str:
    agent = run.settings["agent"]
    reward = run.settings["reward"]
    return agent if reward == "default" else f"{agent} with {reward}"
