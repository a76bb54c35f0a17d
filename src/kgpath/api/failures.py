"""Ending a training in which some relations failed: the rest is kept, and the caller is not told that all is well."""

from collections.abc import Mapping, Sequence

from kgpath.api.run import Run, is_temporary, stored_run
from kgpath.support.arguments import argument
from kgpath.support.errors import FailedRelationsError, quoted


def check_finished(runs: Sequence[Run]) -> None:
    """Raise an error that carries all the runs, if one of them lacks a relation."""
    reports = [_report(run) for run in runs if stored_run(run).failed]
    if reports:
        raise FailedRelationsError("\n".join(reports), runs)


def reasons(failed: Mapping[str, str]) -> str:
    """A line for each relation."""
    return "\n".join(f"{quoted([name])} failed: {why}" for name, why in failed.items())


def _report(run: Run) -> str:
    if is_temporary(run):
        kept = "The run, in this error's `runs`, answers only for the other relations."
    else:
        kept = (
            f"The run is saved in {run.path}, and answers only for the other relations. "
            f"Once the cause is mended, train again with {argument('overwrite', True)}."
        )
    stored = stored_run(run)
    failed = {stored.trained_on.relations[relation]: why for relation, why in stored.failed.items()}
    return f"{reasons(failed)}\n{kept}"
