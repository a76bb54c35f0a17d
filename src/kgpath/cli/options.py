"""The options that several commands share: single ones, and `groups` of them. Each is stated once, here."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kgpath
from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.api.run import Run
    from kgpath.graph.dataset import Dataset

Data = Annotated[
    str | None, Option(help="A file, a folder, an endpoint or a data set's name. Default: $KGPATH_DATA, else sample.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `kgpath train` wrote.")]
Relation = Annotated[str | None, Option(help="Which relation, if the run holds several.")]
Among = Annotated[Path | None, Option(metavar="FILE", help="Keep only the answers that this file lists.")]
Trust = Annotated[bool, Option("--trust", help="Allow importing the custom agent or predictor that the run names.")]

Seed = Annotated[list[int] | None, Option(help="Default: 0.")]
Seeds = Annotated[list[int] | None, Option(help="Default: 0. Repeat it to train once with each.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Preset = Annotated[str | None, Option("--config", metavar="NAME_OR_FILE", help="A preset, or a YAML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeats.")]
TextModel = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="A sentence-transformers model, or ngrams. Default: a small one.")
]
Workers = Annotated[int, Option(min=1, metavar="N", help="Local processes that share the relations.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the work.")]

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that kgpath did not write, or that was edited.")]
Out = Annotated[
    Path | None,
    Option(help="Write .csv, .tsv, .xlsx, .json, .jsonl or .parquet; facts also as .nt, .ttl, .ru, .neo4j or .cypher."),
]


@dataclass(frozen=True)
class TextFileOptions:
    """How all the text files of a command are read."""

    encoding: Annotated[str | None, Option(help="Of files that are not Unicode. Default: Windows-1252.")] = None
    separator: Annotated[str | None, Option(help="One character, tab or space. Default: detected.")] = None


@dataclass(frozen=True)
class AttributeOptions(TextFileOptions):
    """The entities' text and numbers, which come with a graph or are further evidence for a run."""

    text: Annotated[Path | None, Option(metavar="FILE", help="A table of entity and text.")] = None
    numbers: Annotated[
        Path | None, Option(metavar="FILE", help="A table of entity, attribute and value, or with a column for each.")
    ] = None
    read_as: Annotated[
        list[str] | None,
        Option(
            metavar="ATTRIBUTE=HOW",
            help="For numbers and dates in doubt: 1.234,5 or 1,234.5; %d/%m/%Y or the like; year, step, unix or excel; "
            "least, greatest or mean. Repeats.",
        ),
    ] = None


@dataclass(frozen=True)
class CleaningOptions(AttributeOptions):
    """What the user has decided about a graph, which likewise comes with it or is further evidence."""

    merge: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Pairs of entities, or of relations, that are one. The first is kept. Repeats."),
    ] = None
    constraints: Annotated[
        Path | None, Option(metavar="FILE", help="SHACL shapes or OWL characteristics that the graph must obey.")
    ] = None


@dataclass(frozen=True)
class ReadingOptions(CleaningOptions):
    """Those of `kgpath.load`, under the same names."""

    columns: Annotated[
        str | None,
        Option(
            metavar="HEAD,RELATION,TAIL",
            help="The columns, by name or position; or ROLE=COLUMN, as in head=item,tail=2.",
        ),
    ] = None
    sql: Annotated[
        str | None,
        Option(metavar="QUERY", help="Select head, relation and tail from the table `data`, or a folder's files."),
    ] = None
    sparql: Annotated[
        str | None,
        Option(metavar="[QUERY]", help="Read from the endpoint that is given as the data: all, or a SELECT's rows."),
    ] = None
    names: Annotated[Path | None, Option(help="A table of the entities' display names and types.")] = None
    negatives: Annotated[Path | None, Option(metavar="FILE", help="Facts that are known to be false.")] = None
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Drop rows with a missing field.")] = False
    leave_out: Annotated[
        list[str] | None, Option(metavar="RELATION", help="Drop a relation from the data. Repeats.")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.names, self.negatives, self.text, self.numbers, self.constraints, *(self.merge or ())]

    def arguments(self) -> dict[str, Any]:
        """Those that were given, as `load` takes them."""
        given = {name: value for name, value in asdict(self).items() if value is not None and value is not False}
        if self.sparql == "":  # it came without a query
            given["sparql"] = True
        return given

    def load(self, data: str | None) -> "Dataset":
        return kgpath.load(data, **self.arguments())


