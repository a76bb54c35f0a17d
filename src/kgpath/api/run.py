"""A trained run: its results, its paths and its answers."""

import copy
import shutil
import time
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from kgpath.answering import display, flows, path_table, tables
from kgpath.answering.answers import Ranker, prediction_rows
from kgpath.answering.display import ATTENTION_COLUMNS, PREDICTION_COLUMNS, Table
from kgpath.answering.explanation import Explanation
from kgpath.answering.rule_text import WRITERS, Rule
from kgpath.data.dataset import Dataset
from kgpath.data.transfer import graph_columns
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.workspace import check_destination, staged
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import writing
from kgpath.support.messages import notice
from kgpath.training.rescoring import rescore

if TYPE_CHECKING:
    from kgpath.training.inspection import Inspector

_AGENTS_KEPT = 12


class Run:
    """What `kgpath.train` returns and `kgpath.open_run` opens.

    Wherever a method takes a `relation`, it may be left out if the run holds only one. Threads may share
    a run.

    Attributes:
        path: Its folder.
        metrics: The results, as `kgpath train --json` prints them.
    """

    def __init__(self, path: str | Path, *, trust: bool = False, _scratch: object = None) -> None:
        self.path, self._scratch = Path(path).expanduser(), _scratch
        self._stored = StoredRun(self.path, trust)
        self._inspectors = lru_cache(maxsize=_AGENTS_KEPT)(partial(_new_inspector, self._stored))
        self.metrics: dict[str, Any] = {"data": self.data.name, "run": str(self.path)}
        self.metrics |= self._stored.folder.read_metrics()

    def __repr__(self) -> str:
        config, names = self._stored.config, self.relations
        learned = repr(names[0]) if len(names) == 1 else f"{len(names)} relations"
        return f"Run({learned} of {self.data.name!r}, agent={config.agent!r}, reward={config.reward!r})"

    def _repr_html_(self) -> str:
        return display.run(repr(self), self.metrics["overall"])

    @property
    def data(self) -> Dataset:
        return self._stored.data

    @property
    def relations(self) -> list[str]:
        """The names of the relations that it holds."""
        return [self.data.relations[relation] for relation in self._stored.relations]

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that it was trained with, by section."""
        return copy.deepcopy(self._stored.manifest.settings)

    def on(self, graph: Any) -> "Run":
        """This run applied to another graph with the same relations, new entities included, without training.

        Its `metrics` stay those of the graph that it was trained on. `evaluate()` scores it on the new one.
        """
        moved = copy.copy(self)
        moved._stored = self._stored.on(graph)
        return moved

    def evaluate(self, *, relation: str | None = None, graph: Any = None) -> dict[str, Any]:
        """Score the stored models again, on the run's held-out facts or on those of `graph`."""
        started, stored = time.monotonic(), self._on(graph)
        results = rescore(stored, self._some(relation), relation is None and stored.manifest.all_relations)
        if failed := {
            name: why for name, why in self.metrics.get("failed", {}).items() if name in results["relations"]
        }:
            results["failed"] = failed
        return {
            "data": stored.data.name,
            "run": str(self.path),
            "seconds": time.monotonic() - started,
            **results,
        }

    def predict(
        self,
        head: str | None = None,
        tail: str | None = None,
        *,
        relation: str | None = None,
        top: int = 10,
        type: str | None = None,
        include_known: bool = False,
        queries: Any = None,
        columns: Any = None,
        graph: Any = None,
    ) -> pd.DataFrame:
        """The `top` new tails of `head`, or heads of `tail`, or with neither the likeliest missing facts.

        Args:
            type: Keeps the answers of one entity type.
            include_known: Also ranks the answers that the graph has, each with its own edge hidden.
            queries: A file or DataFrame of many queries, read with `columns`. Each answer then has its
                query's `line`, and `attrs["skipped"]` lists the rows that could not be answered.
            graph: Another graph to reason over, as for `on`.
        """
        if sum(given is not None for given in (head, tail, queries)) > 1:
            raise InputError(
                "Give one of a head, a tail and a table of queries. For a given pair, use explain or score."
            )
        if include_known and head is None and tail is None and queries is None:
            raise InputError("Known answers can be ranked only for a query. Give a head, a tail or a table of them.")
        if columns is not None and queries is None:
            raise InputError(
                f"{argument('columns')} describes the table of {argument('queries')}, which is not given. "
                f"For that of {argument('graph')}, use {graph_columns()}."
            )
        _check_top(top, "answers")
        stored = self._on(graph)
        entities = stored.data.entities
        allowed = np.full(len(entities), type is None)
        if type is not None:
            allowed[entities.of_type(type)] = True

        def rows(relation: int, head: int | None, tail: int | None) -> list[dict[str, Any]]:
            ranker = Ranker.of(stored, relation, "tail" if tail is None else "head")
            if (entity := head if tail is None else tail) is None:
                found = ranker.missing_facts(top, allowed)
            else:
                found = ranker.answers(entity, top, allowed, include_known)
            return prediction_rows(stored.data, relation, found)

        if queries is None:
            ends = (None if name is None else entities.find(name) for name in (head, tail))
            return Table(rows(stored.relation(relation), *ends), columns=PREDICTION_COLUMNS)
        asked, faults = tables.read_rows(stored, queries, "queries", relation, columns)
        # By relation, so that each one's graph is built once.
        answered = [
            row | {"line": one.line} for one in sorted(asked, key=lambda one: one.relation) for row in rows(*one[1:])
        ]
        table = Table(answered, columns=[*PREDICTION_COLUMNS, "line"])
        table = table.sort_values("line", kind="stable", ignore_index=True)
        table.attrs["skipped"] = faults
        return table

    def score(self, pairs: Any, *, relation: str | None = None, columns: Any = None, graph: Any = None) -> pd.DataFrame:
        """The score and probability of each (head, tail) in a file, a DataFrame or a list.

        `attrs["skipped"]` lists the rows that could not be scored.
        """
        stored = self._on(graph)
        asked, faults = tables.read_rows(stored, pairs, "pairs", relation, columns)
        table = Table(tables.score_rows(stored, asked))
        table.attrs["skipped"] = faults
        return table

    def explain(
        self,
        head: str,
        tail: str,
        *,
        relation: str | None = None,
        asked: Literal["pair", "tail", "head"] = "pair",
        graph: Any = None,
    ) -> Explanation:
        """Take a fact's score apart. By default that is the score that `score` gives.

        `asked="head"` explains it as an answer of `predict(tail=...)`, and "tail" as one of `predict(head=...)`.
        "tail" and "pair" differ only where the data has labelled false pairs.
        """
        if asked not in ("pair", "tail", "head"):
            raise InputError(f'Cannot ask for {asked!r}. Choose "pair", "tail" or "head".')
        stored = self._on(graph)
        ends = [stored.data.entities.find(name) for name in (head, tail)]
        chosen = stored.relation(relation)
        ranker = Ranker.of(stored, chosen, asked)
        if asked == "pair" and ranker.stack is not stored.reasoner(chosen)[0]:
            notice(
                "This is the probability that `score` gives. "
                f"For that of `predict` with a head, add {argument('asked', 'tail')}."
            )
        entity, answer = ends[::-1] if asked == "head" else ends
        return ranker.explain(entity, answer)

    def attention(
        self, entity: str, *, relation: str | None = None, of: Literal["agent", "flow"] | None = None
    ) -> pd.DataFrame:
        """Every `neighbor` of `entity`, the `relations` that lead to it and its attention `weight`, heaviest first.

        The weights sum to 1. Those `of` the "agent" are what its policy uses whenever it stands on `entity`; it
        walks without the relation that it learned. Those of the "flow" network share out the mass of the query
        (entity, relation, ?) in its first step. The default is the agent, if the relation has one.
        """
        if of not in (None, "agent", "flow"):
            raise InputError(f'There is no attention of {of!r}. Choose "agent" or "flow".')
        stored = self._stored
        if of == "flow" or (of is None and flows.is_default_attention(stored, stored.relation(relation))):
            rows = flows.first_step(stored, stored.relation(relation), stored.data.entities.find(entity))
            return Table(rows, columns=ATTENTION_COLUMNS)
        return Table(inspector(self, relation).attention(entity), columns=ATTENTION_COLUMNS)

    def flow(self, head: str | None = None, tail: str | None = None, *, relation: str | None = None) -> pd.DataFrame:
        """Every edge that the flow network follows to find the tails of `head`, or the heads of `tail`.

        A row has the `step`, from 1, the edge's `source`, `relation` and `target`, and the `mass` that it
        carries, of the 1 that the query starts with. Each step's heaviest edges come first.
        """
        if (head is None) == (tail is None):
            raise InputError("The mass flows from one entity. Give either a head or a tail.")
        stored = self._stored
        entity = stored.data.entities.find(str(head if tail is None else tail))
        return Table(flows.edges(stored, stored.relation(relation), entity, backwards=head is None))

    def paths(self, *, relation: str | None = None, top: int | None = None) -> pd.DataFrame:
        """Each relation's `top` paths, with their frequency, their confidence and who found them."""
        rows = [path_table.path_row(self._stored, rule) for rule in self._rules(relation, top)]
        return Table(rows, columns=path_table.COLUMNS)

    def export_rules(self, format: str, *, relation: str | None = None, top: int | None = None) -> str:
        """The same paths as "anyburl" rules, or as "sparql" or "cypher" queries."""
        if format not in WRITERS:
            raise InputError(f"Unknown rule format {format!r}. Choose among {', '.join(WRITERS)}.")
        return "".join(WRITERS[format](rule, self.data.relations.keys) + "\n" for rule in self._rules(relation, top))

    def history(self, *, relation: str | None = None) -> pd.DataFrame:
        """One row for each update of the agent's training."""
        stored = self._stored
        policies = {stored.model(one).policy for one in self._some(relation)} - {None}
        if not policies:
            raise InputError(
                f"This run trained no agent, so it has no history. Train with {argument('agent', 'attnpath')}."
            )
        if len(policies) > 1:
            stored.relation(relation)
        return pd.DataFrame(stored.folder.read_history(str(policies.pop())))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Copy the run to the folder `path`, which becomes the `path` of a run that was in a temporary one."""
        if self._stored.moved:
            raise InputError("A run is saved with the graph it was trained on. Save the run itself, not run.on(graph).")
        folder, destination = self._stored.folder, Path(path).expanduser()
        check_destination(destination, overwrite)
        with staged(destination, "copy", overwrite) as workspace, writing(destination):
            for name, checksum in folder.checksums.items():
                (workspace.folder.path / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder.checked(name), workspace.folder.path / name)
                workspace.folder.checksums[name] = checksum
            workspace.folder.write_manifest(self._stored.manifest)
        if self._scratch and self.path.resolve() == folder.path:
            self.path, self.metrics = destination, self.metrics | {"run": str(destination)}

    def _on(self, graph: Any) -> StoredRun:
        return self._stored if graph is None else self._stored.on(graph)

    def _some(self, relation: str | None) -> list[int]:
        return self._stored.relations if relation is None else [self._stored.relation(relation)]

    def _rules(self, relation: str | None, top: int | None) -> list[Rule]:
        _check_top(top, "paths")
        return [rule for one in self._some(relation) for rule in path_table.ranked_rules(self._stored, one, top)]


def open_run(path: str | Path, *, trust: bool = False) -> Run:
    """Open a run's folder. With `trust`, an agent or a predictor that it names as `module:Class` may be imported."""
    return Run(path, trust=trust)


def stored_run(run: Run) -> StoredRun:
    """What stands behind a run, for kgpath's own use. It is not part of the public API."""
    return run._stored


def inspector(run: Run, relation: str | None) -> "Inspector":
    """The trained agent of one relation, for kgpath's own figures. It is not part of the public API."""
    run._stored.require_trust("agent")
    if run._stored.moved:
        raise InputError("An agent knows only the entities it was trained on. Ask the run itself, not run.on(graph).")
    return run._inspectors(run._stored.relation(relation))


def _check_top(top: int | None, what: str) -> None:
    if top is not None and top < 1:
        raise InputError(f"Cannot list the top {top} {what}. Ask for 1 or more.")


def _new_inspector(stored: StoredRun, relation: int) -> "Inspector":
    # Only now, since reading a run needs no torch.
    from kgpath.training.inspection import Inspector

    return Inspector(stored, relation)
