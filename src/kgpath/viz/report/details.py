"""The end of a report: how the agents trained, and what was learned of single relations."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from kgpath.answering.presentation import display, html
from kgpath.answering.presentation.html import tag
from kgpath.api.run import Run
from kgpath.support.messages import progress
from kgpath.viz.attention import plot_attention
from kgpath.viz.curves import plot_divine, plot_success
from kgpath.viz.report.lists import Section, likeliest, or_why_not
from kgpath.viz.report.scope import Scope
from kgpath.viz.selection import attender, example_entity, has_agent

_CURVES = 12  # in one chart
_PATHS = 8  # shown for each relation
_PREDICTIONS = 5  # likewise
_NEIGHBOURS = 10  # likewise


def charts(scope: Scope) -> dict[str, Figure]:
    """The agents' curves, by their descriptions."""
    run = scope.run
    drawn: dict[str, Figure] = {}
    if run.settings["agent"] == "none":
        return drawn
    if walked := [name for name in scope.ordered() if has_agent(run, name)][:_CURVES]:
        drawn["Success rate in training"] = plot_success(run, relation=walked)
        if criticised := [name for name in walked if "critic_loss" in run.history(relation=name)]:
            drawn["Critic loss, reward and new paths"] = plot_divine(run, relation=criticised)
    return drawn


def details(scope: Scope, names: Sequence[str]) -> Iterator[tuple[str, Section, Section, Section]]:
    """Each relation's name, paths, predictions and attention."""
    predicted = or_why_not(_predictions, scope, names)
    with progress("relations", len(names)) as bar:
        for name in names:
            predictions = {"listed": predicted.get("by_relation", {}).get(name), "why_not": predicted.get("why_not")}
            yield name, or_why_not(_paths, scope.run, name), predictions, or_why_not(_attention, scope.run, name)
            bar.update()


def _predictions(scope: Scope, names: Sequence[str]) -> Section:
    answerable = set(scope.answerable())
    table = likeliest(scope, [name for name in names if name in answerable] or list(names), None, _PREDICTIONS)
    groups = table.groupby("relation")
    return {"by_relation": {name: display.predictions(rows.to_dict("records")) for name, rows in groups}}


def _paths(run: Run, relation: str) -> Section:
    table = run.paths(relation=relation, top=_PATHS)
    was_walked = table["frequency"].any()
    rows = []
    for row in table.itertuples():
        record = html.faint(f"support {row.support:,}; found by {', '.join(row.found_by)}")
        walks = [html.bar(row.share) if row.frequency else ""] if was_walked else []
        rows.append([tag("div", row.path, tag("div", record)), *walks, html.bar(row.confidence)])
    headers = ["path", "walks", "confidence"] if was_walked else ["path", "confidence"]
    return {"listed": rows and html.table(headers, rows)}


def _attention(run: Run, relation: str) -> Section:
    entity = example_entity(run, relation)
    table = run.attention(entity, relation=relation)
    return {
        "who": attender(run, relation),
        "entity": entity,
        "neighbours": len(table),
        "figure": plot_attention(run, entity, relation=relation, top=_NEIGHBOURS),
        "listed": display.attention(table.head(_NEIGHBOURS).to_dict("records")),
    }
