"""`kgpath.preview`."""

from pathlib import Path
from typing import Any

from kgpath.answering.fact_dates import dates_of
from kgpath.api.stats import summary_of_dates
from kgpath.graph.dataset import Dataset
from kgpath.io.left_out import ROLES
from kgpath.io.load import load_with_report
from kgpath.io.report import Report
from kgpath.support.arguments import flags
from kgpath.support.errors import InputError


def preview(
    data: Any = None, *, out: str | Path | None = None, overwrite: bool = False, **options: Any
) -> dict[str, Any]:
    """Read a graph as `load` does with the same options, and say how it was read. Nothing is trained.

    Args:
        out: A file for every fact as it was read, in any format that `Run.write` takes.
        overwrite: Replace `out` even if kgpath did not write it.

    Returns:
        The numbers of `entities`, `relations` and `triples`; the column that has each of the `roles`; the first
        `facts`, each with `head`, `relation` and `tail` as they are shown; the `ignored` columns; how much was
        `dropped`, by reason; and the `options` that give this reading, as flags for a shell. Dated data has
        `dates` too, as `summary_of_dates` gives them.
    """
    from kgpath.answering.export import handover
    from kgpath.answering.export.exporting import facts_as_read
    from kgpath.api.saving import write_table_of

    if isinstance(data, Dataset):
        raise InputError(f"{data.name} is already read. To see how, give its file or its name.")
    path = None if out is None else Path(out).expanduser()
    if path:
        handover.check_path(path)
    dataset, report = load_with_report(data, purpose="preview", **options)
    if path:
        write_table_of(dataset, facts_as_read(dataset), path, overwrite)
    dates = summary_of_dates(dataset)
    return {
        "entities": len(dataset.entities),
        "relations": len(dataset.relations),
        "triples": len(dataset.facts),
        "roles": _roles(report.tables) | _roles(report.nodes),
        "facts": _first_facts(dataset, report),
        "ignored": list(dict.fromkeys(report.ignored)),
        "dropped": dict(+report.dropped),
        "options": _flags(dataset, report),
    } | ({"dates": dates} if dates else {})


def _first_facts(dataset: Dataset, report: Report) -> list[dict[str, Any]]:
    """Those of dated data have their `dates`, as in an answer."""
    rows: list[dict[str, Any]] = [dict(zip(ROLES, fact, strict=True)) for fact in report.first_facts(dataset)]
    if dataset.timeline is None:
        return rows
    for row, dates in zip(rows, dates_of(dataset.timeline, report.first_ids(dataset)), strict=True):
        row["dates"] = dates
    return [row for place, row in enumerate(rows) if row not in rows[:place]]


def _roles(tables: list[dict[str, str]]) -> dict[str, str]:
    """Where tables differ, a role lists the column of each."""
    columns: dict[str, list[str]] = {}
    for table in tables:
        for role, column in table.items():
            columns.setdefault(role, []).append(column)
    return {role: ", ".join(dict.fromkeys(names)) for role, names in columns.items()}


def _flags(dataset: Dataset, report: Report) -> str:
    """The options that were given, with every role spelled out if one `columns` can serve all tables."""
    options = dict(dataset.read_with)
    roles = _roles(report.tables)
    is_uniform = all(
        table.keys() >= roles.keys() - {"label"} and table.items() <= roles.items() for table in report.tables
    )
    if roles and is_uniform and not (report.layout or "sql" in options or "sparql" in options):
        from kgpath.io.roles.option import parse_columns

        given = parse_columns(options.get("columns"))
        roles |= report.nodes[0] if len(report.nodes) == 1 else {}
        options["columns"] = ",".join(f"{role}={column}" for role, column in (roles | given).items())
    return " ".join(flags(options))
