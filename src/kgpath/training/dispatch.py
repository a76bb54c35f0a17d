"""Getting a run's relations learned, here or by workers, when some of them may fail."""

from collections.abc import Generator
from contextlib import closing
from functools import partial

from kgpath.parallel import open_pool
from kgpath.support.errors import InputError, WorkerError, WriteError, quoted
from kgpath.support.messages import notice, progress
from kgpath.training.jobs import learn_relation, pack_trainer, portable
from kgpath.training.trainer import Trainer

_Outcomes = Generator[tuple[int, Exception | None]]
"""Each relation as it ends, with the error if it failed."""

_FAILED_STAGE = "failed"


def learn_all(
    trainer: Trainer, relations: list[int], *, workers: int, cluster: str | None, can_resume: bool
) -> dict[str, str]:
    """Learn what the workspace lacks. Return why each relation that was given up on failed, by its name.

    A failure stops no other relation, but leaves the run unfinished, so that repeating the command costs only
    the failed ones. One that fails then too is given up on, unless a worker is to blame.
    So is any that fails in a workspace that no command can resume.
    """
    names = trainer.data.relations
    waiting = [relation for relation in relations if not trainer.has_learned(relation)]
    # For a single relation a local worker would gain nothing, and keep no checkpoint.
    if waiting and (cluster is not None or (workers > 1 and len(relations) > 1)):
        outcomes = _learn_on_workers(trainer, waiting, workers, cluster)
    else:
        outcomes = _learn_here(trainer, waiting)

    failures: dict[int, Exception] = {}
    with progress("relations", len(relations), len(relations) - len(waiting)) as bar, closing(outcomes):
        for relation, failure in outcomes:
            if failure is not None:
                failures[relation] = failure
                if len(relations) > 1:
                    notice(f"{names[relation]!r} failed: {failure}")
            bar.update()

    if failures and len(failures) == len(relations):
        raise failures[min(failures)]
    _stop_if_worth_repeating(trainer, failures, can_resume)
    for relation in failures:
        trainer.give_up(relation)
    return {names[relation]: str(failures[relation]) for relation in sorted(failures)}


def _stop_if_worth_repeating(trainer: Trainer, failures: dict[int, Exception], can_resume: bool) -> None:
    """Raise, unless every failed relation is to be given up on."""
    blamed = {relation for relation, failure in failures.items() if not isinstance(failure, WorkerError)}
    failed_before = trainer.workspace.done.get(_FAILED_STAGE, ())
    given_up = blamed.intersection(failed_before) if can_resume else blamed
    to_repeat = failures.keys() - given_up
    if not to_repeat:
        return
    first_failure = failures[min(to_repeat)]
    if not can_resume:
        raise first_failure
    trainer.workspace.finish_stage(_FAILED_STAGE, sorted(blamed))
    names = quoted(trainer.data.relations[relation] for relation in sorted(failures))
    message = f"{names} failed, and the other relations are kept. Repeat the command to try again."
    if blamed:
        message += " If it fails again, the run is saved without what failed."
    if all(isinstance(failure, InputError) for failure in failures.values()):
        raise InputError(message) from first_failure
    raise RuntimeError(message) from first_failure


def _learn_here(trainer: Trainer, relations: list[int]) -> _Outcomes:
    """One at a time, since torch has one random state. Each has all the threads."""
    if trainer.many or not relations:
        trainer.prepare_reasoner()  # now, so that no relation is blamed for a fault in it
    for relation in relations:
        try:
            trainer.learn(relation)
        except Exception as error:
            if isinstance(error, WriteError) or not trainer.many or trainer.shared:
                raise
            yield relation, portable(error)
        else:
            yield relation, None


def _learn_on_workers(trainer: Trainer, relations: list[int], workers: int, cluster: str | None) -> _Outcomes:
    trainer.prepare_reasoner()
    trainer.prepare_agents(relations)
    # The largest first, so that none is left running alone at the end.
    relations = sorted(relations, key=lambda relation: -len(trainer.data.known(relation)))
    files_here = frozenset(trainer.folder.checksums)
    jobs = [partial(learn_relation, relation, files_here) for relation in relations]
    with open_pool(trainer, pack_trainer, workers=workers, cluster=cluster) as pool:
        for position, learned in pool.as_completed(jobs):
            if isinstance(learned, Exception):
                yield relations[position], learned
                continue
            for text in learned.notices:
                notice(text)
            trainer.workspace.adopt(learned.files, learned.stages)
            yield relations[position], None
