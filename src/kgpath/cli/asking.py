"""The commands that put questions to a saved run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kgpath
from kgpath.answering.explanation_text import marks
from kgpath.cli import options as opt
from kgpath.cli import output
from kgpath.cli.delivery import Delivery
from kgpath.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TableColumns = Annotated[str | None, Option("--columns", help="The table's columns, by name or position.")]


def predict(
    run: opt.RunFolder,
    head: Annotated[str | None, Option(help="Rank tails for this head.")] = None,
    tail: Annotated[str | None, Option(help="Rank heads for this tail.")] = None,
    queries: Annotated[Path | None, Option(help="A table of heads, or of heads and tails with one left empty.")] = None,
    columns: TableColumns = None,
    relation: Annotated[str | None, Option(help="Which relation, or all, if the run holds several.")] = None,
    top: Annotated[int, Option(min=1, help="Answers for each query.")] = 10,
    among: opt.Among = None,
    kind: Annotated[str | None, Option("--type", metavar="KIND", help="Keep only answers of this entity type.")] = None,
    include_known: Annotated[bool, Option("--include-known", help="Rank the graph's own answers too.")] = False,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    avoid: opt.Avoid = None,
    through: opt.Through = None,
    follow: opt.Follow = None,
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
    """Rank new answers. With no query, list the likeliest missing facts."""
    delivery = Delivery(
        out, overwrite, as_json, output.print_predictions, [queries, among, graph, add, remove, text, numbers]
    )
    changes = {"add": add, "remove": remove, "text": text, "numbers": numbers}
    opened = opt.opened(run, trust, graph, graph_columns, **changes, avoid=avoid, through=through, follow=follow)
    keeping: dict[str, Any] = {"top": top, "type": kind, "among": among, "include_known": include_known}
    delivery.send(
        delivery.of(opened).predict(head, tail, relation=relation, queries=queries, columns=columns, **keeping)
    )


def explain(
    run: opt.RunFolder,
    head: str,
    tail: str,
    relation: opt.Relation = None,
    top: Annotated[int, Option(min=1, help="Paths and rules to print. JSON has them all.")] = 8,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    avoid: opt.Avoid = None,
    through: opt.Through = None,
    follow: opt.Follow = None,
    trust: opt.Trust = False,
    text: opt.Text = None,
    numbers: opt.Numbers = None,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    read_as: opt.ReadAs = None,
    as_json: opt.Json = False,
) -> None:
    """Show the paths behind a fact, and what each adds to its score."""
    changes = {"add": add, "remove": remove, "text": text, "numbers": numbers}
    opened = opt.opened(run, trust, graph, graph_columns, **changes, avoid=avoid, through=through, follow=follow)
    explanation = opened.explain(head, tail, relation=relation).to_dict()
    if as_json:
        output.print_json(explanation)
    else:
        from kgpath.api.presenting import probability_meaning

        output.print_explanation(explanation, top)
        output.print_heading(probability_meaning(opened, explanation["relation"]))


def score(
    run: opt.RunFolder,
    pairs: Annotated[Path, Argument(help="A table of head and tail, or of head, relation and tail.")],
    columns: TableColumns = None,
    relation: opt.Relation = None,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    add: opt.Add = None,
    remove: opt.Remove = None,
    avoid: opt.Avoid = None,
    through: opt.Through = None,
    follow: opt.Follow = None,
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
    """Give each pair in a table its score and probability."""

    def show(table: "pd.DataFrame") -> None:
        shown = ["head", "relation", "tail", "score", "probability"]
        rows = ([*map(row.get, shown), ", ".join(marks(row))] for row in output.records(table))
        output.print_table([*shown, ""], rows)

    delivery = Delivery(out, overwrite, as_json, show, [pairs, graph, add, remove, text, numbers])
    changes = {"add": add, "remove": remove, "text": text, "numbers": numbers}
    opened = opt.opened(run, trust, graph, graph_columns, **changes, avoid=avoid, through=through, follow=follow)
    delivery.send(delivery.of(opened).score(pairs, relation=relation, columns=columns))


def paths(
    run: opt.RunFolder,
    relation: opt.Relation = None,
    top: Annotated[
        int | None, Option(min=1, help="Paths for each relation. Default: 20 in a printed table, else all.")
    ] = None,
    rule_format: Annotated[str | None, Option("--format", help="Print rules as anyburl, sparql or cypher.")] = None,
    out: opt.Output = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """List relation paths with their frequency, their confidence and who found them."""
    if rule_format is None:
        delivery = Delivery(out, overwrite, as_json, output.print_paths, of_facts=False)
        opened = delivery.of(kgpath.open_run(run))
        delivery.send(opened.paths(relation=relation, top=top or (None if out or as_json else 20)))
        return
    from kgpath.api.outputs import check_file
    from kgpath.storage.outputs import note_output
    from kgpath.support.files import write_bytes

    if as_json:
        raise InputError("--format prints rules as text, and --json prints JSON. Choose one.")
    opened = kgpath.open_run(run)
    if out:
        check_file(out, opened, overwrite)
    text = opened.export_rules(rule_format, relation=relation, top=top)
    if out:
        write_bytes(out, text.encode())
        note_output(out)
    else:
        print(text, end="")
