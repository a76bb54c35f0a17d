"""What a probability means, and when not to lean on it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from kgpath.graph.dataset import SPLITS
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import quoted
from kgpath.support.messages import are_collected, notice

_ENOUGH_FACTS, _NAMED = 10, 3

_SHARES_NAMED = 4
"""The different missing shares that are said in words."""

AUDIT_MEANING = "A probability is the chance that the fact would be true, if it were one of the facts that are missing."


def meaning(run: StoredRun, relations: Sequence[int]) -> str:
    """One line for the foot of a list, with how much the graph is taken to lack of the `relations`."""
    start = "A probability is the chance that a missing fact is true"
    setting = run.config.reasoner.missing_share
    if setting is not None:
        return f"{start}, if the graph lacks {100 * setting:.3g}% of all true facts."
    estimates = {
        relation: run.calibrated(relation)[0].missing for relation in relations if run.model(relation).reasoner
    }
    by_share = defaultdict(list)
    for relation in sorted(estimates, key=lambda relation: -estimates[relation].share):
        missing = estimates[relation]
        share = "under 1%" if missing.share < 0.01 else f"{missing.share:.0%}"
        by_share[f"an assumed {share}" if missing.source == "fallback" else share].append(run.data.relations[relation])
    shares = [f"{share} of {_listed(names, ', '.join)}" for share, names in by_share.items()]
    others = "; and less of the others" * (len(shares) > _SHARES_NAMED)
    return f"{start}. The graph seems to lack {'; '.join(shares[:_SHARES_NAMED])}{others}." if shares else f"{start}."


def noted(run: StoredRun, table: pd.DataFrame) -> pd.DataFrame:
    """Warn about the relations of a table of facts. Its `attrs` get their `missing_share`, and the `meaning`."""
    relations = {name: run.data.relations.ids[name] for name in table["relation"]}
    warn(run, relations.values())
    table.attrs["meaning"] = meaning(run, list(relations.values()))
    models = {name: run.calibrated(relation)[0] for name, relation in relations.items()}
    table.attrs["missing_share"] = {name: float(model.missing.share) for name, model in models.items()}
    return table


def unjudged(run: StoredRun, relations: Sequence[int], screened_out: int) -> dict[str, int]:
    """Say what an audit of some relations left out. Returns the number of facts, by the reason."""
    data = run.data
    stored = run.reasoner(relations[0])[1].census.edges[::2]
    others = [relation for relation in np.flatnonzero(stored).tolist() if relation not in run.answerable]
    is_whole = list(relations) == run.answerable
    counts = {
        "not_learned": int(stored[others].sum()) * is_whole,
        "held_out": sum(_held_out(run, relation) for relation in relations),
        "screened_out": screened_out,
    }
    reasons = {
        "not_learned": f"of relations that the run has not learned ({_listed([data.relations[at] for at in others])})",
        "held_out": "that the data holds out for validation and testing",
        "screened_out": f"that the flow network alone found sound (a higher {argument('top')} judges more)",
    }
    if said := [f"{count:,} {reasons[reason]}" for reason, count in counts.items() if count]:
        notice(f"Some facts are not judged: {'; '.join(said)}.")
    return counts


def _held_out(run: StoredRun, relation: int) -> int:
    """The number of the relation's facts that are no evidence."""
    if run.data.answers_use_test_facts(relation):
        return 0
    return len(run.data.known(relation)) - int(run.reasoner(relation)[1].census.edges[2 * relation])


def warn_of_unused(run: StoredRun, **given: object) -> None:
    for kind in (kind for kind, table in given.items() if table is not None):
        if all(member.name != kind for member in run.manifest.members):
            notice(f"The run was trained without {kind}, and cannot use any. Train again with {argument(kind)}.")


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
        if not run.model(relation).reasoner:
            continue
        probability = run.fitted(relation).probability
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


def _listed(names: list[str], join: Callable[[list[str]], str] = quoted) -> str:
    return join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more relations" if len(names) > _NAMED else "")
