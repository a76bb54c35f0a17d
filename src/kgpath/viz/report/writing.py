"""Where a report goes, and its two kinds of page."""

import re
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from kgpath.answering import caveats
from kgpath.answering.presentation import display, explanation_html, html
from kgpath.answering.presentation.plain_text import percent
from kgpath.api.outputs import check_file, write_text
from kgpath.api.presenting import explained_facts
from kgpath.api.run import Run, current_run, stored_run
from kgpath.io.load import NAMED
from kgpath.support.errors import InputError
from kgpath.viz.command import training_command
from kgpath.viz.report import details, lists, trust
from kgpath.viz.report.lists import or_why_not
from kgpath.viz.report.scope import Scope
from kgpath.viz.selection import OneRun, Relations, opened
from kgpath.viz.sheet import image

_LONGEST_NAME = 60  # characters of a file's name, each of which may take 4 of its 255 bytes


def write_report(
    run: OneRun,
    path: str | Path | None = None,
    *,
    relation: Relations = None,
    facts: pd.DataFrame | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the best finds, the worst faults and how far to trust them to `path`, and return where it is.

    Args:
        path: By default `report.html` in the run. A report of only some relations or facts goes to the working
            folder instead, under a name that says which.
        relation: Those to cover in full, or "all". By default all are covered, and a large run's only in part.
        facts: A table from `predict`, `complete`, `relate` or `audit`, to report on instead.
        overwrite: As for `Run.write`.
    """
    run = opened(run)
    if facts is not None:
        facts = _with_reasons(run, facts)
        path = report_path(run, path or _named_after(_shared_names(facts) or [f"{len(facts)} facts"]), overwrite)
        page = _facts_page(run, facts)
    elif stored_run(run).moved:
        raise InputError("A report covers the graph that a run was trained on. Give the run itself, not run.on(graph).")
    else:
        scope = Scope(run, relation)
        default = run.path / "report.html" if scope.is_whole else _named_after(scope.relations)
        path = report_path(run, path or default, overwrite)
        page = _run_page(scope)
    write_text(path, page)
    return path


def report_path(run: Run, path: str | Path, overwrite: bool) -> Path:
    """The path, if a report may be written there."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"Cannot write a report to {path}. Give the name of a file that ends in .html.")
    check_file(path, run, overwrite, "path")
    return path


def _named_after(names: list[str]) -> Path:
    """The end of a long name is kept, since IRIs begin alike."""
    words = re.findall(r"[^\W_]+", " ".join(names).lower())
    return Path(f"report-{'-'.join(words)[-_LONGEST_NAME:]}.html")


def _shared_names(facts: pd.DataFrame) -> list[str]:
    """The head, the relation and the tail, as far as all facts have the same: that is their query."""
    return [facts[role].iloc[0] for role in ("head", "relation", "tail") if facts[role].nunique() == 1]


def _with_reasons(run: Run, facts: pd.DataFrame) -> pd.DataFrame:
    """A table that lacks them, such as one that was read from a file, gets them here."""
    is_explained = all(
        isinstance(cell, list) for column in facts.columns.intersection(["instead", "walks"]) for cell in facts[column]
    )
    is_whole = any(set(kind) <= set(facts.columns) for kind in (display.AUDIT_COLUMNS, display.PREDICTION_COLUMNS))
    return facts if is_whole and is_explained else explained_facts(run, facts)


def _facts_page(run: Run, facts: pd.DataFrame) -> str:
    rows = facts.to_dict("records")
    stored = current_run(run)
    relations = list(dict.fromkeys(facts["relation"]))
    is_audit = "instead" in facts
    if is_audit:
        meaning = caveats.AUDIT_MEANING
        entries = list(map(explanation_html.audit_entry, rows))
    else:
        ids = [stored.data.relations.ids[name] for name in relations]
        meaning = _forecast_meaning(facts) if "at" in facts else caveats.meaning(stored, ids)
        entries = lists.explained_entries(run, rows)
    skipped = [f"Line {fault['line']} is skipped. {fault['error']}" for fault in facts.attrs.get("skipped", ())]
    return _page(
        "facts.html",
        run,
        title=f"{len(rows):,} fact{'s' * (len(rows) != 1)} of {run.data.name}",
        is_audit=is_audit,
        meaning=meaning,
        entries=entries,
        warnings=trust.warnings(run, relations) + skipped,
    )


def _forecast_meaning(facts: pd.DataFrame) -> str:
    return facts.attrs.get("meaning") or f"These are forecasts for {', '.join(facts['at'].unique())}."


def _run_page(scope: Scope) -> str:
    run = scope.run
    finds = or_why_not(lists.finds, scope)
    forecasts = or_why_not(lists.forecasts, scope) if run.forecasts else {}
    leading = [row["relation"] for section in (forecasts, finds) for row in section.get("rows", ())]
    faults = or_why_not(lists.faults, scope, leading)
    leading += [row["relation"] for row in faults.get("rows", ())]
    in_detail = scope.in_detail(leading)
    covered = scope.relations[0] if len(scope.relations) == 1 else f"{len(scope.relations):,} relations"
    return _page(
        "run.html",
        run,
        title=f"{covered} of {run.data.name}",
        scope=scope,
        forecasts=forecasts,
        finds=finds,
        faults=faults,
        trust=or_why_not(trust.trust, scope, leading),
        warnings=trust.warnings(run, [*leading, *in_detail], faults),
        charts=details.charts(scope),
        in_detail=in_detail,
        details=details.details(scope, in_detail),
        command=training_command(run),
        is_named=run.data.name.lower() in NAMED,
    )


def _page(template: str, run: Run, **content: Any) -> str:
    loader = PackageLoader("kgpath.viz")
    pages = Environment(loader=loader, autoescape=True, finalize=_shown, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {
        "thousands": "{:,.0f}".format,
        "share": "{:.0%}".format,
        "percent": percent,
        "image": image,
        "fact": explanation_html.fact,
        "audit": display.audit,
        "headline": lambda rows: display.metrics(rows, display.HEADLINE),
        "every_metric": lambda rows: display.metrics(rows, dict.fromkeys(chain(*rows.values()))),
    }
    about = {"data": run.data, "settings": run.settings, "least_probability": lists.LEAST_PROBABILITY}
    return pages.get_template(template).render(about | content)


def _shown(value: object) -> object:
    return value if hasattr(value, "__html__") else html.text(value)
