"""A run as one HTML file that loads nothing from elsewhere and runs no script."""

import base64
from collections.abc import Callable, Mapping
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from kgpath.answering import display, explanation_html
from kgpath.api.outputs import check_file
from kgpath.api.run import Run, explained_facts, probability_meaning, stored_run
from kgpath.data.load import NAMED
from kgpath.support import html
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.html import Markup, tag
from kgpath.support.messages import printable, progress
from kgpath.viz.attention import plot_attention
from kgpath.viz.command import training_command
from kgpath.viz.curves import plot_divine, plot_reliability, plot_success
from kgpath.viz.explanation import plot_explanation
from kgpath.viz.selection import OneRun, Relations, example_fact, has_agent, opened, subjects
from kgpath.viz.sheet import encoded

_RELATIONS_IN_DETAIL = 12
_PATHS, _PREDICTIONS, _NEIGHBOURS = 8, 5, 10
_ROWS = {
    "agent": "the method as its paper scores it",
    "agent_only": "the same without the demonstrations' paths",
    "untrained": "the agent with its initial weights",
    "reasoner": "what predictions use",
    "linear": "its paths, rules and popularity alone",
    "flow": "its attention-flow network alone",
    "flow_untrained": "that network with its initial weights",
    "embedding": "its embedding alone",
    "popularity": "how often an entity is an answer, whoever asks",
    "chance": "a constant score",
}

Section = list[Markup]


def write_report(
    run: OneRun, path: str | Path | None = None, *, relation: Relations = None, facts: pd.DataFrame | None = None
) -> Path:
    """Write the report to `path`, by default `report.html` in the run, and return where it is.

    The metrics cover every relation. The rest covers those named in `relation`, or else the first twelve.
    With `facts`, a table from `predict`, `complete`, `relate` or `audit`, the report is of those instead.
    """
    run = opened(run)
    if stored_run(run).moved and facts is None:
        raise InputError("A report covers the graph that a run was trained on. Give the run itself, not run.on(graph).")
    path = run.path / "report.html" if path is None else Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"Cannot write a report to {path}. Give the name of a file that ends in .html.")
    check_file(path, run)
    if facts is not None:
        title = f"{len(facts):,} facts of {run.data.name}"
        write_bytes(path, _page(title, [tag("h1", title), _summary(run), *_facts(run, facts)]).encode())
        return path
    names = [subject.relation for subject in subjects(run, relation)][: None if relation else _RELATIONS_IN_DETAIL]
    title = f"{run.relations[0] if len(run.relations) == 1 else f'{len(run.relations)} relations'} of {run.data.name}"
    body = [tag("h1", title), _summary(run), *_metrics(run), *_charts(run, names)]
    if len(names) < len(run.relations):
        body.append(_note(f"Details follow for {len(names)} of the relations. Choose others with --relation."))
    with progress("relations", len(names)) as bar:
        for name in names:
            body.append(tag("h2", name))
            for heading, section in (("Paths", _paths), ("Predictions", _predictions), ("Attention", _attention)):
                body += [tag("h3", heading), *_or_why_not(section, run, name)]
            bar.update()
    write_bytes(path, _page(title, [*body, *_recipe(run)]).encode())
    return path


def _page(title: str, body: Section) -> str:
    style = resources.files("kgpath.viz").joinpath("report.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; """
        """style-src 'unsafe-inline'">\n"""
        f'<title>{escape(printable(title))}</title><link rel="icon" href="data:,">\n<style>\n{style}</style></head>\n'
        f"<body>{tag('main', *body)}</body></html>\n"
    )


def _summary(run: Run) -> Markup:
    data, settings = run.data, run.settings
    return _note(
        f"{len(data.entities):,} entities, {len(data.relations):,} relations and {len(data.facts):,} facts. "
        f"Agent {settings['agent']}, reward {settings['reward']}, seed {settings['seed']}. "
        f"Trained and scored in {run.metrics['seconds']:,.0f} s."
    )


def _metrics(run: Run) -> Section:
    overall, relations = run.metrics["overall"], run.metrics["relations"]
    split = "test" if run.settings["evaluate_on"] == "test" else "validation"
    section = [tag("h2", f"Metrics on {split} facts"), _numbers(display.metrics(overall, display.HEADLINE))]
    if not overall:
        return section
    meanings = {row.replace("_", " ").capitalize(): _ROWS.get(row, "that predictor alone") for row in overall}
    section.append(_note(" ".join(f"{row}: {meaning}." for row, meaning in meanings.items())))
    every = dict.fromkeys(name for row in overall.values() for name in row)
    section.append(tag("details", tag("summary", "Every metric"), _numbers(display.metrics(overall, every))))
    if len(relations) > 1:
        tables = [
            part
            for name, rows in relations.items()
            for part in (tag("h3", name), _numbers(display.metrics(rows, display.HEADLINE)))
        ]
        section.append(tag("details", tag("summary", "By relation"), *tables))
    return section


