"""A trained run: its results, its paths and its answers."""

import copy
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from kgpath.answering import caveats
from kgpath.answering.completion import Limits
from kgpath.answering.explanation import Explanation
from kgpath.answering.filtering import Where, allowed_entities
from kgpath.answering.predictions import Predictions, check_question
from kgpath.answering.presentation import display
from kgpath.api import asking, inspecting, saving
from kgpath.api.backdated import Backdated, backdater
from kgpath.api.constraint_table import constraints_of
from kgpath.api.duplicate_table import duplicates_of
from kgpath.api.evidence import Several, with_changes
from kgpath.graph.dataset import Dataset
from kgpath.storage.reviews import default_reviews
from kgpath.storage.source_files import SourceFiles
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, check_top, listed
from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.training.inspection import Inspector


class Run:
    """What `kgpath.train` returns and `kgpath.open_run` opens.

    Wherever a method takes a `relation`, it may be left out if the run holds only one. Wherever it takes
    `evidence`, that stands for the arguments of `on`, such as `graph` and `avoid`. Threads may share a run.

    If the files that it was trained on have changed, its answers say so, and use the facts that those have now.

    Attributes:
        path: Its folder.
    """

    def __init__(self, path: str | Path, *, trust: bool = False, _scratch: object = None) -> None:
        self.path = Path(path).expanduser()
        self._scratch = _scratch  # a temporary folder, which lasts while something refers to it
        self._stored = StoredRun(self.path, trust)
        self._sources = SourceFiles(self._stored)
        self._inspectors = inspecting.inspectors(self._stored)
        self._results = cache(partial(asking.results, self._stored))
        self._backdate = backdater()
        self._backdated: Backdated | None = None

    def __repr__(self) -> str:
        config = self._stored.config
        names = self.relations
        learned = repr(names[0]) if len(names) == 1 else f"{len(names)} relations"
        return f"Run({learned} of {self.data.name!r}, agent={config.agent!r}, reward={config.reward!r})"

    def _repr_html_(self) -> str:
        return display.run(repr(self), self.metrics["overall"])

    @property
    def metrics(self) -> dict[str, Any]:
        """The results, as `kgpath train --json` prints them. A run that `complete` or `audit` made is scored now."""
        return {"data": self._stored.trained_on.name, "run": str(self.path)} | self._results()

    @property
    def data(self) -> Dataset:
        """The graph that it reasons over, with its split."""
        return self._stored.data

    @property
    def relations(self) -> list[str]:
        """The names of the relations that it holds."""
        return [self.data.relations[relation] for relation in self._stored.relations]

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that it was trained with, by section."""
        return copy.deepcopy(self._stored.manifest.settings)

    @property
    def forecasts(self) -> bool:
        """Whether it was trained with `forecast`."""
        return self.forecasts_from is not None

    @property
    def forecasts_from(self) -> str | None:
        """The first date of its test period, from which on its own weights forecast."""
        dating = (self._backdated.whole if self._backdated else self._stored).trained_on.dating
        return None if dating is None or dating.test_from is None else dating.calendar.text(dating.test_from)

    def on(
        self,
        graph: Any = None,
        *,
        add: Any = None,
        remove: Any = None,
        merge: Any = None,
        constraints: str | Path | None = None,
        text: Any = None,
        numbers: Any = None,
        read_as: Several = None,
        encoding: str | None = None,
        separator: str | None = None,
        avoid: Several = None,
        through: Several = None,
        follow: Several = None,
        at: Any = None,
    ) -> "Run":
        """This run with other evidence, without training. The methods that ask it take these arguments too.

        Its `metrics` stay those of the graph that it was trained on. `evaluate()` scores it on the new one.

        Args:
            graph: Another graph. It may have new entities, and new relations, which the flow network answers for.
            add: Facts to add, as a file, a DataFrame or a list of triples. They may be new in the same ways.
            remove: Facts to take out, likewise.
            merge: Pairs of entities, or of relations, that are one, as for `load`.
            constraints: A file of constraints, as for `load`. They take the place of the run's.
            text: Further texts, as for `load`. An entity that has only a text gets answers too.
            numbers: Further numbers, likewise.
            read_as: How to read those that are in doubt, likewise.
            encoding: That of these files, and of any that a later question names, likewise.
            separator: Theirs too.
            avoid: Relations that no walk uses.
            through: Entity types. A walk passes only entities that have one of them.
            follow: Relation paths, written as "a -> b^-1". A walk is along one of them.
            at: A date or a step. Only what held or had happened by then is used, of all this evidence.
        """
        moved = copy.copy(self)
        if self._backdated:  # the date applies last
            moved._stored = self._backdated.whole
            at = self._backdated.at if at is None else at
        if encoding or separator or read_as:
            reading = moved._stored.reading.with_options(encoding=encoding, separator=separator, read_as=read_as)
            moved._stored = moved._stored.with_reading(reading)
        changes = {
            "add": add,
            "remove": remove,
            "merge": merge,
            "constraints": constraints,
            "text": text,
            "numbers": numbers,
        }
        if any(given is not None for given in (graph, *changes.values())) or avoid or through or follow:
            stored = current_run(moved) if graph is None else moved._stored.on(graph)
            moved._stored = with_changes(stored, **changes, avoid=avoid, through=through, follow=follow)
        if at is not None:
            moved._backdated = self._backdate(current_run(moved), at)
            moved._stored = moved._backdated.run
        return moved

    def evaluate(self, *, relation: str | None = None, **evidence: Any) -> dict[str, Any]:
        """Score the stored models again, on the run's held-out facts or on those of a `graph`."""
        moved = self.on(**evidence)
        if moved._backdated and self.forecasts:
            raise InputError(f"Forecasts are scored on the whole test period. Leave out {argument('at')}.")
        stored = moved._stored
        return {"data": stored.data.name, "run": str(self.path), **asking.evaluate(stored, relation)}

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
        among: Any = None,
        where: Where = None,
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
            where: Keeps the answers whose attributes satisfy a condition in DuckDB's SQL, such as
                "country = 'ES' AND runways >= 2". Like `type` and `among`, it changes no probability.
        """
        check_question(head, tail, queries, columns, include_known)
        check_top(top, "answers")
        stored = self._on(evidence, head, relation, tail)
        allowed = allowed_entities(stored, kind=type, among=among, where=where)
        predictions = Predictions(stored, top, allowed, include_known)
        if queries is not None:
            return caveats.noted(stored, predictions.for_table(queries, relation, columns))
        return asking.prediction_table(stored, predictions.named(relation, head, tail))

    def complete(
        self,
        *,
        top: int | None = None,
        min_probability: float | None = None,
        relation: Several = None,
        per_relation: int | None = None,
        mirrors: bool = True,
        among: Any = None,
        where: Where = None,
        cluster: str | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The likeliest missing facts of the whole graph, as `predict` lists them.

        Args:
            top: The most facts. By default 100, or all that reach a given `min_probability`.
            per_relation: The most facts of one relation.
            mirrors: Whether to list facts that only say what a stored one says the other way round.
            among: Keeps the facts whose tail a file or a list names.
            where: Keeps the facts whose tail satisfies a condition, as for `predict`.
            cluster: The address of a Dask scheduler whose workers share the search.
        """
        limits = Limits.checked(top, per_relation, min_probability, mirrors)
        return asking.complete(self._on(evidence, *listed(relation)), listed(relation), limits, among, where, cluster)

    def audit(
        self,
        *,
        top: int = 100,
        relation: Several = None,
        where: Where = None,
        cluster: str | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The stored facts that the rest of the graph speaks against, each with its `fault` and a repair `instead`.

        `attrs["unjudged"]` counts the facts that were not judged in full, by the reason. `where` keeps the facts whose
        tail satisfies a condition, as for `predict`.
        """
        check_top(top, "facts")
        return asking.audit(self._on(evidence, *listed(relation)), listed(relation), top, where, cluster)

    def duplicates(
        self,
        *,
        of: str = "entities",
        top: int | None = None,
        min_probability: float | None = None,
        reviews: Any = None,
        text_model: str | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The pairs of "entities" or "relations" that are probably one, as `kgpath.duplicates` lists them."""
        data, stored = self._graph_on(evidence)
        if reviews is None and default_reviews(self.path).is_file():
            reviews = default_reviews(self.path)
        return duplicates_of(data, of, top, min_probability, reviews, text_model, stored.reading)

    def constraints(
        self, *, relation: Several = None, out: str | Path | None = None, overwrite: bool = False, **evidence: Any
    ) -> pd.DataFrame:
        """What its graph nearly always obeys or is declared to, as `kgpath.constraints` lists and writes it."""
        data, stored = self._graph_on(evidence)
        return constraints_of(data, relation, out, overwrite, stored.sources)

    def forecast(
        self,
        head: str | None = None,
        *,
        at: Any = None,
        relation: Several = None,
        top: int | None = None,
        min_probability: float | None = None,
        **evidence: Any,
    ) -> pd.DataFrame:
        """The likeliest facts of a period, repeats included, as `predict` lists facts, with `at` and `last_seen`.

        It uses only earlier facts. If the run has no weights from before that period, some are first fitted to those.

        Args:
            head: Keeps the facts of one head.
            at: The period's date or step. By default it is the one after the last that has a fact.
            top: The most facts. By default 100, or all that reach a given `min_probability`.
        """
        from kgpath.api.forecast_table import forecast_table  # only now, so that other questions start sooner

        limits = Limits.checked(top, None, min_probability, True)
        return forecast_table(self._on(evidence), at, head, listed(relation), limits)

    def relate(self, head: str, tail: str, *, top: int = 5, **evidence: Any) -> pd.DataFrame:
        """The facts that could join two entities, either way round, as `predict` lists them."""
        check_top(top, "relations")
        return asking.relate(self._on(evidence, head, tail), head, tail, top)

    def score(
        self, pairs: Any, *, relation: str | None = None, columns: Any = None, where: Where = None, **evidence: Any
    ) -> pd.DataFrame:
        """The score and probability of each (head, tail) in a file, a DataFrame or a list.

        `attrs["skipped"]` lists the rows that could not be scored. `where` keeps the pairs whose tail satisfies a
        condition, as for `predict`.
        """
        return asking.score(self._on(evidence, relation), pairs, relation, columns, where)

    def explain(self, head: str, tail: str, *, relation: str | None = None, **evidence: Any) -> Explanation:
        """Take a fact's score apart."""
        return asking.explain(self._on(evidence, head, relation, tail), head, relation, tail)

    def write(self, table: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one of the run's tables in the format that the suffix names, but never over the run or its data.

        Any table can be .csv, .tsv, .json, .jsonl, .parquet or .xlsx. Facts can also be .nt, .ttl, or a folder
        NAME.neo4j of Neo4j's import files. A file that exists is replaced only with `overwrite`, or if kgpath wrote
        it and nobody has edited it since.
        """
        saving.write_table(self._stored, table, Path(path).expanduser(), overwrite)

    def export(
        self,
        *,
        out: str | Path | None = None,
        vectors: str | Path | None = None,
        splits: str | Path | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write the reviewed graph to `out`, the entities' `vectors`, or a folder of `splits`. Returns the files.

        `overwrite` is as for `write`, and holds for the graph and the vectors. Other splits are never replaced.
        """
        stored = self._stored if out is None else current_run(self)
        return saving.export(stored, out, vectors, splits, overwrite)

    def attention(
        self, entity: str, *, relation: str | None = None, of: Literal["agent", "flow"] | None = None
    ) -> pd.DataFrame:
        """Every `neighbor` of `entity`, the `relations` that lead to it and its attention `weight`, heaviest first.

        The weights sum to 1. Those `of` the "agent" are what its policy uses whenever it stands on `entity`; it
        walks without the relation that it learned. Those of the "flow" network share out the mass of the query
        (entity, relation, ?) in its first step. The default is the agent, if the relation has one.
        """
        if inspecting.is_of_flow(self._stored, relation, of):
            return inspecting.flow_attention(self._stored, entity, relation)
        return display.AnswerTable(inspector(self, relation).attention(entity), columns=display.ATTENTION_COLUMNS)

    def flow(
        self, head: str | None = None, tail: str | None = None, *, relation: str | None = None, **evidence: Any
    ) -> pd.DataFrame:
        """Every edge that the flow network follows to find the tails of `head`, or the heads of `tail`.

        A row has the `step`, from 1, the edge's `source`, `relation` and `target`, and the `mass` that it
        carries, of the 1 that the query starts with. Each step's heaviest edges come first.
        """
        return inspecting.flow_edges(self._on(evidence, head, relation, tail), head, tail, relation)

    def paths(self, *, relation: str | None = None, top: int | None = None) -> pd.DataFrame:
        """Each relation's `top` paths, with their frequency, their confidence and who found them."""
        return inspecting.paths(self._stored, relation, top)

    def export_rules(self, format: str, *, relation: str | None = None, top: int | None = None) -> str:
        """The same paths as "anyburl" rules, or as "sparql" or "cypher" queries."""
        return inspecting.rules_text(self._stored, format, relation, top)

    def history(self, *, relation: str | None = None) -> pd.DataFrame:
        """One row for each update of the agent's training."""
        return inspecting.history(self._stored, relation)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Copy the run to the folder `path`, which becomes the `path` of a run that was in a temporary one."""
        destination = Path(path).expanduser()
        saving.copy_run(self._stored, destination, overwrite)
        if is_temporary(self):
            self.path = destination

    def _on(self, evidence: dict[str, Any], *asked: str | None) -> StoredRun:
        """What answers a question about the `asked` names."""
        moved = self.on(**evidence)
        if moved._backdated:
            moved._backdated.check_known(asked)
        return current_run(moved)

    def _graph_on(self, evidence: dict[str, Any]) -> tuple[Dataset, StoredRun]:
        """For a question that asks no model. As of a date, the graph lacks even the names that came later."""
        moved = self.on(**evidence)
        stored = current_run(moved)
        return moved._backdated.data if moved._backdated else stored.data, stored


def open_run(path: str | Path, *, trust: bool = False) -> Run:
    """Open a run's folder. With `trust`, an agent or a predictor that it names as `module:Class` may be imported."""
    return Run(path, trust=trust)


# The rest is for kgpath's own use. They are functions, so that `Run` has only what is public.


def stored_run(run: Run) -> StoredRun:
    """What stands behind a run."""
    return run._stored


def current_run(run: Run) -> StoredRun:
    """What answers a run's questions. It follows the source files, unless the run was given other evidence."""
    if run._stored.moved:
        return run._stored
    current = run._sources.current()
    return current if current.reading is run._stored.reading else current.with_reading(run._stored.reading)


def is_temporary(run: Run) -> bool:
    """Whether its folder goes when the program ends."""
    return run._scratch is not None and run.path.resolve() == run._stored.folder.path


def inspector(run: Run, relation: str | None) -> "Inspector":
    """The trained agent of one relation."""
    run._stored.require_trust("agent")
    if run._stored.moved:
        raise InputError("An agent knows only the entities it was trained on. Ask the run itself, not run.on(graph).")
    return run._inspectors(inspecting.learned_relation(run._stored, relation))
