"""Moving a run or a graph to a date.

An instant run is fitted again on what was known then, and so knows nothing later.
Any other keeps its weights, and `Ranker` silences its members that remember facts.
"""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from kgpath.answering.backdating import as_known_at, as_read_at, has_seen_later_facts, tick_of
from kgpath.config.plugins import NO_AGENT
from kgpath.config.resolution import flattened
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load_with_report
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import are_collected, collected_notices, notice

_DATES_KEPT = 4
"""Each has a graph of its own."""


class Backdated:
    """The `whole` run as of a date, `at`, which is in the period `tick`."""

    def __init__(self, whole: StoredRun, tick: int) -> None:
        assert whole.data.timeline is not None
        self.whole = whole
        self.at = whole.data.timeline.calendar.text(tick)
        self._tick = tick
        with collected_notices() as self._notices:
            self.run = _fitted_again(whole, self.data) if _is_instant(whole) else self._with_its_weights()
        self._is_told = False

    def check_known(self, names: Iterable[str | None]) -> None:
        """Refuse the name of an entity or a relation that only later facts have."""
        for name in map(str, filter(None, names)):
            if _has_name(self.whole.data, name) and not _has_name(self.run.data, name):
                raise InputError(f"{quoted([name])} has no fact by {self.at}. Give a later {argument('at')}.")

    def tell(self) -> None:
        """Give its notices once. A server gives them for every request, since each may have another reader."""
        if are_collected() or not self._is_told:
            for text in self._notices:
                notice(text)
        self._is_told = self._is_told or not are_collected()

    @cached_property
    def data(self) -> Dataset:
        """The graph as it would have been read then."""
        return as_read_at(self.whole.data, self._tick)

    def _with_its_weights(self) -> StoredRun:
        run = self.whole.working_on(as_known_at(self.whole.data, self._tick))
        if has_seen_later_facts(run):
            notice(
                f"The evidence is that of {self.at}, but the run's weights were learned with later facts. "
                f"For answers that owe nothing to those, use a run of {argument('config', 'instant')}."
            )
        return run


def backdater() -> Callable[[StoredRun, Any], Backdated]:
    """A function that moves a run to a user's date, and keeps the latest few. Threads may share it."""
    kept = lru_cache(_DATES_KEPT)(Backdated)
    lock = threading.Lock()

    def backdate(run: StoredRun, at: Any) -> Backdated:
        with lock:
            backdated = kept(run, tick_of(run.data, at))
            backdated.tell()
        return backdated

    return backdate


def load_at(source: Any, at: Any, options: Mapping[str, Any]) -> Dataset:
    """The graph that `load` reads with its `options`, as it would have been read at a date if one is given."""
    data, _ = load_with_report(source, at=at, **options)
    return data if at is None else as_read_at(data, tick_of(data, at))


def _has_name(data: Dataset, name: str) -> bool:
    return bool(data.entities.matches(name) or data.relations.matches(name))


def _is_instant(run: StoredRun) -> bool:
    """Whether nothing in it was trained by gradient."""
    members = {member.name for member in run.manifest.members}
    is_shipped = "flow" in members and not run.config.flow.epochs
    return is_shipped and members <= {"flow", "types"} and run.config.agent == NO_AGENT


def _fitted_again(run: StoredRun, data: Dataset) -> StoredRun:
    """With the run's settings and steering, in a temporary folder that lasts while the models do."""
    from kgpath.api.training import train  # which needs `Run`

    keys = [run.data.relations.keys[relation] for relation in run.relations]
    relations = [key for key in keys if key in data.relations.ids]
    if not relations:
        raise InputError(f"By that date there is no fact of {quoted(keys[:3])}. Give a later {argument('at')}.")
    # The run's steering may name a relation that came later, so it is carried over by ids.
    steering = {f"reasoner.{name}": () for name in ("avoid", "through", "follow")}
    settings = flattened(run.config.model_dump(mode="json")) | steering
    scratch = tempfile.TemporaryDirectory(prefix="kgpath-")
    folder = Path(scratch.name, "run")
    with collected_notices():
        train(data, None if run.manifest.all_relations else relations, settings=settings, out=folder, _is_scored=False)
    fitted = StoredRun(folder, run.trusted).with_reading(run.reading)
    weakref.finalize(fitted.stacks, scratch.cleanup)
    return fitted.working_on(
        replace(fitted.data, steering=run.data.steering.renamed(run.data.relations, fitted.data.relations))
    )
