"""Getting a run's relations learned, here or by workers, when some of them may fail."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial

from kgpath.runs.jobs import Kit, Outcome
from kgpath.runs.learning import Learner
from kgpath.support.errors import InputError, WorkerError, WriteError, quoted
from kgpath.support.messages import notice, progress

Pool = Callable[[Kit, list[int]], Generator[Outcome]]
"""Learns relations elsewhere."""

_Reports = Generator[tuple[int, Exception | None]]

_FAILED = "failed"


@contextmanager
def opened_pool(workers: int, cluster: str | None) -> Iterator[Pool | None]:
    """The pool that was asked for, if any. A cluster is called at once, so that a wrong address costs no work."""
    if workers < 1:
        raise InputError(f"Cannot use {workers} workers. Ask for 1 or more.")
    if cluster is not None and workers > 1:
        raise InputError("--workers runs jobs here and --cluster runs them elsewhere. Choose one.")
    if cluster is not None:
        from kgpath.runs.cluster import connect, on_cluster

        with closing(connect(cluster)) as client:
            yield partial(on_cluster, client)
    elif workers > 1:
        from kgpath.runs.processes import on_processes

        yield partial(on_processes, workers)
    else:
        yield None


def learn_all(learner: Learner, relations: list[int], pool: Pool | None) -> dict[str, str]:
    """Learn what the workspace lacks. Return why each relation that was given up on failed, by its name.

    A failure stops no other relation, but leaves the run unfinished, so that repeating the command costs only
    the failed ones. One that fails then too is given up on, and counts at chance, unless a worker is to blame.
    """
    names, workspace = learner.data.relations, learner.workspace
    waiting = [relation for relation in relations if not learner.has_learned(relation)]
    failures: dict[int, Exception] = {}
    outcomes = _here(learner, waiting) if pool is None else _elsewhere(learner, waiting, pool)
    with progress("relations", len(relations), len(relations) - len(waiting)) as bar, closing(outcomes):
        for relation, failure in outcomes:
            if failure is not None:
                failures[relation] = failure
                if len(relations) > 1:
                    notice(f"{names[relation]!r} failed: {failure}")
            bar.update()

    if len(failures) == len(relations):
        raise failures[min(failures)]
    blamed = {relation for relation, failure in failures.items() if not isinstance(failure, WorkerError)}
    if fresh := failures.keys() - blamed.intersection(workspace.done.get(_FAILED, ())):
        workspace.finish_stage(_FAILED, sorted(blamed))
        kind = InputError if all(isinstance(failure, InputError) for failure in failures.values()) else RuntimeError
        warning = " What fails twice is left at chance, and the run is then saved." if blamed else ""
        raise kind(
            f"{quoted(names[relation] for relation in sorted(failures))} failed, and the other relations are kept. "
            f"Repeat the command to try again.{warning}"
        ) from failures[min(fresh)]
    for relation in failures:
        learner.give_up(relation)
    return {names[relation]: str(failures[relation]) for relation in sorted(failures)}


def _here(learner: Learner, relations: list[int]) -> _Reports:
    for relation in relations:
        try:
            learner.learn(relation)
        except Exception as error:
            if isinstance(error, WriteError) or not learner.many or learner.shared:
                raise
            yield relation, Outcome.failed(relation, error).failure
        else:
            yield relation, None


def _elsewhere(learner: Learner, relations: list[int], pool: Pool) -> _Reports:
    if not relations:
        return
    learner.prepare(relations)
    # The largest first, so that none is left running alone at the end.
    by_size = sorted(relations, key=lambda relation: -len(learner.data.known(relation)))
    with closing(pool(Kit.of(learner), by_size)) as outcomes:
        for outcome in outcomes:
            for text in outcome.notices:
                notice(text)
            if outcome.failure is None:
                learner.workspace.adopt(outcome.files, outcome.stages)
            yield outcome.relation, outcome.failure
