"""A trained run: its results, its paths and its answers."""

import copy
import shutil
import time
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from kgpath.data.dataset import Dataset
from kgpath.reasoning.explanation import Explanation
from kgpath.reasoning.rule_text import WRITERS, Rule
from kgpath.runs import answers, batches, display, path_table
from kgpath.runs.contents import Contents
from kgpath.runs.display import ATTENTION_COLUMNS, PREDICTION_COLUMNS, Table
from kgpath.runs.folder import RunFolder
from kgpath.runs.plugins import AGENTS, NO_AGENT
from kgpath.runs.workspace import check_destination, staged
from kgpath.support.errors import InputError
from kgpath.support.files import writing
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.runs.inspection import Inspector

_AGENTS_KEPT = 12


class Run:
    """What `kgpath.train` returns and `kgpath.open_run` opens.

    Wherever a method takes a `relation`, it may be left out if the run holds only one. A run is not safe to
    use from several threads at once.

    Attributes:
        path: Its folder.
        metrics: The results, as `kgpath train --json` prints them.
    """

    def __init__(self, path: str | Path, *, trust: bool = False, _scratch: object = None) -> None:
        self.path, self._trusted, self._scratch = Path(path).expanduser(), trust, _scratch
        self._contents = Contents(*RunFolder.open(self.path))
        self._inspectors = lru_cache(maxsize=_AGENTS_KEPT)(partial(_new_inspector, self._contents))
        self.metrics: dict[str, Any] = {"data": self.data.name, "run": str(self.path)}
        self.metrics |= self._contents.folder.read_metrics()

    def __repr__(self) -> str:
        config, names = self._contents.config, self.relations
        learned = repr(names[0]) if len(names) == 1 else f"{len(names)} relations"
        return f"Run({learned} of {self.data.name!r}, agent={config.agent!r}, reward={config.reward!r})"

    def _repr_html_(self) -> str:
        return display.run(repr(self), self.metrics["overall"])

    @property
    def data(self) -> Dataset:
        return self._contents.data

    @property
    def relations(self) -> list[str]:
        """The names of the relations that it holds."""
        return [self.data.relations[relation] for relation in self._contents.relations]

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that it was trained with, by section."""
        return copy.deepcopy(self._contents.manifest["settings"])

    def on(self, graph: Any) -> "Run":
        """This run applied to another graph with the same relations, new entities included, without training.

        Its `metrics` stay those of the graph that it was trained on. `evaluate()` scores it on the new one.
        """
        moved = copy.copy(self)
        moved._contents = self._contents.on(graph)
        return moved

    def evaluate(self, *, relation: str | None = None, graph: Any = None) -> dict[str, Any]:
        """Score the stored models again, on the run's held-out facts or on those of `graph`."""
        started, contents = time.monotonic(), self._on(graph)
        if not contents.moved:
            self._require_trust()
        results = contents.evaluate(self._some(relation), relation is None and self._contents.manifest["all_relations"])
        if failed := {
            name: why for name, why in self.metrics.get("failed", {}).items() if name in results["relations"]
        }:
            results["failed"] = failed
        return {
            "data": contents.data.name,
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
                "Give one of a head, a tail and a table of queries. To judge a pair, use explain or score."
            )
        if include_known and head is None and tail is None and queries is None:
            raise InputError("Known answers can be ranked only for a query. Give a head, a tail or a table of them.")
        if columns is not None and queries is None:
            raise InputError("--columns describes the table of --queries. For that of --graph, use --graph-columns.")
        _check_top(top, "answers")
        contents = self._on(graph)
        entities = contents.data.entities
        allowed = np.full(len(entities), type is None)
        if type is not None:
            allowed[entities.of_type(type)] = True

        def rows(relation: int, head: int | None, tail: int | None) -> list[dict[str, Any]]:
            tails, heads, _ = contents.rankers(relation)
            if head is not None:
                found = answers.answer(tails, head, top, allowed, include_known)
            elif tail is not None:
                found = answers.answer(heads, tail, top, allowed, include_known)
            else:
                found = answers.missing_facts(tails, heads, top, allowed)
            return answers.prediction_rows(contents.data, relation, found)

        if queries is None:
            ends = (None if name is None else entities.find(name) for name in (head, tail))
            return Table(rows(contents.relation(relation), *ends), columns=PREDICTION_COLUMNS)
        asked, faults = batches.read_rows(contents, queries, "queries", relation, columns)
        # By relation, so that each one's rankers are built once.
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
        contents = self._on(graph)
        asked, faults = batches.read_rows(contents, pairs, "pairs", relation, columns)
        table = Table(batches.score_rows(contents, asked))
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
        contents = self._on(graph)
        ends = [contents.data.entities.find(name) for name in (head, tail)]
        backwards = asked == "head"
        rankers = contents.rankers(contents.relation(relation))
        if asked == "pair" and rankers.pairs is not rankers.tails:
            notice("This is the probability that `score` gives. For that of `predict --head`, add --asked tail.")
        return answers.explain_pair(getattr(rankers, f"{asked}s"), ends[backwards], ends[not backwards])

    def attention(self, entity: str, *, relation: str | None = None) -> pd.DataFrame:
        """Every `neighbor` of `entity`, the `relations` that lead to it and its attention `weight`, heaviest first.

        These are the weights that the trained policy uses whenever it stands on `entity`, and they sum to 1.
        The agent walks without the relation that it learned, so that relation makes no neighbours.
        """
        return Table(inspector(self, relation).attention(entity), columns=ATTENTION_COLUMNS)

    def paths(self, *, relation: str | None = None, top: int | None = None) -> pd.DataFrame:
        """Each relation's `top` paths, with their frequency, their confidence and who found them."""
        model, graph = self._contents.model, self._contents.trained_on.evidence(self._contents.relations[0], "train")
        rows = [path_table.path_row(model(rule.relation), graph, rule) for rule in self._rules(relation, top)]
        return Table(rows, columns=path_table.COLUMNS)

    def export_rules(self, format: str, *, relation: str | None = None, top: int | None = None) -> str:
        """The same paths as "anyburl" rules, or as "sparql" or "cypher" queries."""
        if format not in WRITERS:
            raise InputError(f"Unknown rule format {format!r}. Choose among {', '.join(WRITERS)}.")
        return "".join(WRITERS[format](rule, self.data.relations.keys) + "\n" for rule in self._rules(relation, top))

    def history(self, *, relation: str | None = None) -> pd.DataFrame:
        """One row for each update of the agent's training."""
        contents = self._contents
        policies = {contents.model(one).policy for one in self._some(relation)} - {None}
        if not policies:
            raise InputError("This run trained no agent, so it has no history. Train with --agent attnpath.")
        if len(policies) > 1:
            contents.relation(relation)
        return pd.DataFrame(contents.folder.read_history(str(policies.pop())))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Copy the run to the folder `path`, which becomes the `path` of a run that was in a temporary one."""
        if self._contents.moved:
            raise InputError("A run is saved with the graph it was trained on. Save the run itself, not run.on(graph).")
        folder, destination = self._contents.folder, Path(path).expanduser()
        check_destination(destination, overwrite)
        with staged(destination, "copy", overwrite) as workspace, writing(destination):
            for name, checksum in folder.checksums.items():
                (workspace.folder.path / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder.checked(name), workspace.folder.path / name)
                workspace.folder.checksums[name] = checksum
            workspace.folder.write_manifest(self._contents.manifest)
        if self._scratch and self.path.resolve() == folder.path:
            self.path, self.metrics = destination, self.metrics | {"run": str(destination)}

    def _on(self, graph: Any) -> Contents:
        return self._contents if graph is None else self._contents.on(graph)

    def _some(self, relation: str | None) -> list[int]:
        return self._contents.relations if relation is None else [self._contents.relation(relation)]

    def _rules(self, relation: str | None, top: int | None) -> list[Rule]:
        _check_top(top, "paths")
        contents = self._contents
        return [
            rule
            for one in self._some(relation)
            for rule in path_table.ranked_rules(
                contents.model(one), contents.trained_on.evidence(one, "train"), contents.config.reasoner, top
            )
        ]

    def _require_trust(self) -> None:
        """Called before the agent's class is loaded, since importing a module runs its code."""
        agent = self._contents.config.agent
        if not self._trusted and agent not in (*AGENTS, NO_AGENT):
            raise InputError(
                f"This needs the run's own agent, {agent!r}, and importing it runs its code. "
                "If you trust that module, add --trust (in Python, trust=True)."
            )


def open_run(path: str | Path, *, trust: bool = False) -> Run:
    """Open a run's folder. With `trust`, an agent that it names as `module:Class` may be imported."""
    return Run(path, trust=trust)


def contents_of(run: Run) -> Contents:
    """What stands behind a run, for kgpath's own use. It is not part of the public API."""
    return run._contents


def inspector(run: Run, relation: str | None) -> "Inspector":
    """The trained agent of one relation, for kgpath's own figures. It is not part of the public API."""
    run._require_trust()
    if run._contents.moved:
        raise InputError("An agent knows only the entities it was trained on. Ask the run itself, not run.on(graph).")
    return run._inspectors(run._contents.relation(relation))


def _check_top(top: int | None, what: str) -> None:
    if top is not None and top < 1:
        raise InputError(f"Cannot list the top {top} {what}. Ask for 1 or more.")


def _new_inspector(contents: Contents, relation: int) -> "Inspector":
    # Only now, since reading a run needs no torch.
    from kgpath.runs.inspection import Inspector

    return Inspector(contents, relation)
