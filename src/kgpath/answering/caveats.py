"""What a probability means, and when not to lean on it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import pandas as pd

from kgpath.data.dataset import SPLITS
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import quoted
from kgpath.support.messages import are_collected, notice

_ENOUGH_FACTS, _NAMED = 10, 3


def meaning(run: StoredRun) -> str:
    """One line, for the foot of a list."""
    if not any(run.model(relation).calibration for relation in run.relations):
        return "This run's probabilities assume that each entity lacks an answer. Train again for better ones."
    share = 100 * run.config.reasoner.missing_share
    return (
        f"A probability is the chance that a missing fact is true, if the graph lacks {share:.3g}% of all true facts."
    )


def noted(run: StoredRun, table: pd.DataFrame) -> pd.DataFrame:
    """Warn about the relations of a table of facts, and put what its probabilities mean in `attrs["meaning"]`."""
    warn_of_facts(run, list(zip(table["head_id"], table["relation"], table["tail_id"], strict=True)))
    table.attrs["meaning"] = meaning(run)
    return table


def warn_of_steering(before: StoredRun, after: StoredRun) -> None:
    if after.data.steering != before.data.steering:
        notice(
            "The run was trained on other walks than these, so its probabilities are only a guide. "
            "Train with the same restrictions for ones that hold, and for more answers."
        )


def warn_of_unused(run: StoredRun, **given: object) -> None:
    for kind in (kind for kind, table in given.items() if table is not None):
        if all(member.name != kind for member in run.manifest.members):
            notice(f"The run was trained without {kind}, and cannot use any. Train again with {argument(kind)}.")


def warn_of_facts(run: StoredRun, facts: Sequence[tuple[str, str, str]]) -> None:
    """Of the relations of (head id, relation, tail id) rows; and of entities without a fact, which no fit saw."""
    entities, relations, lone = run.data.entities, run.data.relations.ids, set[str]()
    warn(run, {relations[name] for _, name, _ in facts})
    if entities.attributes.vectors is None:
        return
    for name, own in groupby(sorted(facts, key=itemgetter(1)), itemgetter(1)):
        degree = run.reasoner(relations[name])[1].degree
        ends = (entities.ids[key] for fact in own for key in fact[::2])
        lone |= {entities[end] for end in ends if not degree[end]}
    if lone:
        notice(f"Some entities have no fact, such as {min(lone)!r}. The probabilities of theirs are only a guide.")


def warn_if_refuted(run: StoredRun, head: int, relation: int, tail: int) -> None:
    if (run.refuted(relation, SPLITS) == (head, tail)).all(1).any():
        notice("This fact is known to be false. The probability is what the rest of the graph makes of it.")


def warn(run: StoredRun, relations: Iterable[int]) -> None:
    """Name the relations whose probabilities validation facts could not bear out.

    Each is named once. A server names it for every request, since each may have another reader.
    """
    unchecked, unlearned, warned = [], [], set[int]() if are_collected() else run.warned
    for relation in sorted(set(relations) - warned):
        warned.add(relation)
        if (probability := run.probability(relation)) is None:
            continue
        if probability.checked < _ENOUGH_FACTS:
            unchecked.append(run.data.relations[relation])
        elif not probability.beats_chance:
            unlearned.append(run.data.relations[relation])
    if unchecked:
        notice(
            f"Too few validation facts could check the probabilities of {_listed(unchecked)}. So they are rough, "
            f"and kept low. A check takes {_ENOUGH_FACTS} such facts, so about {10 * _ENOUGH_FACTS} of the relation."
        )
    if unlearned:
        notice(f"Nothing was learned about {_listed(unlearned)}: validation facts rank no better than by chance.")


def _listed(names: list[str]) -> str:
    return quoted(names[:_NAMED]) + (f" and {len(names) - _NAMED} more relations" if len(names) > _NAMED else "")
