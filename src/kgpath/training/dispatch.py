"""Getting a run's relations learned, here or by workers, when some of them may fail."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WorkerError, WriteError, quoted
from kgpath.support.messages import notice, progress
from kgpath.training.jobs import JobResult, Worker, WorkerInputs
from kgpath.training.trainer import Trainer

RelationPool = Callable[[WorkerInputs, list[int]], Generator[JobResult]]
"""Learns relations elsewhere."""

_Reports = Generator[tuple[int, Exception | None]]

_FAILED = "failed"


def check_pool(workers: int, cluster: str | None) -> None:
    if workers < 1:
        raise InputError(f"Cannot use {workers} workers. Ask for 1 or more.")
    if cluster is not None and workers > 1:
        raise InputError(
            f"{argument('workers')} runs jobs here and {argument('cluster')} runs them elsewhere. Choose one."
        )


@contextmanager
def opened_pool(workers: int, cluster: str | None) -> Iterator[RelationPool | None]:
    """The pool that was asked for, if any. A cluster is called at once, so that a wrong address costs no work."""
    check_pool(workers, cluster)
    if cluster is not None:
        from kgpath.parallel.cluster import connect

        with closing(connect(cluster)) as client:
            yield partial(on_cluster, client)
    elif workers > 1:
        from kgpath.training.processes import on_processes

        yield partial(on_processes, workers)
    else:
        yield None


def on_cluster(client: Any, inputs: WorkerInputs, relations: list[int]) -> Generator[JobResult]:
    from kgpath.parallel.cluster import started

    with started(client, partial(Worker, inputs)) as cluster:
        for position, result in cluster.results(relations):
            yield JobResult.failed(relations[position], result) if isinstance(result, WorkerError) else result


def learn_all(trainer: Trainer, relations: list[int], pool: RelationPool | None, can_resume: bool) -> dict[str, str]:
    """Learn what the workspace lacks. Return why each relation that was given up on failed, by its name.

    A failure stops no other relation, but leaves the run unfinished, so that repeating the command costs only
    the failed ones. One that fails then too is given up on, unless a worker is to blame.
    So is any that fails in a workspace that no command can resume.
    """
    names, workspace = trainer.data.relations, trainer.workspace
    waiting = [relation for relation in relations if not trainer.has_learned(relation)]
    failures: dict[int, Exception] = {}
    results = _here(trainer, waiting) if pool is None else _elsewhere(trainer, waiting, pool)
    with progress("relations", len(relations), len(relations) - len(waiting)) as bar, closing(results):
        for relation, failure in results:
            if failure is not None:
                failures[relation] = failure
                if len(relations) > 1:
                    notice(f"{names[relation]!r} failed: {failure}")
            bar.update()

    if len(failures) == len(relations):
        raise failures[min(failures)]
    blamed = {relation for relation, failure in failures.items() if not isinstance(failure, WorkerError)}
    given_up = blamed.intersection(workspace.done.get(_FAILED, ())) if can_resume else blamed
    if fresh := failures.keys() - given_up:
        if not can_resume:
            raise failures[min(fresh)]
        workspace.finish_stage(_FAILED, sorted(blamed))
        kind = InputError if all(isinstance(failure, InputError) for failure in failures.values()) else RuntimeError
        warning = " If it fails again, the run is saved without what failed." if blamed else ""
        raise kind(
            f"{quoted(names[relation] for relation in sorted(failures))} failed, and the other relations are kept. "
            f"Repeat the command to try again.{warning}"
        ) from failures[min(fresh)]
    for relation in failures:
        trainer.give_up(relation)
    return {names[relation]: str(failures[relation]) for relation in sorted(failures)}


def _here(trainer: Trainer, relations: list[int]) -> _Reports:
    if trainer.many:
        trainer.prepare_reasoner()  # now, so that no relation is blamed for a fault in it
    for relation in relations:
        try:
            trainer.learn(relation)
        except Exception as error:
            if isinstance(error, WriteError) or not trainer.many or trainer.shared:
                raise
            yield relation, JobResult.failed(relation, error).failure
        else:
            yield relation, None


def _elsewhere(trainer: Trainer, relations: list[int], pool: RelationPool) -> _Reports:
    if not relations:
        return
    trainer.prepare_reasoner()
    trainer.prepare_agents(relations)
    # The largest first, so that none is left running alone at the end.
    by_size = sorted(relations, key=lambda relation: -len(trainer.data.known(relation)))
    with closing(pool(WorkerInputs.of(trainer), by_size)) as results:
        for result in results:
            for text in result.notices:
                notice(text)
            if result.failure is None:
                trainer.workspace.adopt(result.files, result.stages)
            yield result.relation, result.failure
