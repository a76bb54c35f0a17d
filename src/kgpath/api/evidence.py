"""Moving a run to other evidence, for `Run.on`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgpath.answering import caveats
from kgpath.config.members import can_follow
from kgpath.io.merging.constraints import declared_in
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError

Several = str | Sequence[str] | None


def with_changes(
    run: StoredRun,
    *,
    add: Any,
    remove: Any,
    text: Any,
    numbers: Any,
    avoid: Several,
    through: Several,
    follow: Several,
    merge: Any,
    constraints: str | Path | None,
) -> StoredRun:
    """The same models, on the run's graph with that further evidence, and with only those walks."""
    if follow and not can_follow(run.manifest.members):
        raise InputError(
            f"This run has no linear member, which {argument('follow')} needs. "
            f"Train with {argument('config', 'quick')}, or steer with {argument('avoid')} and {argument('through')}."
        )
    data = run.data
    if any(change is not None for change in (add, remove, merge, text, numbers)):
        from kgpath.io.changes import changed, with_attributes  # the readers are slow to import

        data = changed(data, add, remove, merge, run.reading, run.admits, run.manifest.relations)
        data = with_attributes(data, text, numbers, run.reading)
    if constraints is not None:
        reading = run.reading.with_options()
        declared = declared_in(constraints, data.entities, data.relations, reading)
        data = replace(data, constraints=declared, files=(*data.files, *map(str, reading.inputs)))
    moved = run.working_on(data.steered(listed(avoid), listed(through), listed(follow)))
    caveats.warn_of_unused(run, text=text, numbers=numbers)
    return moved
