"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.api.run import Run
    from kgpath.data.dataset import Dataset

Data = Annotated[str | None, Option(help="A file, a folder or a data set's name. Default: $KGPATH_DATA, else sample.")]
Columns = Annotated[str | None, Option(metavar="HEAD,RELATION,TAIL", help="The columns, by name or position.")]
Names = Annotated[Path | None, Option(help="A table of the entities' display names and types.")]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Drop rows with a missing field.")]
LeaveOut = Annotated[list[str] | None, Option(metavar="RELATION", help="Drop a relation from the data. Repeats.")]

Seed = Annotated[int | None, Option(help="Default: 0.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Preset = Annotated[str | None, Option("--config", metavar="NAME_OR_FILE", help="A preset, or a YAML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeats.")]

Workers = Annotated[int, Option(min=1, metavar="N", help="Local processes that share the relations.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers share them.")]

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `kgpath train` wrote.")]
Relation = Annotated[str | None, Option(help="Which relation, if the run holds several.")]
Graph = Annotated[str | None, Option(help="Another graph to apply the run to, given as for --data.")]
GraphColumns = Annotated[str | None, Option(metavar="HEAD,RELATION,TAIL", help="Those of --graph. Default: the run's.")]
Trust = Annotated[bool, Option("--trust", help="Allow importing the custom agent or predictor that the run names.")]

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Output = Annotated[Path | None, Option("--out", help="Write a .csv, .tsv, .json, .jsonl or .parquet file.")]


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


def other_graph(run: "Run", graph: str | None, columns: str | None) -> "Dataset | str | None":
    """`--graph`, as the run's methods take it."""
    from kgpath.data.transfer import read_like

    if graph is None and columns is not None:
        raise InputError("--graph-columns describes the file of --graph. Give both, or neither.")
    return graph if graph is None or columns is None else read_like(graph, run.data, columns)
