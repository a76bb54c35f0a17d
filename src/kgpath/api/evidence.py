"""Moving a run to other evidence, for `Run.on`."""

from collections.abc import Sequence
from typing import Any

from kgpath.answering import caveats
from kgpath.config.members import can_follow
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError

Several = str | Sequence[str] | None


def with_changes(
    run: StoredRun, *, add: Any, remove: Any, text: Any, numbers: Any, avoid: Several, through: Several, follow: Several
) -> StoredRun:
    """The same models, on the run's graph with those facts and attributes, and with only those walks."""
    if follow and not can_follow(run.manifest.members):
        raise InputError(
            f"This run has no linear member, which {argument('follow')} needs. "
            f"Train with {argument('config', 'quick')}, or steer with {argument('avoid')} and {argument('through')}."
        )
    data = run.data
    if any(change is not None for change in (add, remove, text, numbers)):
        from kgpath.io.changes import changed, with_attributes  # the readers are slow to import

        data = changed(data, add, remove, run.reading, run.admits)
        data = with_attributes(data, text, numbers, run.reading)
    moved = run.working_on(data.steered(listed(avoid), listed(through), listed(follow)))
    caveats.warn_of_unused(run, text=text, numbers=numbers)
    return moved
