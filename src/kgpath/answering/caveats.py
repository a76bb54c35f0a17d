"""What a probability means, and when not to lean on it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from kgpath.answering.fact_dates import with_dates
from kgpath.graph.dataset import SPLITS
from kgpath.probability.calibrated import FEWEST_CHECKS
from kgpath.probability.correction import Correction
from kgpath.probability.missing_share import FALLBACK_SHARE
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import quoted
from kgpath.support.messages import notice

_RELATIONS_NAMED = 3
"""In a message."""

_SHARES_NAMED = 4
"""The different missing shares that are said in words."""

AUDIT_MEANING = "A probability says how likely the fact would seem if the graph lacked it. True exceptions are low too."


def meaning(run: StoredRun, relations: Sequence[int]) -> str:
    """One line for the foot of a list, with how much the graph is taken to lack of the `relations`."""
    start = "A probability is the chance that a missing fact is true"
    correction = run.reviewed.correction
    setting = run.config.reasoner.missing_share
    if setting is not None and correction:
        return f"{start}. {_corrected(correction)} Before that, the graph was said to lack {100 * setting:.3g}%."
    if setting is not None:
        return f"{start}, if the graph lacks {100 * setting:.3g}% of all true facts."
    estimates = {relation: run.calibrated(relation)[0].missing for relation in relations if run.has_reasoner(relation)}
    by_share: dict[str, list[str]] = defaultdict(list)
    assumed: list[str] = []
    for relation in sorted(estimates, key=lambda relation: -estimates[relation].share):
        missing = estimates[relation]
        share = "under 1%" if missing.share < 0.01 else f"{missing.share:.0%}"
        names = assumed if missing.source == "fallback" else by_share[share]
        names.append(run.data.relations[relation])
    shares = [f"{share} of {_listed(names, ', '.join)}" for share, names in by_share.items()]
    if len(shares) > _SHARES_NAMED:
        shares[_SHARES_NAMED:] = ["and less of the others"]
    sentences = [f"{start}.", _corrected(correction)] if correction else [f"{start}."]
    if shares:
        lacks = "Before that, the graph seemed to lack" if correction else "The graph seems to lack"
        sentences.append(f"{lacks} {'; '.join(shares)}.")
    if assumed:
        lacks = "Before that, the graph was assumed to lack" if correction else "The graph is assumed to lack"
        sentences.append(f"{lacks} {FALLBACK_SHARE:.0%} of {_listed(assumed, ', '.join)}.")
    return " ".join(sentences)


def _corrected(correction: Correction) -> str:
    """What the correction rests on."""
    count = correction.decisions
    said = (
        f"It is corrected by {count:,} decision{'s' * (count > 1)}, with {len(correction.labels.accepted):,} accepted"
    )
    if not correction.one_sided:
        return f"{said}."
    return f"{said}. Decisions that nearly all go one way say little, so {correction.one_sided:,} count for less."


def noted(run: StoredRun, table: pd.DataFrame) -> pd.DataFrame:
    """Warn about the relations of a table of facts. It gets any `dates`, and in `attrs` what its numbers mean."""
    ids = run.data.relations.ids
    relations = {name: ids[name] for name in dict.fromkeys(table["relation"]) if run.has_reasoner(ids[name])}
    warn(run, relations.values())
    table.attrs["meaning"] = meaning(run, list(relations.values()))
    models = {name: run.calibrated(relation)[0] for name, relation in relations.items()}
    table.attrs["missing_share"] = {name: float(model.missing.share) for name, model in models.items()}
    return with_dates(run.data, table)


def unjudged(run: StoredRun, relations: Sequence[int], screened_out: int) -> dict[str, int]:
    """Say what an audit of some relations left out. Returns the number of facts, by the reason."""
    _, graph = run.reasoner(relations[0])
    stored = graph.type_counts.edges[::2]
    others = [relation for relation in np.flatnonzero(stored).tolist() if not run.has_reasoner(relation)]
    other_names = _listed([run.data.relations[relation] for relation in others])
    is_whole = list(relations) == run.answerable
    counts = {
        "not_learned": int(stored[others].sum()) if is_whole else 0,
        "held_out": sum(_held_out(run, relation) for relation in relations),
        "screened_out": screened_out,
    }
    reasons = {
        "not_learned": f"of relations that the run has not learned ({other_names})",
        "held_out": "that the data holds out for validation and testing",
        "screened_out": f"that a quick look found sound (a higher {argument('top')} judges more)",
    }
    if said := [f"{count:,} {reasons[reason]}" for reason, count in counts.items() if count]:
        notice(f"Some facts are not judged: {'; '.join(said)}.")
    return counts


def _held_out(run: StoredRun, relation: int) -> int:
    """The number of the relation's facts that are no evidence."""
    if run.data.answers_use_test_facts(relation):
        return 0
    _, graph = run.reasoner(relation)
    return len(run.data.known(relation)) - int(graph.type_counts.edges[2 * relation])


def warn_of_unused(run: StoredRun, **given: object) -> None:
    """Name the kinds of attribute, such as `text`, that are given though the run has no member for them."""
    for kind, table in given.items():
        if table is not None and all(member.name != kind for member in run.manifest.members):
            notice(f"The run was trained without {kind}, and cannot use any. Train again with {argument(kind)}.")


def warn_if_refuted(run: StoredRun, head: int, relation: int, tail: int) -> None:
    if (run.refuted(relation, SPLITS) == (head, tail)).all(1).any():
        notice("This fact is known to be false. The probability is what the rest of the graph makes of it.")


def warn(run: StoredRun, relations: Iterable[int]) -> None:
    """Name the relations whose probabilities validation facts could not bear out."""
    unchecked = []
    unlearned = []
    for relation in run.to_warn_of(relations):
        if not run.model(relation).reasoner:  # a thin relation has no validation facts to bear anything out
            continue
        model = run.fitted(relation)
        if model.is_unchecked:
            unchecked.append(run.data.relations[relation])
        elif model.is_at_chance:
            unlearned.append(run.data.relations[relation])
    if unchecked:
        notice(
            f"Too few validation facts could check the probabilities of {_listed(unchecked)}. So they are rough, "
            f"and kept low. A check takes {FEWEST_CHECKS} such facts, so about {10 * FEWEST_CHECKS} of the relation."
        )
    if unlearned:
        notice(f"Nothing was learned about {_listed(unlearned)}: validation facts rank no better than by chance.")


def _listed(names: list[str], join: Callable[[list[str]], str] = quoted) -> str:
    more = len(names) - _RELATIONS_NAMED
    return join(names[:_RELATIONS_NAMED]) + f" and {more:,} more relations" if more > 1 else join(names)