@dataclass(frozen=True)
class SteeringOptions:
    """Which walks count."""

    avoid: Annotated[list[str] | None, Option(metavar="RELATION", help="A relation that no walk uses. Repeats.")] = None
    through: Annotated[
        list[str] | None, Option(metavar="TYPE", help="Walk only through entities of this type. Repeats.")
    ] = None
    follow: Annotated[
        list[str] | None, Option(metavar="PATH", help="Walk only along this path, as 'a -> b^-1'. Repeats.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """As `train` and `Run.on` take them."""
        return asdict(self)


@dataclass(frozen=True)
class EvidenceOptions(CleaningOptions):
    """Opening a run, and giving it other evidence as `Run.on` does."""

    graph: Annotated[str | None, Option(help="Another graph to apply the run to, given as for --data.")] = None
    graph_columns: Annotated[
        str | None, Option(metavar="HEAD,RELATION,TAIL", help="Those of --graph. Default: the run's.")
    ] = None
    add: Annotated[Path | None, Option(metavar="FILE", help="Facts to add to the graph, without training.")] = None
    remove: Annotated[Path | None, Option(metavar="FILE", help="Facts to take out of it.")] = None
    at: Annotated[str | None, Option(metavar="DATE", help="Use only what held, or had happened, by then.")] = None
    trust: Trust = False

    @property
    def files(self) -> list[Path | str | None]:
        return [self.graph, self.add, self.remove, self.text, self.numbers, self.constraints, *(self.merge or ())]

    def changes(self) -> dict[str, Any]:
        """The arguments of `Run.on` that add to a graph or take from it."""
        names = ("add", "remove", "merge", "constraints", "text", "numbers", "at")
        return {name: getattr(self, name) for name in names}

    def text_options(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "separator": self.separator, "read_as": self.read_as}

    def open(self, folder: Path, steering: SteeringOptions | None = None) -> "Run":
        """The run in the folder, with this evidence."""
        run = kgpath.open_run(folder, trust=self.trust)
        walks = steering.arguments() if steering else {}
        return run.on(self.other_graph(run), **self.changes(), **self.text_options(), **walks)

    def other_graph(self, run: "Run") -> "Dataset | None":
        """That of `--graph`, read as the run's own was unless it has columns of its own."""
        if self.graph is None:
            if self.graph_columns is not None:
                raise InputError("--graph-columns describes the file of --graph. Give both, or neither.")
            return None
        from kgpath.io.reading import Reading
        from kgpath.io.transfer import read_like

        reading = Reading().with_options(**self.text_options())
        return read_like(self.graph, run.data, reading, self.graph_columns, for_command=True)


def checked_settings(assignments: list[str] | None, preset: str | None, **arguments: Any) -> dict[str, Any]:
    """`--set` values, each read as YAML. A bad one is refused now, before the data takes its time to load."""
    from kgpath.config.resolution import chosen_settings, resolve

    settings = dict(map(_key_and_value, assignments or ()))
    resolve(chosen_settings(preset, settings, **arguments))
    return settings


def _key_and_value(assignment: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = assignment.partition("=")
    if equals:
        with suppress(yaml.YAMLError):
            return key.strip(), yaml.safe_load(value)
    raise InputError(f"Cannot read --set {assignment!r}. Write KEY=VALUE, as in train.updates=50.")


def one_seed(given: list[int] | None) -> int | None:
    """`--seed` is a list everywhere, so that a second one is refused and does not silently replace the first."""
    if len(set(given or ())) > 1:
        raise InputError("This command takes one --seed. To train with several, give them to `kgpath train`.")
    return given[0] if given else None
