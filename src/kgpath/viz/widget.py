"""The explorer's controls, and what happens when they are used."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

from kgpath.answering.name_search import NameSearch
from kgpath.answering.presentation import display, explanation_html, html
from kgpath.answering.presentation.html import tag
from kgpath.support.errors import InputError
from kgpath.support.messages import printable
from kgpath.training.inspection import links
from kgpath.viz.explanation import plot_explanation
from kgpath.viz.flow import plot_flow
from kgpath.viz.selection import Subject, attender, entity_name, example_entity, joined
from kgpath.viz.sheet import image

_MATCHES = 8  # names that a search suggests
_PREDICTIONS = 5  # answers that are listed
_COMPARED = 6  # relations that stand side by side
_DOUBLE_CLICK = 0.5  # seconds within which a click belongs to the one before it, as Windows and macOS have it
_ROW = {"flex_flow": "row wrap", "align_items": "center"}
_STYLE = """<style>
.kgpath .widget-html, .kgpath .widget-html-content { line-height: 1.4; min-width: 0; }
.kgpath .kgpath-name { height: auto; min-height: 26px; padding: 3px 8px; line-height: 1.3; text-align: left;
  white-space: normal; overflow-wrap: anywhere; }
.kgpath tbody tr { border-top: 1px solid #8883; }
</style>"""


class Explorer(ui.VBox):
    """What `kgpath.explore` returns.

    Attributes:
        trail: The entities visited, the current one last.
    """

    def __init__(self, subjects: list[Subject], entity: str | None, top: int) -> None:
        self.subjects = subjects
        self.top = top
        self.page = 0
        _, run, relation = subjects[0]
        self.trail = [example_entity(run, relation) if entity is None else entity_name(run, entity)]
        self.neighbours: list[dict[str, Any]] = []
        self.answers: list[dict[str, Any]] = []
        self.found: list[str] = []
        self._searches = {subject.run: NameSearch(subject.run.data.entities) for subject in subjects}
        self._last_click = float("-inf")

        self.search = ui.Text(placeholder="Search for an entity", layout={"flex": "2 1 14em"})
        labels = [(printable(subject.label), number) for number, subject in enumerate(subjects)]
        self.relation = ui.Dropdown(options=labels, tooltip="The query relation", layout={"flex": "2 1 14em"})
        self.back = _button("Back", self._go_back)
        self.matches = [_name_button(partial(self._pick, number), "auto") for number in range(_MATCHES)]
        self.message = ui.HTML()
        self.heading = ui.HTML()
        self.position = ui.HTML()
        self.whose = ui.HTML()
        self.comparison = ui.HTML()
        self.predictions = ui.HTML()
        # Widgets are made once and refilled, since one that is dropped stays alive in the kernel.
        self.rows = [
            ui.HBox(
                [
                    _name_button(partial(self._follow, number), "42%"),
                    ui.HTML(layout={"flex": "1 1 0"}),
                    ui.HTML(layout={"width": "20%"}),
                ],
                layout={"align_items": "center"},
            )
            for number in range(top)
        ]
        self.previous = _button("Previous", partial(self._turn, -1))
        self.next = _button("Next", partial(self._turn, 1))
        self.side = ui.Dropdown(options=[("Predict its tails", "head"), ("Predict its heads", "tail")])
        self.explained = ui.Dropdown(tooltip="The answer to explain", layout={"width": "auto", "max_width": "40em"})
        self.why = ui.HTML()
        self.flow_side = ui.Dropdown(options=[("To its tails", "head"), ("To its heads", "tail")])
        self.flow = ui.HTML()
        self._views = {"Neighbours": self._list_neighbours, "Predictions": self._predict}
        pages = [
            ui.VBox([self.whose, *self.rows, ui.HBox([self.previous, self.next, self.position], layout=_ROW)]),
            ui.VBox([self.side, self.predictions, self.explained, self.why]),
        ]
        if len(subjects) > 1:
            self._views["Side by side"] = self._compare
            pages.append(self.comparison)
        self._views["Flow"] = self._draw_flow
        self.tabs = ui.Tab([*pages, ui.VBox([self.flow_side, self.flow])], titles=list(self._views))
        controls = ui.HBox([self.back, self.search, self.relation], layout=_ROW)
        parts = [ui.HTML(_STYLE), controls, ui.HBox(self.matches, layout=_ROW), self.heading, self.message, self.tabs]
        super().__init__(parts, layout={"max_width": "74em"})
        self.add_class("kgpath")

        self.search.observe(lambda _: self._suggest(), "value")
        self.search.on_msg(self._on_enter)
        self.explained.observe(lambda _: self._explain(), "value")
        self.tabs.observe(lambda _: self._refresh(), "selected_index")
        for control in (self.relation, self.side, self.flow_side):
            control.observe(lambda _: self._refresh(), "value")
        self._suggest()
        self._refresh()

    def __repr__(self) -> str:
        return f"Explorer(at {self.trail[-1]!r}, under {self.subject.label!r})"

    @property
    def subject(self) -> Subject:
        return self.subjects[self.relation.value]

    def visit(self, entity: str) -> None:
        """Go on to an entity."""
        with self._telling():
            self.trail.append(entity_name(self.subject.run, entity))
            self.search.value = ""
            self._refresh()

    def _go_back(self) -> None:
        # A second click can arrive before the button is disabled.
        self.trail = self.trail[:-1] or self.trail
        self._refresh()

    def _pick(self, number: int) -> None:
        if number < len(self.found):
            self._click(self.found[number])

    def _follow(self, number: int) -> None:
        position = self.page * self.top + number
        if position < len(self.neighbours):
            self._click(self.neighbours[position]["neighbor"])

    def _click(self, entity: str) -> None:
        """The second click of a double click lands on whichever name has taken the place of the first."""
        if time.monotonic() - self._last_click > _DOUBLE_CLICK:
            self.visit(entity)
            self._last_click = time.monotonic()  # only now, since the second click waits while the kernel works

    def _turn(self, pages: int) -> None:
        self.page = max(0, min(self.page + pages, (len(self.neighbours) - 1) // self.top))
        self._fill_page()

    def _on_enter(self, _: Any, content: dict[str, Any], __: Any) -> None:
        typed = self.search.value
        if content.get("event") != "submit" or not typed.strip():
            return
        run = self.subject.run
        is_meant = self.found and self._searches[run].has_numbers(run.data.entities.ids[self.found[0]], typed)
        self.visit(self.found[0] if is_meant else typed)

    def _suggest(self) -> None:
        run = self.subject.run
        found = self._searches[run].find(self.search.value) if self.search.value else []
        self.found = [run.data.entities[entity] for entity in found[:_MATCHES]]
        for number, button in enumerate(self.matches):
            _show(button, number < len(self.found))
            button.description = printable(self.found[number]) if number < len(self.found) else ""

    def _refresh(self) -> None:
        """Only the tab in view is worked out."""
        self.heading.value = html.block(tag("h3", self.trail[-1], style="margin:.4em 0"))
        self.message.value = ""
        self.back.disabled = len(self.trail) < 2
        with self._telling():
            list(self._views.values())[self.tabs.selected_index or 0]()

    def _list_neighbours(self) -> None:
        _, run, relation = self.subject
        self.neighbours = []
        self.page = 0
        self.whose.value = ""
        try:
            self.neighbours = run.attention(self.trail[-1], relation=relation).to_dict("records")
            self.whose.value = html.faint(f"By the {attender(run, relation)}'s attention")
        except InputError:
            # Without attention there is still a graph to click through.
            graph = run.data.evidence(run.data.relations.find(relation), "predict")
            around = links(graph, graph.entities.find(self.trail[-1]))
            self.neighbours = [{"neighbor": graph.entities[other], "relations": ways} for other, ways in around.items()]
            raise
        finally:
            self._fill_page()

    def _fill_page(self) -> None:
        first = self.page * self.top
        total = len(self.neighbours)
        shown = self.neighbours[first : first + self.top]
        for number, row in enumerate(self.rows):
            _show(row, number < len(shown))
        for row, neighbour in zip(self.rows, shown, strict=False):
            button, ways, weight = row.children
            button.description = printable(neighbour["neighbor"])
            ways.value = html.block(html.faint(", ".join(neighbour["relations"])))
            weight.value = html.bar(neighbour["weight"], self.neighbours[0]["weight"]) if "weight" in neighbour else ""
        self.previous.disabled = first == 0
        self.next.disabled = first + self.top >= total
        self.position.value = f"{first + 1:,} to {first + len(shown):,} of {total:,}" if total else "No neighbours"

    def _predict(self) -> None:
        _, run, relation = self.subject
        self.answers = []
        self.predictions.value = ""
        self.explained.options = []
        _show(self.explained, False)
        self.why.value = ""
        query = {self.side.value: self.trail[-1]}
        self.answers = run.predict(**query, relation=relation, top=_PREDICTIONS, include_known=True).to_dict("records")
        self.predictions.value = display.predictions(self.answers)
        if self.answers:
            names = (printable(row[self._asked]) for row in self.answers)
            self.explained.options = [(f"Explain {name}", number) for number, name in enumerate(names)]
            self.explained.value = 0
            _show(self.explained, True)

    @property
    def _asked(self) -> Any:
        return "tail" if self.side.value == "head" else "head"

    def _explain(self) -> None:
        if self.answers and self.explained.value is not None:
            row = self.answers[self.explained.value]
            explanation = self.subject.run.explain(row["head"], row["tail"], relation=row["relation"])
            figure = image(plot_explanation(explanation), "The strongest chains of facts")
            self.why.value = explanation_html.reasons(explanation.to_dict(), figure)

    def _draw_flow(self) -> None:
        self.flow.value = ""
        query: dict[str, Any] = {self.flow_side.value: self.trail[-1], "relation": self.subject.relation}
        self.flow.value = image(plot_flow(self.subject.run, **query), "The flow of attention")

    def _compare(self) -> None:
        """A few relations around the chosen one, since a run may hold hundreds."""
        self.comparison.value = ""
        tables = {}
        first = max(0, min(self.relation.value, len(self.subjects) - _COMPARED))
        for label, run, relation in self.subjects[first : first + _COMPARED]:
            with self._telling():
                tables[f"{label} ({attender(run, relation)})"] = run.attention(self.trail[-1], relation=relation)
        if tables:
            wide = joined(tables).head(self.top)
            heaviest = wide.max(axis=None)
            rows = (
                [name, *("—" if pd.isna(weight) else html.bar(weight, heaviest) for weight in weights)]
                for name, *weights in wide.itertuples(name=None)
            )
            self.comparison.value = html.block(html.table(["neighbor", *tables], rows))

    @contextmanager
    def _telling(self) -> Iterator[None]:
        """An error in a widget's callback would go to a log that nobody sees."""
        try:
            yield
        except InputError as error:
            self.message.value = html.block(tag("i", str(error)))


def _button(text: str, action: Callable[[], None], width: str = "7em") -> ui.Button:
    button = ui.Button(description=text, layout={"width": width})
    button.on_click(lambda _: action())
    return button


def _name_button(action: Callable[[], None], width: str) -> ui.Button:
    return _button("", action, width).add_class("kgpath-name")


def _show(widget: ui.DOMWidget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"
