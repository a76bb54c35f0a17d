"""A run as one HTML file that loads nothing from elsewhere and runs no script."""

import base64
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from kgpath.answering.presentation import display, explanation_html, html
from kgpath.answering.presentation.html import tag
from kgpath.api.outputs import check_file
from kgpath.api.presenting import explained_facts, probability_meaning
from kgpath.api.run import Run, stored_run
from kgpath.io.load import NAMED
from kgpath.storage.outputs import note_output
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.messages import progress
from kgpath.viz.attention import plot_attention
from kgpath.viz.command import training_command
from kgpath.viz.curves import plot_divine, plot_reliability, plot_success
from kgpath.viz.explanation import plot_explanation
from kgpath.viz.selection import OneRun, Relations, example_entity, has_agent, opened, subjects
from kgpath.viz.sheet import encoded

_RELATIONS_IN_DETAIL = 12  # unless some are named
_RELATIONS_IN_TABLES = 300  # of metrics, which keeps the page small
_PATHS = 8  # shown for each of them
_PREDICTIONS = 5  # likewise
_NEIGHBOURS = 10  # likewise
_ROWS = {
    "agent": "the method as its paper scores it",
    "agent_only": "the same without the demonstrations' paths",
    "untrained": "the agent with its initial weights",
    "reasoner": "what predictions use",
    "linear": "its paths, rules and popularity alone",
    "flow": "its attention-flow network alone",
    "flow_pretrained": "the network that comes with kgpath, as it comes",
    "flow_untrained": "a network with random weights",
    "embedding": "its embedding alone",
    "text": "the entities' texts alone",
    "text_untrained": "that model with its initial weights",
    "numbers": "their numbers and dates alone",
    "types": "their types alone",
    "popularity": "how often an entity is an answer, whoever asks",
    "chance": "a constant score",
}

Section = dict[str, Any]
"""What a part of a page in `templates/` shows."""