def _charts(run: Run, names: list[str]) -> Section:
    charts = []
    if walked := [name for name in names if has_agent(run, name)]:
        charts.append(_image(plot_success(run, relation=walked), "Success rate in training"))
        if criticised := [name for name in walked if "critic_loss" in run.history(relation=name)]:
            charts.append(_image(plot_divine(run, relation=criticised), "Critic loss, reward and new paths"))
    if run.metrics["reliability"]:
        charts.append(_image(plot_reliability(run), "Reliability of the probabilities"))
    return [tag("h2", "Curves"), tag("div", *charts, class_="charts")] if charts else []


def _paths(run: Run, relation: str) -> Section:
    rows = [
        [
            tag("div", row.path, tag("div", html.faint(f"support {row.support:,}; {', '.join(row.found_by)}"))),
            html.bar(row.share) if row.frequency else "",
            html.bar(row.confidence),
        ]
        for row in run.paths(relation=relation, top=_PATHS).itertuples()
    ]
    if not rows:
        return [_note("No path was found.")]
    return [
        _note("Walks: the share of the agent's successes. Confidence: the share of its predictions that are known."),
        html.table(["path", "walks", "confidence"], rows),
    ]


def _predictions(run: Run, relation: str) -> Section:
    rows = run.predict(relation=relation, top=_PREDICTIONS).to_dict("records")
    if not rows:
        return [_note("No path or rule supports a new fact.")]
    return [
        _note(f"The likeliest facts that the graph lacks. {probability_meaning(run)}"),
        display.predictions(rows),
        *_explained(run, rows[0]),
    ]


def _facts(run: Run, facts: pd.DataFrame) -> Section:
    """A table that lacks reasons, such as one that was read from a file, gets them here."""
    if set(display.AUDIT_COLUMNS) <= set(facts.columns):
        return [_note(probability_meaning(run)), display.audit(facts.to_dict("records"))]
    rows = (facts if set(display.PREDICTION_COLUMNS) <= set(facts.columns) else explained_facts(run, facts)).to_dict(
        "records"
    )
    return [_note(probability_meaning(run)), display.predictions(rows), *(_explained(run, rows[0]) if rows else [])]


def _explained(run: Run, row: Mapping[str, Any]) -> Section:
    explanation = run.explain(row["head"], row["tail"], relation=row["relation"], asked="tail")
    return [
        tag("h3", "The first fact, explained"),
        _image(plot_explanation(explanation), "The paths from the head to the answer", "wide"),
        explanation_html.explanation(explanation.to_dict()),
    ]


def _attention(run: Run, relation: str) -> Section:
    entity = (example_fact(run, relation) or run.data.entities)[0]
    table, who = run.attention(entity, relation=relation), "agent" if has_agent(run, relation) else "flow network"
    return [
        _note(f"What the {who} attends to at {entity}, which has {len(table):,} neighbours."),
        _image(plot_attention(run, entity, relation=relation, top=_NEIGHBOURS), "Neighbours by attention", "wide"),
        tag("div", display.attention(table.head(_NEIGHBOURS).to_dict("records")), class_="narrow"),
    ]


def _recipe(run: Run) -> Section:
    section = [tag("h2", "To reproduce"), tag("pre", tag("code", training_command(run)))]
    if run.data.name.lower() not in NAMED:
        section.append(_note("--data must lead to the graph's file, and so must --names if it is there."))
    if run.data.seed:
        section.append(_note(f"The split was drawn in Python, by kgpath.load(..., split_seed={run.data.seed})."))
    return section


def _or_why_not(section: Callable[[Run, str], Section], run: Run, relation: str) -> Section:
    """A run may lack an agent, attention or a reasoner. The report then says so, and goes on."""
    try:
        return section(run, relation)
    except InputError as error:
        return [_note(str(error))]


def _image(figure: Figure, description: str, kind: str = "chart") -> Markup:
    source = base64.b64encode(encoded(figure, "svg")).decode()
    return Markup(f'<img class="{kind}" alt="{escape(description)}" src="data:image/svg+xml;base64,{source}">')


def _note(text: str) -> Markup:
    return tag("p", text, class_="note")


def _numbers(table: Markup) -> Markup:
    return tag("div", table, class_="numbers")
