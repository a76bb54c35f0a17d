"""The commands that look inside a saved run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kgpath
from kgpath.cli import options as opt
from kgpath.cli import printing
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.api.run import Run

_NEIGHBOURS_SHOWN = 20
"""Where the table is for a reader."""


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
    whose: Any = of  # `Run.attention` checks it
    runs = [kgpath.open_run(folder, trust=trust) for folder in (run, *(beside or ()))]
    names = relation or []
    if top is None and not as_json:
        top = _NEIGHBOURS_SHOWN
    if beside or len(names) > 1 or names == ["all"]:
        _compare_attention(runs, entity, None if names in ([], ["all"]) else names, whose, top, as_json)
        return
    rows = printing.records(runs[0].attention(entity, relation=names[0] if names else None, of=whose))
    if as_json:
        printing.print_json(rows[:top])
    else:
        lines = [[row["neighbor"], ", ".join(row["relations"]), row["weight"]] for row in rows]
        printing.print_attention(["neighbour", "relations", "weight"], lines, top)


def _compare_attention(
    runs: list["Run"], entity: str, relations: list[str] | None, of: Any, top: int | None, as_json: bool
) -> None:
    from kgpath.viz.selection import attention_tables, joined

    tables = attention_tables(runs, entity, relations, of)
    if as_json:
        labelled = (table[:top].assign(query=label) for label, table in tables.items())
        printing.print_json([row for table in labelled for row in printing.records(table)])
        return
    table = joined(tables)
    lines = [[name, *weights.values()] for name, weights in zip(table.index, printing.records(table), strict=True)]
    headers = printing.print_legend(tables)
    printing.print_attention(["neighbour", *headers], lines, top)


def report(
    run: opt.RunFolder,
    relation: Annotated[list[str] | None, Option(help="A relation to cover in full, or all. Repeats.")] = None,
    head: Annotated[str | None, Option(help="Report the answers for this head instead.")] = None,
    tail: Annotated[str | None, Option(help="Or those for this tail; or with --head, what relates the two.")] = None,
    queries: Annotated[Path | None, Option(help="Or those for a table of queries, as `predict` takes it.")] = None,
    facts: Annotated[Path | None, Option(help="Or the facts of a table, such as one that `complete` wrote.")] = None,
    top: Annotated[int, Option(min=1, help="Answers for each query.")] = 10,
    out: Annotated[
        Path | None,
        Option(help="The file to write. Default: report.html in the run; or for a part, a name that says which."),
    ] = None,
    overwrite: opt.Overwrite = False,
    tensorboard: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the training history there, for TensorBoard.")
    ] = None,
    trust: opt.Trust = False,
    *,
    text_files: opt.TextFileOptions,
    as_json: opt.Json = False,
) -> None:
    """Write one HTML file with a run's best finds, worst faults and how far to trust them; or with a list of facts."""
    opened = kgpath.open_run(run, trust=trust).on(encoding=text_files.encoding, separator=text_files.separator)
    from kgpath import viz
    from kgpath.api.presenting import facts_to_report
    from kgpath.viz.report import report_path
    from kgpath.viz.selection import means_all

    path = out and report_path(opened, out, overwrite)  # before any work
    named = [name for name in relation or () if not means_all(name, opened.relations)]
    listed = facts_to_report(opened, named, head, tail, queries, facts, top)
    written = {}
    if tensorboard:
        written["tensorboard"] = str(viz.write_tensorboard(opened, tensorboard, relation=relation))
        notice(f"Wrote the training history to {tensorboard}.")
    written["report"] = str(viz.write_report(opened, path, relation=relation, facts=listed, overwrite=overwrite))
    if as_json:
        printing.print_json(written)
    else:
        printing.print_line(written["report"])


COMMANDS = (attention, report)
