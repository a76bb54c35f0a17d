"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, CallbackParam, Context, Option

import kgpath
from kgpath.io.dialect import reading_as
from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.api.run import Run
    from kgpath.graph.dataset import Dataset

Data = Annotated[
    str | None, Option(help="A file, a folder, an endpoint or a data set's name. Default: $KGPATH_DATA, else sample.")
]
Columns = Annotated[
    str | None,
    Option(
        metavar="HEAD,RELATION,TAIL", help="The columns, by name or position; or ROLE=COLUMN, as in head=item,tail=2."
    ),
]
Sql = Annotated[
    str | None,
    Option(metavar="QUERY", help="Select head, relation and tail from the table `data`, or a folder's files."),
]
Sparql = Annotated[
    str | None,
    Option(metavar="[QUERY]", help="Read from the endpoint that is given as the data: all, or a SELECT's rows."),
]
Names = Annotated[Path | None, Option(help="A table of the entities' display names and types.")]
Negatives = Annotated[Path | None, Option(metavar="FILE", help="Facts that are known to be false.")]
Text = Annotated[Path | None, Option(metavar="FILE", help="A table of entity and text.")]
Numbers = Annotated[
    Path | None, Option(metavar="FILE", help="A table of entity, attribute and value, or with a column for each.")
]
TextModel = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="A sentence-transformers model, or ngrams. Default: a small one.")
]


def _for_every_file(context: Context, parameter: CallbackParam, value: Any) -> None:
    """These hold for all that the command reads, so it need not pass them on."""
    context.with_resource(reading_as(**{str(parameter.name): value}))


Encoding = Annotated[
    str | None,
    Option(callback=_for_every_file, expose_value=False, help="Of files that are not Unicode. Default: Windows-1252."),
]
Separator = Annotated[
    str | None,
    Option(callback=_for_every_file, expose_value=False, help="One character, tab or space. Default: detected."),
]
ReadAs = Annotated[
    list[str] | None,
    Option(
        callback=_for_every_file,
        expose_value=False,
        metavar="ATTRIBUTE=HOW",
        help="For numbers in doubt: 1.234,5 or 1,234.5; %d/%m/%Y or the like; least, greatest or mean. Repeats.",
    ),
]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Drop rows with a missing field.")]
LeaveOut = Annotated[list[str] | None, Option(metavar="RELATION", help="Drop a relation from the data. Repeats.")]

Seed = Annotated[list[int] | None, Option(help="Default: 0.")]
Seeds = Annotated[list[int] | None, Option(help="Default: 0. Repeat it to train once with each.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Preset = Annotated[str | None, Option("--config", metavar="NAME_OR_FILE", help="A preset, or a YAML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeats.")]

Workers = Annotated[int, Option(min=1, metavar="N", help="Local processes that share the relations.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the work.")]

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `kgpath train` wrote.")]
Relation = Annotated[str | None, Option(help="Which relation, if the run holds several.")]
Graph = Annotated[str | None, Option(help="Another graph to apply the run to, given as for --data.")]
GraphColumns = Annotated[str | None, Option(metavar="HEAD,RELATION,TAIL", help="Those of --graph. Default: the run's.")]
Add = Annotated[Path | None, Option(metavar="FILE", help="Facts to add to the graph, without training.")]
Remove = Annotated[Path | None, Option(metavar="FILE", help="Facts to take out of it.")]
Among = Annotated[Path | None, Option(metavar="FILE", help="Keep only the answers that this file lists.")]
Avoid = Annotated[list[str] | None, Option(metavar="RELATION", help="A relation that no walk uses. Repeats.")]
Through = Annotated[list[str] | None, Option(metavar="TYPE", help="Walk only through entities of this type. Repeats.")]
Follow = Annotated[list[str] | None, Option(metavar="PATH", help="Walk only along this path, as 'a -> b^-1'. Repeats.")]
Trust = Annotated[bool, Option("--trust", help="Allow importing the custom agent or predictor that the run names.")]

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that kgpath did not write, or that was edited.")]
Output = Annotated[
    Path | None,
    Option(
        "--out",
        help="Write .csv, .tsv, .xlsx, .json, .jsonl or .parquet; facts also as .nt, .ttl, .ru, .neo4j or .cypher.",
    ),
]


def checked_settings(assignments: list[str] | None, preset: str | None, **arguments: Any) -> dict[str, Any]:
    """`--set` values, each read as YAML. A bad one is refused now, before the data takes its time to load."""
    import yaml

    from kgpath.config.resolution import chosen_settings, resolve

    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        try:
            if not equals:
                raise yaml.YAMLError
            settings[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise InputError(f"Cannot read --set {assignment!r}. Write KEY=VALUE, as in train.updates=50.") from None
    resolve(chosen_settings(preset, settings, **arguments))
    return settings


def one_seed(given: list[int] | None) -> int | None:
    if len(set(given or ())) > 1:
        raise InputError("This command takes one --seed. To train with several, give them to `kgpath train`.")
    return given[0] if given else None


def queries(sql: str | None, sparql: str | None) -> dict[str, Any]:
    """`--sql` and `--sparql` as `load` takes them, if they were given. The latter may come without a query."""
    given = {"sql": sql, "sparql": True if sparql == "" else sparql}
    return {name: value for name, value in given.items() if value is not None}


def loaded(
    data: str | None,
    columns: str | None,
    names: Path | None,
    skip_bad_rows: bool,
    leave_out: list[str] | None,
    negatives: Path | None = None,
    **others: Any,
) -> "Dataset":
    reading: dict[str, Any] = {"skip_bad_rows": skip_bad_rows, "leave_out": leave_out or (), "negatives": negatives}
    reading |= others
    return kgpath.load(data, columns=columns, names=names, **reading)


def opened(run: Path, trust: bool, graph: str | None, columns: str | None, **evidence: Any) -> "Run":
    return with_evidence(kgpath.open_run(run, trust=trust), graph, columns, **evidence)


def with_evidence(run: "Run", graph: str | None, columns: str | None, **evidence: Any) -> "Run":
    """The run on `--graph`, read with its `columns`, and with the other arguments of `Run.on`."""
    from kgpath.io.transfer import read_like

    if graph is None and columns is not None:
        raise InputError("--graph-columns describes the file of --graph. Give both, or neither.")
    return run.on(graph if columns is None else read_like(graph, run.data, columns), **evidence)
