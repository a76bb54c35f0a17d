"""A trained run: its results, its paths and its answers."""

import copy
import shutil
import time
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from kgpath.answering import caveats, display, exporting, flows, handover, path_table, tables
from kgpath.answering.answers import Ranker
from kgpath.answering.auditing import doubtful_facts
from kgpath.answering.completion import Limits, likeliest_facts
from kgpath.answering.display import ATTENTION_COLUMNS, AUDIT_COLUMNS, PREDICTION_COLUMNS, Table
from kgpath.answering.explanation import Explanation
from kgpath.answering.pools import pool_for
from kgpath.answering.predictions import Predictions, candidates, check_question
from kgpath.answering.relating import relations_between
from kgpath.answering.rule_text import WRITERS, Rule
from kgpath.graph.dataset import Dataset
from kgpath.storage.source_files import SourceFiles
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.workspace import check_destination, staged
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes, writing

if TYPE_CHECKING:
    from kgpath.training.inspection import Inspector

_AGENTS_KEPT, _LISTED = 12, 100

Several = str | Sequence[str] | None


class Run:
    """What `kgpath.train` returns and `kgpath.open_run` opens.

    Wherever a method takes a `relation`, it may be left out if the run holds only one. Wherever it takes a
    `graph`, it takes the other arguments of `on` too. Threads may share a run.

    If the files that it was trained on have changed, its answers say so, and use the facts that those have now.

    Attributes:
        path: Its folder.
        metrics: The results, as `kgpath train --json` prints them.
    """

    def __init__(self, path: str | Path, *, trust: bool = False, _scratch: object = None) -> None:
        self.path, self._scratch = Path(path).expanduser(), _scratch
        self._stored = StoredRun(self.path, trust)
        self._sources = SourceFiles(self._stored)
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

    def on(
        self,
        graph: Any = None,
        *,
        add: Any = None,
        remove: Any = None,
        text: Any = None,
        numbers: Any = None,
        avoid: Several = None,
        through: Several = None,
        follow: Several = None,
    ) -> "Run":
        """This run with other evidence, without training. The methods that ask it take these arguments too.

        Its `metrics` stay those of the graph that it was trained on. `evaluate()` scores it on the new one.

        Args:
            graph: Another graph with the same relations, new entities included.
            add: Facts to add, as a file, a DataFrame or a list of triples. They may name new entities.
            remove: Facts to take out, likewise.
            text: Further texts, as for `load`. An entity that has only a text gets answers too.
            numbers: Further numbers, likewise.
            avoid: Relations that no walk uses.
            through: Entity types. A walk passes only entities that have one of them.
            follow: Relation paths, written as "a -> b^-1". A walk is along one of them.
        """
        is_changed = any(change is not None for change in (add, remove, text, numbers))
        if graph is None and not (is_changed or avoid or through or follow):
            return copy.copy(self)
        stored = self._current() if graph is None else self._stored.on(graph)
        moved = copy.copy(self)
        data = stored.data
        if is_changed:
            from kgpath.io.changes import changed, with_attributes  # the readers are slow to import

            data = with_attributes(changed(data, add, remove), text, numbers)
        moved._stored = stored.working_on(data.steered(listed(avoid), listed(through), listed(follow)))
        caveats.warn_of_unused(stored, text=text, numbers=numbers)
        return moved

    def evaluate(self, *, relation: str | None = None, graph: Any = None, **evidence: Any) -> dict[str, Any]:
        """Score the stored models again, on the run's held-out facts or on those of `graph`."""
        from kgpath.training.rescoring import rescore

        started = time.monotonic()
        stored = self.on(graph, **evidence)._stored
        results = rescore(stored, self._some(relation), relation is None and stored.manifest.all_relations)
        if failed := {
            name: why for name, why in self.metrics.get("failed", {}).items() if name in results["relations"]
        }:
            results["failed"] = failed
        return {"data": stored.data.name, "run": str(self.path), "seconds": time.monotonic() - started, **results}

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
        among: Any = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The `top` new tails of `head`, or heads of `tail`, or with neither the likeliest missing facts.

        Args:
            relation: One, or "all".
            type: Keeps the answers of one entity type.
            include_known: Also ranks the answers that the graph has, each with its own edge hidden, and those
                that are known to be false.
            queries: A file or DataFrame of many queries, read with `columns`. Each answer then has its
                query's `line`, and `attrs["skipped"]` lists the rows that could not be answered.
            among: Keeps the answers that a file or a list names.
        """
        check_question(head, tail, queries, columns, include_known)
        _check_top(top, "answers")
        stored = self._on(graph, evidence)
        predictions = Predictions(stored, top, candidates(stored, type, among), include_known)
        if queries is not None:
            return caveats.noted(stored, predictions.for_table(queries, relation, columns))
        return caveats.noted(stored, Table(predictions.named(relation, head, tail), columns=PREDICTION_COLUMNS))

    def complete(
        self,
        *,
        top: int | None = None,
        min_probability: float | None = None,
        relation: Several = None,
        per_relation: int | None = None,
        mirrors: bool = True,
        among: Any = None,
        graph: Any = None,
        cluster: str | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The likeliest missing facts of the whole graph, as `predict` lists them.

        Args:
            top: The most facts. By default 100, or all that reach a given `min_probability`.
            per_relation: The most facts of one relation.
            mirrors: Whether to list facts that only say what a stored one says the other way round.
            among: Keeps the facts whose tail a file or a list names.
            cluster: The address of a Dask scheduler whose workers share the search.
        """
        _check_top(top, "facts")
        _check_top(per_relation, "facts of a relation")
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise InputError(f"{argument('min_probability')} must lie between 0 and 1, and is {min_probability}.")
        stored = self._on(graph, evidence)
        top = top or (_LISTED if min_probability is None else None)
        limits = Limits(top, per_relation, min_probability or 0.0, mirrors)
        relations, allowed = stored.several(listed(relation)), candidates(stored, None, among)
        with pool_for(stored, cluster) as pool:
            rows = likeliest_facts(stored, relations, limits, allowed, pool)
        return caveats.noted(stored, Table(rows, columns=PREDICTION_COLUMNS))

    def audit(
        self,
        *,
        top: int = _LISTED,
        relation: Several = None,
        graph: Any = None,
        cluster: str | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The stored facts that the rest of the graph speaks against, each with what it would believe `instead`.

        `attrs["unjudged"]` counts the facts that were not judged in full, by the reason.
        """
        _check_top(top, "facts")
        stored = self._on(graph, evidence)
        relations = stored.several(listed(relation))
        with pool_for(stored, cluster) as pool:
            audit = doubtful_facts(stored, relations, top, pool)
        table = caveats.noted(stored, Table(audit.rows, columns=AUDIT_COLUMNS))
        table.attrs["meaning"] = caveats.AUDIT_MEANING
        table.attrs["unjudged"] = caveats.unjudged(stored, relations, audit.screened_out)
        return table

    def relate(self, head: str, tail: str, *, top: int = 5, graph: Any = None, **evidence: Any) -> pd.DataFrame:
        """The facts that could join two entities, either way round, as `predict` lists them."""
        _check_top(top, "relations")
        stored = self._on(graph, evidence)
        rows = relations_between(stored, stored.data.entities.find(head), stored.data.entities.find(tail), top)
        return caveats.noted(stored, Table(rows, columns=PREDICTION_COLUMNS))

    def score(
        self, pairs: Any, *, relation: str | None = None, columns: Any = None, graph: Any = None, **evidence: Any
    ) -> pd.DataFrame:
        """The score and probability of each (head, tail) in a file, a DataFrame or a list.

        `attrs["skipped"]` lists the rows that could not be scored.
        """
        stored = self._on(graph, evidence)
        asked, faults = tables.read_rows(stored, pairs, "pairs", relation, columns)
        table = Table(tables.score_rows(stored, asked))
        table.attrs["skipped"] = faults
        return caveats.noted(stored, table)

    def explain(
        self, head: str, tail: str, *, relation: str | None = None, graph: Any = None, **evidence: Any
    ) -> Explanation:
        """Take a fact's score apart."""
        stored = self._on(graph, evidence)
        ends, chosen = [stored.data.entities.find(name) for name in (head, tail)], stored.relation(relation)
        ranker = Ranker.of(stored, chosen)
        caveats.warn(stored, [chosen])
        caveats.warn_if_refuted(stored, ends[0], chosen, ends[1])
        return ranker.explain_pairs(np.array([ends]), limit=None)[0]

    def write(self, table: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one of the run's tables in the format that the suffix names, but never over the run or its data.

        Any table can be .csv, .tsv, .json, .jsonl, .parquet or .xlsx. Facts can also be .nt, .ttl, or a folder
        NAME.neo4j of Neo4j's import files. A file that exists is replaced only with `overwrite`, or if kgpath wrote
        it and nobody has edited it since.
        """
        path = Path(path).expanduser()
        handover.check_files(path, self._stored.sources, overwrite, "path")
        handover.write(table, path, self.data)

    def export(
        self, *, vectors: str | Path | None = None, splits: str | Path | None = None, overwrite: bool = False
    ) -> list[Path]:
        """Write the entities' named `vectors` as a table, and the `splits` into a folder. Returns the files.

        `overwrite` is as for `write`, and holds for the vectors. Other splits are never replaced.
        """
        if vectors is None and splits is None:
            raise InputError(f"There is nothing to export. Give {argument('vectors')}, {argument('splits')} or both.")
        files = {} if splits is None else exporting.split_files(self._stored, Path(splits).expanduser())
        if vectors is not None:
            handover.check_path(vectors := Path(vectors).expanduser(), of_facts=False)
            handover.check_files(vectors, self._stored.sources, overwrite, "vectors")
            handover.write(exporting.vector_table(self._stored), vectors, self.data)
        for file, content in files.items():
            write_bytes(file, content)
        return [*filter(None, [vectors]), *files]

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
        stored = self._current()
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
        return WRITERS[format](self._rules(relation, top), self.data.relations.keys)

    def history(self, *, relation: str | None = None) -> pd.DataFrame:
        """One row for each update of the agent's training."""
        stored = self._stored
        policies = {stored.model(one).policy for one in self._learned(relation)} - {None}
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

    def _on(self, graph: Any, evidence: dict[str, Any]) -> StoredRun:
        return self.on(graph, **evidence)._current()

    def _current(self) -> StoredRun:
        """A run that was given other evidence keeps it, whatever becomes of its files."""
        return self._stored if self._stored.moved else self._sources.current()

    def _some(self, relation: str | None) -> list[int]:
        return self._stored.relations if relation is None else [self._stored.relation(relation)]

    def _learned(self, name: str | None) -> list[int]:
        """The relation of that name, which must not have failed, or else all that did not."""
        if name is None:
            return self._stored.learned()
        relation = self._stored.relation(name)
        self._stored.require_learned(relation)
        return [relation]

    def _rules(self, relation: str | None, top: int | None) -> list[Rule]:
        _check_top(top, "paths")
        return [rule for one in self._learned(relation) for rule in path_table.ranked_rules(self._stored, one, top)]


def open_run(path: str | Path, *, trust: bool = False) -> Run:
    """Open a run's folder. With `trust`, an agent or a predictor that it names as `module:Class` may be imported."""
    return Run(path, trust=trust)


def stored_run(run: Run) -> StoredRun:
    """What stands behind a run, for kgpath's own use. It is not part of the public API."""
    return run._stored


def current_run(run: Run) -> StoredRun:
    """What answers a run's questions: it has followed its source files. It is not part of the public API."""
    return run._current()


def is_temporary(run: Run) -> bool:
    """Whether its folder goes when the program ends. It is not part of the public API."""
    return run._scratch is not None and run.path == run._stored.folder.path


def inspector(run: Run, relation: str | None) -> "Inspector":
    """The trained agent of one relation, for kgpath's own figures. It is not part of the public API."""
    run._stored.require_trust("agent")
    if run._stored.moved:
        raise InputError("An agent knows only the entities it was trained on. Ask the run itself, not run.on(graph).")
    chosen = run._stored.relation(relation)
    run._stored.require_learned(chosen)
    return run._inspectors(chosen)


def _check_top(top: int | None, what: str) -> None:
    if top is not None and top < 1:
        raise InputError(f"Cannot list the top {top} {what}. Ask for 1 or more.")


def _new_inspector(stored: StoredRun, relation: int) -> "Inspector":
    # Only now, since reading a run needs no torch.
    from kgpath.training.inspection import Inspector

    return Inspector(stored, relation)
