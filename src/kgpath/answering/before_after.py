"""A run and its update, scored on the same held-out facts."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from kgpath.answering.confirming import sampled
from kgpath.config.settings import Config
from kgpath.evaluation.protocol import HeldOut, Metrics, Result, metrics, overall, score_rankings
from kgpath.graph.dataset import Dataset
from kgpath.graph.task import Split
from kgpath.io.updating.same_facts import is_among, translated
from kgpath.numerics.arrays import Ints, no_rows
from kgpath.stacking.stack import REASONER
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_stack import StoredStack


class Reasoner(NamedTuple):
    """What scoring needs of a run, which need not be finished, and the `results` that it has stored."""

    data: Dataset
    stacks: StoredStack
    model: Callable[[int], RelationModel]
    relations: list[int]
    results: dict[str, Any]

    def serves(self, split: Literal["test", "valid"]) -> list[int]:
        graph = self.data.shared_evidence(split)
        return [relation for relation in self.relations if self.stacks.serves(self.model(relation), graph)]


def before_and_after(old: Reasoner, new: Reasoner, config: Config, most: int) -> dict[str, Any] | None:
    """The ranking metrics of each on up to `most` of the facts that both hold out, or None if there are none.

    Each reads its own graph. What either knows to be true is passed over in both rankings.
    But if both were scored on just those facts, their stored metrics are given, which cover more and cost nothing.
    """
    if new.data.is_split_by_time:
        return None  # its metrics are of forecasts, whose weights an update keeps
    split = config.evaluate_on
    before = old.data.parts[split].triples
    before = before[np.isin(before[:, 1], old.serves(split))]
    after = translated(before, old.data, new.data)
    is_shared = is_among(after, new.data.parts[split].triples) & np.isin(after[:, 1], new.serves(split))
    # A relation that was merged into another asks another question now.
    is_shared &= before[:, 1] == after[:, 1]
    both = np.column_stack([before, after])[is_shared]
    if not len(both):
        return None
    counts = {"split": split, "shared": len(both)}
    if _were_scored_on(len(both), old, new, split):
        sizes = np.bincount(both[:, 1])
        scored = int(np.minimum(sizes, config.scored_facts or sizes).sum())
        return counts | {"scored": scored, "before": _stored(old), "after": _stored(new)}
    chosen = sampled(both, most)
    return counts | {
        "scored": len(chosen),
        "before": _scored(old, chosen[:, :3], new.data, split),
        "after": _scored(new, chosen[:, 3:], old.data, split),
    }


def _were_scored_on(shared: int, old: Reasoner, new: Reasoner, split: str) -> bool:
    """Whether the stored metrics of both are of that many facts, which they share, and of no other."""

    def is_whole(reasoner: Reasoner) -> bool:
        count = np.isin(reasoner.data.parts[split].relation, reasoner.relations).sum()
        return REASONER in reasoner.results.get("overall", ()) and count == shared

    return is_whole(old) and is_whole(new) and "mrr" in _stored(old)


def _stored(reasoner: Reasoner) -> Metrics:
    row = reasoner.results["overall"][REASONER]
    return {name: value for name, value in row.items() if name.startswith(("tail_", "head_", "mrr"))}


def _scored(reasoner: Reasoner, facts: Ints, other: Dataset, split: Literal["test", "valid"]) -> Metrics:
    """The metrics of some of its held-out facts `[N, 3]`, in both directions."""
    data = reasoner.data
    others = translated(other.facts if split == "test" else other.joined("train", "valid").triples, other, data)
    others = others[(others >= 0).all(1) & np.isin(others[:, 1], facts[:, 1])]
    results = []
    for relation in np.unique(facts[:, 1]).tolist():
        pairs = facts[facts[:, 1] == relation, ::2]
        own = data.known(relation) if split == "test" else data.pairs(relation, "train", "valid")
        known = np.concatenate([own, others[others[:, 1] == relation, ::2]])
        unlabelled = Split(pairs, no_rows(2), np.zeros(0, bool), given=False)
        held_out = HeldOut(2 * relation, data.evidence(relation, split), unlabelled, known).lone_last
        stack = reasoner.stacks.adapted(reasoner.model(relation))
        tails, heads = (score_rankings(way, stack.score_members)[REASONER] for way in (held_out, held_out.backwards))
        results.append(Result(metrics(held_out, tails, heads), len(pairs)))
    return overall(results).metrics
