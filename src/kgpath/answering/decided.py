"""From reviewers' decisions to the correction that an updated run stores.

A label is a decision on a fact that the run lacked, beside the probability that this run gave it. So a stored fact
gives none: it came from `audit`, which picks otherwise. Nor does a fact that an earlier update has taken in, and so
none counts twice.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kgpath.answering.answers import Ranker
from kgpath.answering.completion import Limits, listed_facts
from kgpath.answering.pools import pack_run
from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact, ids_by_key
from kgpath.io.updating.same_facts import is_among, translated
from kgpath.numerics.arrays import Floats, Ints, distinct, without
from kgpath.parallel import open_pool
from kgpath.probability.correction import Correction
from kgpath.probability.correction_fit import fit_correction
from kgpath.probability.labels import ACCEPTED, PASSED_OVER, REJECTED, Labels
from kgpath.probability.logistic import logit
from kgpath.storage.stored_correction import read_correction
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import collected_notices

_SPARSEST = 3
"""A reviewer is taken to have gone down the list for as long as one fact in that many is decided. A round number."""

_LEAST_OFFERED = logit(0.01)
"""The page shows none of an entity's facts below this. A reviewer who decides on one has thought of it unaided."""


def correction_after(old: StoredRun, data: Dataset, decided: Iterable[Fact]) -> Correction | None:
    """The correction for the run of `data` that follows the `old` one; or None, if no decision bears on it.

    Args:
        data: It has the accepted facts among its true ones, and the rejected ones among its false ones.
        decided: The keys of the facts that have a decision. Those that are no labels are ignored.
    """
    before = read_correction(old.folder)
    labels = _carried_over(before.labels, old.trained_on, data) if before else Labels.empty()
    with collected_notices():  # those of the old run's lists
        new = _new_labels(old, data, list(decided))
    if before and not new.decisions and all(map(np.array_equal, labels, before.labels)):
        return before
    labels = labels.extended(new._replace(rounds=new.rounds + labels.rounds.max(initial=-1) + 1))
    return fit_correction(labels) if labels.decisions else None


def _carried_over(labels: Labels, old: Dataset, data: Dataset) -> Labels:
    """In the new ids. A decision that was changed counts as it stands now, and one that was taken back as none."""
    facts = translated(labels.facts, old, data)
    is_followed = (labels.outcomes != PASSED_OVER) & (facts >= 0).all(1)
    labels = labels._replace(facts=facts, outcomes=np.where(is_followed, _outcomes(facts, data), labels.outcomes))
    return labels.take(labels.is_on_list | (labels.outcomes != PASSED_OVER))


def _new_labels(old: StoredRun, data: Dataset, decided: list[Fact]) -> Labels:
    """Those of round 0, in the ids of `data`."""
    facts = _open_facts(old, ids_by_key(decided, old.data.entities, old.data.relations))
    if len(facts):  # most updates have none, and are spared a pass over the names
        facts = facts[_outcomes(translated(facts, old.data, data), data) != PASSED_OVER]
    if not len(facts):
        return Labels.empty()
    on_list = _stretch_reviewed(old, data, facts, ids_by_key(decided, data.entities, data.relations))
    facts = np.concatenate([on_list, without(facts, on_list)])
    is_on_list = np.arange(len(facts)) < len(on_list)
    plain, stated = _log_odds(old, facts)
    facts = translated(facts, old.data, data)
    labels = Labels(facts, plain, _outcomes(facts, data), np.zeros(len(facts), np.int64), is_on_list)
    return labels.take(np.isfinite(plain) & (is_on_list | (stated >= _LEAST_OFFERED)))


def _open_facts(run: StoredRun, facts: Ints) -> Ints:
    """Those of the facts `[N, 3]` that the run could have offered, by a model that a correction applies to."""
    facts = distinct(facts[(facts >= 0).all(1)])
    kept = [facts[:0]]
    for relation in filter(run.has_reasoner, np.unique(facts[:, 1]).tolist()):
        ranker = Ranker.of(run, relation)
        settled = np.concatenate([run.data.known(relation), ranker.refuted])
        pairs = without(facts[facts[:, 1] == relation, ::2], settled)
        kept.append(np.insert(pairs[ranker.graph.degree[pairs].all(1)], 1, relation, axis=1))
    return np.concatenate(kept)


def _stretch_reviewed(old: StoredRun, data: Dataset, facts: Ints, decided: Ints) -> Ints:
    """The top of the old run's list, as far down as the reviewer of its open `facts` seems to have gone, `[N, 3]`.

    The `decided` facts have the ids of `data`. A fact that the source has settled meanwhile is left out.
    """
    # The page lists one relation, or all.
    relations = np.unique(facts[:, 1]).tolist()
    relations = relations if len(relations) == 1 else old.answerable
    with open_pool(old, pack_run, cluster=None) as pool:
        for top in (len(facts), _SPARSEST * len(facts)):
            listed = listed_facts(old, relations, Limits(top), pool)
            renamed = translated(listed, old.data, data)
            is_settled = _outcomes(renamed, data) != PASSED_OVER
            is_decided = is_settled & is_among(renamed, decided)
            if is_decided.all():
                break
    is_kept = is_decided | ~is_settled
    gains = np.cumsum(np.append(0, _SPARSEST * is_decided[is_kept] - 1))
    return listed[is_kept][: gains.argmax()]


def _log_odds(run: StoredRun, facts: Ints) -> tuple[Floats, Floats]:
    """Of N facts, without the run's own correction and with it, `[N]` each."""
    plain = np.empty(len(facts))
    stated = np.empty(len(facts))
    for relation in np.unique(facts[:, 1]).tolist():
        rows = facts[:, 1] == relation
        ranker = Ranker.of(run, relation)
        curve = ranker.model.correction
        plain[rows], _ = replace(ranker, model=replace(ranker.model, correction=None)).score_pairs(facts[rows, ::2])
        stated[rows] = curve(plain[rows]) if curve else plain[rows]
    return plain, stated


def _outcomes(facts: Ints, data: Dataset) -> Ints:
    """What the data says of each of N facts, `[N]`."""
    is_true = is_among(facts, data.facts[np.isin(data.facts[:, 0], facts[:, 0])])
    return np.select([is_true, is_among(facts, data.refuted)], [ACCEPTED, REJECTED], PASSED_OVER)
