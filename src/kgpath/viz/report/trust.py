"""How far a report's lists can be trusted: the run's results on held-out facts, and the terminal's warnings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kgpath.answering import caveats
from kgpath.answering.presentation import html
from kgpath.api.run import Run, current_run, stored_run
from kgpath.support.messages import collected_notices
from kgpath.viz.reliability import FEWEST_FACTS, reliability_figure, reliability_text, what_is_checked
from kgpath.viz.report.lists import Section
from kgpath.viz.report.scope import Scope

_RELATIONS_SHOWN = 12  # before the reader asks for more
_RELATIONS_IN_TABLES = 300  # which keeps the page small
_RANKING = ("reasoner", "agent")  # the first of these rows that a run has speaks for it
_CONTROLS = ("recurrency", "popularity", "chance")  # and the first of these stands beside it


def trust(scope: Scope, leading: Sequence[str]) -> Section:
    """The metrics, with the `leading` relations first. A run that was never scored is scored as the scope allows."""
    metrics = _metrics(scope, leading)
    overall = metrics["overall"]
    by_relation = metrics["relations"]
    row = next((row for row in _RANKING if "tail_hits@1" in overall.get(row, {})), "")
    names = [name for name in scope.ordered(leading) if "tail_hits@1" in by_relation.get(name, {}).get(row, {})]
    control = next((control for control in _CONTROLS if control in overall), "")
    lines = [
        _line(name, scope.held_out[name], by_relation[name], row, control) for name in names[:_RELATIONS_IN_TABLES]
    ]
    held_out = sum(scope.held_out.get(name, 0) for name in by_relation)
    has_own_figures = len(names) > 1 and names[0] in leading[:1] and scope.held_out[names[0]] >= FEWEST_FACTS
    return {
        "metrics": metrics,
        "ranking": overall.get(row),
        "of_first": {"name": names[0], **by_relation[names[0]][row]} if has_own_figures else None,
        "is_of_agent": row == "agent",
        "control": control,
        "held_out": held_out,
        "is_rough": held_out < FEWEST_FACTS,
        "is_partial": metrics.get("is_partial", False),
        "first_relations": _table(lines[:_RELATIONS_SHOWN], control) if len(by_relation) > 1 else "",
        "more_relations": _table(lines[_RELATIONS_SHOWN:], control),
        "untabled": len(names) - len(lines),
        "reliability": metrics["reliability"] and reliability_text(metrics),
        "checked": what_is_checked(metrics),
        "figure": metrics["reliability"] and reliability_figure(metrics),
    }


def warnings(run: Run, relations: Iterable[str], faults: Section | None = None) -> list[str]:
    """What the commands say beside lists of these relations. They say it only once, so it is asked for anew."""
    with collected_notices() as notices:
        stored = current_run(run)
        ids = stored.data.relations.ids
        answerable = stored.answerable
        caveats.warn(stored, [ids[name] for name in relations if stored.has_reasoner(ids[name])])
        if faults and faults.get("audited"):
            audited = sorted(ids[name] for name in faults["audited"])
            caveats.unjudged(stored, answerable if set(audited) == set(answerable) else audited, faults["screened_out"])
    return list(dict.fromkeys(notices))


def _metrics(scope: Scope, leading: Sequence[str]) -> dict[str, Any]:
    stored = stored_run(scope.run)
    names = scope.scored(leading)
    if "overall" in stored.folder.read_metrics() or len(names) == len(scope.run.relations):
        return scope.run.metrics
    from kgpath.training.rescoring import rescore

    relations = [stored.data.relations.ids[name] for name in names]
    return rescore(stored, relations, every_test_fact=False, may_be_empty=True) | {"is_partial": True}


def _line(name: str, held_out: int, rows: Mapping[str, Mapping[str, float]], row: str, control: str) -> list[Any]:
    shares = [rows[row]["tail_hits@10"], rows[row]["tail_hits@1"], rows[control]["tail_hits@1"]]
    return [name, held_out, *map(html.Share, shares)]


def _table(lines: list[list[Any]], control: str) -> str:
    headers = ["relation", "hidden facts", "in the top ten", "came first", f"first by {control}"]
    return html.table(headers, lines) if lines else ""
