"""The commands that put questions to a saved run."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import output
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

if TYPE_CHECKING:
    import pandas as pd

TableColumns = Annotated[str | None, Option("--columns", help="The table's columns, by name or position.")]


def predict(
    run: opt.RunFolder,
    head: Annotated[str | None, Option(help="Rank tails for this head.")] = None,
    tail: Annotated[str | None, Option(help="Rank heads for this tail.")] = None,
    queries: Annotated[Path | None, Option(help="A table of heads, or of heads and tails with one left empty.")] = None,
    columns: TableColumns = None,
    relation: opt.Relation = None,
    top: Annotated[int, Option(min=1, help="Answers for each query.")] = 10,
    kind: Annotated[str | None, Option("--type", metavar="KIND", help="Keep only answers of this entity type.")] = None,
    include_known: Annotated[bool, Option("--include-known", help="Rank the graph's own answers too.")] = False,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    trust: opt.Trust = False,
    out: opt.Output = None,
    as_json: opt.Json = False,
) -> None:
    """Rank new answers. With no query, list the likeliest missing facts."""
    deliver = _delivery(run, out, as_json, output.print_predictions, inputs=[queries, graph])
    opened = kgpath.open_run(run, trust=trust)
    other = opt.other_graph(opened, graph, graph_columns)
    deliver(
        opened.predict(
            head,
            tail,
            relation=relation,
            top=top,
            type=kind,
            include_known=include_known,
            queries=queries,
            columns=columns,
            graph=other,
        )
    )


def explain(
    run: opt.RunFolder,
    head: str,
    tail: str,
    relation: opt.Relation = None,
    asked: Annotated[str, Option(help="pair, as `score` sees it; or tail or head, as `predict` does.")] = "pair",
    top: Annotated[int, Option(min=1, help="Paths and rules to print. JSON has them all.")] = 8,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    trust: opt.Trust = False,
    as_json: opt.Json = False,
) -> None:
    """Show the paths behind a fact, and what each adds to its score."""
    side: Any = asked
    opened = kgpath.open_run(run, trust=trust)
    other = opt.other_graph(opened, graph, graph_columns)
    explanation = opened.explain(head, tail, relation=relation, asked=side, graph=other).to_dict()
    if as_json:
        output.print_json(explanation)
    else:
        output.print_explanation(explanation, top)


def score(
    run: opt.RunFolder,
    pairs: Annotated[Path, Argument(help="A table of head and tail, or of head, relation and tail.")],
    columns: TableColumns = None,
    relation: opt.Relation = None,
    graph: opt.Graph = None,
    graph_columns: opt.GraphColumns = None,
    trust: opt.Trust = False,
    out: opt.Output = None,
    as_json: opt.Json = False,
) -> None:
    """Give each pair in a table its score and probability."""

    def show(table: "pd.DataFrame") -> None:
        shown = ["head", "relation", "tail", "score", "probability"]
        rows = ([*map(row.get, shown), "known" * row["known"]] for row in output.records(table))
        output.print_table([*shown, ""], rows)

    deliver = _delivery(run, out, as_json, show, inputs=[pairs, graph])
    opened = kgpath.open_run(run, trust=trust)
    other = opt.other_graph(opened, graph, graph_columns)
    deliver(opened.score(pairs, relation=relation, columns=columns, graph=other))


def paths(
    run: opt.RunFolder,
    relation: opt.Relation = None,
    top: Annotated[
        int | None, Option(min=1, help="Paths for each relation. Default: 20 in a printed table, else all.")
    ] = None,
    rule_format: Annotated[str | None, Option("--format", help="Print rules as anyburl, sparql or cypher.")] = None,
    out: opt.Output = None,
    as_json: opt.Json = False,
) -> None:
    """List relation paths with their frequency, their confidence and who found them."""
    if rule_format is None:
        deliver = _delivery(run, out, as_json, output.print_paths, inputs=[])
        deliver(kgpath.open_run(run).paths(relation=relation, top=top or (None if out or as_json else 20)))
        return
    from kgpath.storage.folder import check_not_in_run
    from kgpath.support.files import write_bytes

    if as_json:
        raise InputError("--format prints rules as text, and --json prints JSON. Choose one.")
    text = kgpath.open_run(run).export_rules(rule_format, relation=relation, top=top)
    if out:
        check_not_in_run(run, out)
        write_bytes(out, text.encode())
    else:
        print(text, end="")


def _delivery(
    run: Path, out: Path | None, as_json: bool, show: Callable[["pd.DataFrame"], None], inputs: list[Path | str | None]
) -> Callable[["pd.DataFrame"], None]:
    """How a table is to be handed over. The output's name is checked now, before any work."""
    from kgpath.storage.folder import check_not_in_run
    from kgpath.support.export import check_table_path, write_table

    if out:
        check_table_path(out)
        check_not_in_run(run, out)
        if any(given and Path(given).resolve() == out.resolve() for given in inputs):
            raise InputError(f"{out} is also an input, and would be lost. Choose another --out.")

    def deliver(table: "pd.DataFrame") -> None:
        if out:
            write_table(table, out)
            notice(f"Wrote {len(table):,} rows to {out}.")
        if as_json:
            output.print_json(output.records(table))
        elif not out:
            show(table)

    return deliver
