"""The commands that work on a whole graph: what it lacks, what it has wrong, and how two entities relate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgpath.cli import options as opt
from kgpath.cli import output
from kgpath.cli.delivery import Delivery

if TYPE_CHECKING:
    from kgpath.api.run import Run

Source = Annotated[str, Argument(metavar="RUN_OR_GRAPH", help="A run; or a graph, as for --data, to train on first.")]
Relations = Annotated[list[str] | None, Option(help="A relation to cover. Repeats. Default: all.")]
Save = Annotated[
    Path | None, Option(metavar="RUN", help="Where a graph's run goes. Default: a new folder under runs/.")
]
Preset = Annotated[
    str | None, Option("--config", metavar="NAME_OR_FILE", help="For training on a graph. Default: quick.")
]


def complete(
    source: Source,
    top: Annotated[int | None, Option(min=1, help="Facts to list. Default: 100, or all of --min-probability.")] = None,
    min_probability: Annotated[float | None, Option(min=0, max=1, help="List no fact that is less likely.")] = None,
    relation: Relations = None,
    per_relation: Annotated[int | None, Option(min=1, help="The most facts of one relation.")] = None,
    no_mirrors: Annotated[bool, Option("--no-mirrors", help="Leave out facts that mirror a stored one.")] = False,
    among: opt.Among = None,
    avoid: opt.Avoid = None,
    through: opt.Through = None,
    follow: opt.Follow = None,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    save: Save = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    negatives: opt.Negatives = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    seed: opt.Seed = None,
    config: Preset = None,
    assignments: opt.Assignments = None,
    cluster: opt.Cluster = None,
    trust: opt.Trust = False,
    out: opt.Output = None,
    overwrite: opt.Overwrite = False,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    text_model: opt.TextModel = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """List the likeliest missing facts of a whole graph, with the paths behind them."""
    delivery = Delivery(
        out,
        overwrite,
        as_json,
        output.print_predictions,
        [source, among, graph, add, remove, names, negatives, text, numbers],
    )
    delivery.before_training_on(source)
    reading = {"columns": columns, "names": names, "negatives": negatives, "skip_bad_rows": skip_bad_rows or None}
    reading |= opt.queries(sql, sparql)
    training = {"save": save, "leave_out": leave_out, "seed": opt.one_seed(seed), "config": config, "trust": trust}
    training |= {"text_model": text_model, "cluster": cluster}
    asking = {"among": among, "add": add, "remove": remove, "avoid": avoid, "through": through, "follow": follow}
    run, evidence = _run(source, relation, assignments, **reading, **training, **asking, text=text, numbers=numbers)
    asked = delivery.of(opt.with_evidence(run, graph, graph_columns, **evidence))
    limits: dict[str, Any] = {"top": top, "min_probability": min_probability, "per_relation": per_relation}
    delivery.send(asked.complete(**limits, mirrors=not no_mirrors, relation=relation, among=among, cluster=cluster))


def audit(
    source: Source,
    top: Annotated[int, Option(min=1, help="Facts to list.")] = 100,
    relation: Relations = None,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    save: Save = None,
    columns: opt.Columns = None,
    names: opt.Names = None,
    negatives: opt.Negatives = None,
    skip_bad_rows: opt.SkipBadRows = False,
    leave_out: opt.LeaveOut = None,
    seed: opt.Seed = None,
    config: Preset = None,
    assignments: opt.Assignments = None,
    cluster: opt.Cluster = None,
    trust: opt.Trust = False,
    out: opt.Output = None,
    overwrite: opt.Overwrite = False,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    text_model: opt.TextModel = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    sql: opt.Sql = None,
    sparql: opt.Sparql = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """List the stored facts that the rest of the graph speaks against, and what it would believe instead."""
    delivery = Delivery(
        out, overwrite, as_json, output.print_audit, [source, graph, add, remove, names, negatives, text, numbers]
    )
    delivery.before_training_on(source)
    reading = {"columns": columns, "names": names, "negatives": negatives, "skip_bad_rows": skip_bad_rows or None}
    reading |= opt.queries(sql, sparql)
    training = {"save": save, "leave_out": leave_out, "seed": opt.one_seed(seed), "config": config, "trust": trust}
    training |= {"text_model": text_model, "cluster": cluster}
    run, evidence = _run(
        source, relation, assignments, **reading, **training, add=add, remove=remove, text=text, numbers=numbers
    )
    asked = delivery.of(opt.with_evidence(run, graph, graph_columns, **evidence))
    delivery.send(asked.audit(top=top, relation=relation, cluster=cluster))


def relate(
    run: opt.RunFolder,
    head: str,
    tail: str,
    top: Annotated[int, Option(min=1, help="Facts to list.")] = 5,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    trust: opt.Trust = False,
    out: opt.Output = None,
    overwrite: opt.Overwrite = False,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Rank the relations that could join two entities, either way round."""
    delivery = Delivery(out, overwrite, as_json, output.print_predictions, [graph, add, remove, text, numbers])
    asked = delivery.of(
        opt.opened(run, trust, graph, graph_columns, add=add, remove=remove, text=text, numbers=numbers)
    )
    delivery.send(asked.relate(head, tail, top=top))


def _run(
    source: str, relation: list[str] | None, assignments: list[str] | None, **options: Any
) -> tuple["Run", dict[str, Any]]:
    from kgpath.api.curating import run_for

    settings = opt.checked_settings(assignments, options["config"]) or None
    run, rest = run_for(source, relation, options | {"settings": settings})
    return run, {name: value for name, value in rest.items() if name not in ("among", "cluster")}