def write_report(
    run: OneRun,
    path: str | Path | None = None,
    *,
    relation: Relations = None,
    facts: pd.DataFrame | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the report to `path`, by default `report.html` in the run, and return where it is.

    The metrics cover every relation. The rest covers those named in `relation`, or else the twelve largest.
    With `facts`, a table from `predict`, `complete`, `relate` or `audit`, the report is of those instead.
    `overwrite` is as for `Run.write`.
    """
    run = opened(run)
    if stored_run(run).moved and facts is None:
        raise InputError("A report covers the graph that a run was trained on. Give the run itself, not run.on(graph).")
    path = report_path(run, path, overwrite)
    page = _run_page(run, relation) if facts is None else _facts_page(run, facts)
    write_bytes(path, page.encode())
    note_output(path)
    return path


def report_path(run: Run, path: str | Path | None, overwrite: bool) -> Path:
    """Where the report goes, if it may be written there."""
    path = run.path / "report.html" if path is None else Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"Cannot write a report to {path}. Give the name of a file that ends in .html.")
    check_file(path, run, overwrite, "path")
    return path


def _page(template: str, run: Run, **content: Any) -> str:
    loader = PackageLoader("kgpath.viz")
    pages = Environment(loader=loader, autoescape=True, finalize=_shown, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {
        "thousands": "{:,.0f}".format,
        "svg": lambda figure: base64.b64encode(encoded(figure, "svg")).decode(),
        "headline": lambda rows: display.metrics(rows, display.HEADLINE),
        "every_metric": lambda rows: display.metrics(rows, dict.fromkeys(chain(*rows.values()))),
    }
    about = {"data": run.data, "settings": run.settings, "metrics": run.metrics, "meaning": probability_meaning(run)}
    return pages.get_template(template).render(about | content)


def _shown(value: object) -> object:
    return value if hasattr(value, "__html__") else html.text(value)


def _facts_page(run: Run, facts: pd.DataFrame) -> str:
    """A table that lacks reasons, such as one that was read from a file, gets them here."""
    is_explained = all(
        isinstance(cell, list) for column in facts.columns.intersection(["instead", "walks"]) for cell in facts[column]
    )
    is_whole = any(set(kind) <= set(facts.columns) for kind in (display.AUDIT_COLUMNS, display.PREDICTION_COLUMNS))
    if not (is_whole and is_explained):
        facts = explained_facts(run, facts)
    title = f"{len(facts):,} facts of {run.data.name}"
    if "instead" in facts:
        return _page("facts.html", run, title=title, listed=display.audit(facts.to_dict("records")))
    return _page("facts.html", run, title=title, **_listed(run, facts))


def _run_page(run: Run, relation: Relations) -> str:
    if relation:
        names = [subject.relation for subject in subjects(run, relation)]
    else:
        names = _largest(run, run.relations, _RELATIONS_IN_DETAIL)
    learned = run.relations[0] if len(run.relations) == 1 else f"{len(run.relations)} relations"
    return _page(
        "run.html",
        run,
        title=f"{learned} of {run.data.name}",
        rows=_ROWS,
        charts=_charts(run, names),
        tabled=_largest(run, list(run.metrics["relations"]), _RELATIONS_IN_TABLES),
        covered=len(names),
        details=_details(run, names),
        command=training_command(run),
        is_named=run.data.name.lower() in NAMED,
    )


def _largest(run: Run, names: list[str], count: int) -> list[str]:
    """So many of the named relations, those with most training facts, in their order."""
    data = run.data
    sizes = dict(zip(data.relations.shown, data.sizes(data.train).tolist(), strict=True))
    kept = set(sorted(names, key=lambda name: -sizes[name])[:count])
    return [name for name in names if name in kept]


def _charts(run: Run, names: list[str]) -> dict[str, Figure]:
    charts = {}
    if walked := [name for name in names if has_agent(run, name)]:
        charts["Success rate in training"] = plot_success(run, relation=walked)
        if criticised := [name for name in walked if "critic_loss" in run.history(relation=name)]:
            charts["Critic loss, reward and new paths"] = plot_divine(run, relation=criticised)
    if run.metrics["reliability"]:
        charts["Reliability of the probabilities"] = plot_reliability(run)
    return charts


def _details(run: Run, names: list[str]) -> Iterator[tuple]:
    with progress("relations", len(names)) as bar:
        for name in names:
            yield name, *(_or_why_not(section, run, name) for section in (_paths, _predictions, _attention))
            bar.update()


def _or_why_not(section: Callable[[Run, str], Section], run: Run, relation: str) -> Section:
    """A run may lack an agent, attention or a reasoner. The report then says so, and goes on."""
    try:
        return section(run, relation)
    except InputError as error:
        return {"why_not": str(error)}


def _paths(run: Run, relation: str) -> Section:
    rows = [
        [
            tag("div", row.path, tag("div", html.faint(f"support {row.support:,}; {', '.join(row.found_by)}"))),
            html.bar(row.share) if row.frequency else "",
            html.bar(row.confidence),
        ]
        for row in run.paths(relation=relation, top=_PATHS).itertuples()
    ]
    return {"listed": rows and html.table(["path", "walks", "confidence"], rows)}


def _predictions(run: Run, relation: str) -> Section:
    return _listed(run, run.predict(relation=relation, top=_PREDICTIONS))


def _listed(run: Run, facts: pd.DataFrame) -> Section:
    rows = facts.to_dict("records")
    first = None
    if rows:
        explanation = run.explain(rows[0]["head"], rows[0]["tail"], relation=rows[0]["relation"])
        first = {"figure": plot_explanation(explanation), "parts": explanation_html.explanation(explanation.to_dict())}
    return {"listed": display.predictions(rows), "first": first}


def _attention(run: Run, relation: str) -> Section:
    entity = example_entity(run, relation)
    table = run.attention(entity, relation=relation)
    return {
        "who": "agent" if has_agent(run, relation) else "flow network",
        "entity": entity,
        "neighbours": len(table),
        "figure": plot_attention(run, entity, relation=relation, top=_NEIGHBOURS),
        "listed": display.attention(table.head(_NEIGHBOURS).to_dict("records")),
    }
