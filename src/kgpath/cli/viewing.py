"""The commands that look inside a saved run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import output
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

if TYPE_CHECKING:
    import pandas as pd

    from kgpath.api.run import Run

_NEIGHBOURS_SHOWN = 20


def attention(
    run: opt.RunFolder,
    entity: str,
    relation: Annotated[
        list[str] | None, Option(help="Which relation, if the run holds several. Repeat it, or say all, to compare.")
    ] = None,
    beside: Annotated[list[Path] | None, Option(metavar="RUN", help="Another run to compare with. Repeats.")] = None,
    top: Annotated[
        int | None, Option(min=1, help=f"Neighbours to list. Default: {_NEIGHBOURS_SHOWN} in a table, and all in JSON.")
    ] = None,
    of: Annotated[str | None, Option(help="agent or flow. Default: the agent, if the run has one.")] = None,
    trust: opt.Trust = False,
    as_json: opt.Json = False,
) -> None:
    """List an entity's neighbours by the attention that the agent, or the flow network, pays them."""
    whose: Any = of
    runs = [kgpath.open_run(folder, trust=trust) for folder in (run, *(beside or ()))]
    names, limit = relation or [], top or (None if as_json else _NEIGHBOURS_SHOWN)
    if beside or len(names) > 1 or names == ["all"]:
        from kgpath.viz.selection import attention_tables, joined

        tables = attention_tables(runs, entity, None if names in ([], ["all"]) else names, whose)
        if as_json:
            labelled = (table[:limit].assign(query=label) for label, table in tables.items())
            output.print_json([row for table in labelled for row in output.records(table)])
            return
        table = joined(tables)
        rows = [[name, *weights.values()] for name, weights in zip(table.index, output.records(table), strict=True)]
        headers = ["neighbour", *(f"({number + 1})" for number in range(len(tables)))]
        # Labels are names, which are too long for a header and must not be read as markup.
        for header, label in zip(headers[1:], tables, strict=True):
            output.print_line(f"{header} {label}")
        output.print_line()
    else:
        table = runs[0].attention(entity, relation=names[0] if names else None, of=whose)
        if as_json:
            output.print_json(output.records(table[:limit]))
            return
        rows = [[row["neighbor"], ", ".join(row["relations"]), row["weight"]] for row in output.records(table)]
        headers = ["neighbour", "relations", "weight"]
    _print_neighbours(headers, rows, limit)


def report(
    run: opt.RunFolder,
    relation: Annotated[list[str] | None, Option(help="A relation to cover in detail. Repeats.")] = None,
    head: Annotated[str | None, Option(help="Report the answers for this head instead.")] = None,
    tail: Annotated[str | None, Option(help="Or those for this tail; or with --head, what relates the two.")] = None,
    queries: Annotated[Path | None, Option(help="Or those for a table of queries, as `predict` takes it.")] = None,
    facts: Annotated[Path | None, Option(help="Or the facts of a table, such as one that `complete` wrote.")] = None,
    top: Annotated[int, Option(min=1, help="Answers for each query.")] = 10,
    out: Annotated[Path | None, Option(help="The file to write. Default: report.html in the run.")] = None,
    overwrite: opt.Overwrite = False,
    tensorboard: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the training history there, for TensorBoard.")
    ] = None,
    trust: opt.Trust = False,
    encoding: opt.Encoding = None,
    separator: opt.Separator = None,
    as_json: opt.Json = False,
) -> None:
    """Write one HTML file with a run's metrics, curves, paths, predictions and attention; or with a list of facts."""
    opened = kgpath.open_run(run, trust=trust)
    from kgpath import viz
    from kgpath.viz.report import report_path

    path = report_path(opened, out, overwrite)
    listed = _listed(opened, relation or [], head, tail, queries, facts, top)
    written = {}
    if tensorboard:
        written["tensorboard"] = str(viz.write_tensorboard(opened, tensorboard, relation=relation))
        notice(f"Wrote the training history to {tensorboard}.")
    written["report"] = str(viz.write_report(opened, path, relation=relation, facts=listed, overwrite=overwrite))
    if as_json:
        output.print_json(written)
    else:
        output.print_line(written["report"])


def _listed(
    run: "Run",
    relations: list[str],
    head: str | None,
    tail: str | None,
    queries: Path | None,
    facts: Path | None,
    top: int,
) -> "pd.DataFrame | None":
    """The facts that a report is asked to cover, if any."""
    from kgpath.api.presenting import explained_facts

    if not (asked := sum(one is not None for one in (head or tail, queries, facts))):
        return None
    if asked > 1 or len(relations) > 1:
        raise InputError("Give one query, --queries or --facts, with at most one --relation.")
    relation = relations[0] if relations else None
    if facts:
        return explained_facts(run, facts, relation)
    if head and tail:
        return explained_facts(run, [(head, tail)], relation) if relation else run.relate(head, tail, top=top)
    return run.predict(head, tail, queries=queries, relation=relation or "all", top=top)


def _print_neighbours(headers: list[str], rows: list[list], limit: int | None) -> None:
    if not rows:
        output.print_line("It has no neighbours that can be attended to.")
        return
    # Three decimals would show a hub's weights as zeros.
    lines = ([f"{cell:.5f}" if isinstance(cell, float) else cell for cell in row] for row in rows[:limit])
    output.print_table(headers, lines)
    if rest := len(rows) - len(rows[:limit]):
        output.print_line(f"and {rest:,} more; see them with --top or --json")
