"""The lists that a report leads with. Each function gives what its part of a page in `templates/` shows."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from kgpath.answering.completion import Limits
from kgpath.answering.presentation import explanation_html
from kgpath.answering.presentation.html import Markup, tag
from kgpath.answering.presentation.plain_text import Row
from kgpath.api import asking
from kgpath.api.run import Run, current_run
from kgpath.support.errors import InputError
from kgpath.viz.explanation import plot_explanation
from kgpath.viz.report.scope import Scope
from kgpath.viz.sheet import image

Section = dict[str, Any]

LISTED = 10
_WEAKEST = 3  # facts that are merely unsupported
_AUDITED = 30  # rows, among which the contradicted ones are looked for
_DRAWN = 3  # the first facts of a list, since a figure takes longer than a search
_EXPLAINED = 100  # likewise, since each takes a search of its own

LEAST_PROBABILITY = 0.01
"""A less likely fact is not worth a reader's time. A round number."""


def or_why_not(section: Callable[..., Section], *arguments: Any) -> Section:
    """A run may lack an agent, attention or a reasoner. The report then says so, and goes on."""
    try:
        return section(*arguments)
    except InputError as error:
        return {"why_not": str(error)}


def likeliest(scope: Scope, names: list[str], top: int | None, per_relation: int | None = None) -> pd.DataFrame:
    """The table of `Run.complete`, from as many queries as the scope allows."""
    limits = Limits(top, per_relation, LEAST_PROBABILITY, queries=scope.queries)
    return asking.complete(current_run(scope.run), names, limits, None, None, None)


def finds(scope: Scope) -> Section:
    """The likeliest missing facts."""
    # A limit for each relation keeps the largest ones from using up a quick search.
    table = likeliest(scope, scope.answerable(), LISTED, LISTED if scope.is_quick else None)
    rows = table.to_dict("records")
    return {"rows": rows, "entries": explained_entries(scope.run, rows), "meaning": table.attrs["meaning"]}


def forecasts(scope: Scope) -> Section:
    """The likeliest facts of the next period."""
    relation = None if scope.is_whole else scope.relations
    table = scope.run.forecast(relation=relation, top=LISTED, min_probability=LEAST_PROBABILITY)
    rows = table.to_dict("records")
    return {"rows": rows, "entries": explained_entries(scope.run, rows), "meaning": table.attrs["meaning"]}


def faults(scope: Scope, leading: Sequence[str]) -> Section:
    """The stored facts that are contradicted, and if those are few, the weakest of the others."""
    names = scope.audited(leading)
    if not names:
        return {"rows": [], "audited": [], "is_partial": True}
    is_partial = len(names) < len(scope.answerable())
    table = scope.run.audit(top=_AUDITED, relation=None if scope.is_whole and not is_partial else names)
    contradicted = table[table["verdict"] == "contradicted"].to_dict("records")
    unsupported = table[table["verdict"] == "unsupported"].head(_WEAKEST).to_dict("records")
    return {
        "rows": contradicted[:LISTED],
        "has_more": len(contradicted) > LISTED,
        "unsupported": unsupported if len(contradicted) < LISTED else [],
        "audited": names,
        "facts": sum(scope.sizes[name] for name in names) - table.attrs["unjudged"]["held_out"],
        "is_partial": is_partial,
        "screened_out": table.attrs["unjudged"]["screened_out"],
    }


def explained_entries(run: Run, rows: Sequence[Row]) -> list[Markup]:
    """Each of `predict`'s rows with its sentence, and with its reasons on request."""
    if rows and "at" in rows[0]:  # `explain` would judge a forecast as a missing fact
        return list(map(explanation_html.forecast_entry, rows))
    entries = []
    for place, row in enumerate(rows[:_EXPLAINED]):
        explanation = run.explain(row["head_id"], row["tail_id"], relation=row["relation"])
        figure = ""
        if place < _DRAWN and explanation.supported:
            figure = tag("div", image(plot_explanation(explanation), "The strongest chains of facts"), class_="wide")
        entries.append(explanation_html.explained_entry(row, explanation.to_dict(), figure))
    return entries + [explanation_html.prediction_entry(row) for row in rows[_EXPLAINED:]]
