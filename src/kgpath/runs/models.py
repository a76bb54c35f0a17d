"""What a run has learned about one relation."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from kgpath.data.dataset import Dataset
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.reasoning.path_classifier import PathClassifier
from kgpath.reasoning.ranker import RankerModel
from kgpath.reasoning.rules import pack_paths, unpack_paths
from kgpath.support.arrays import Ints
from kgpath.support.stored import Arrays, nest, unnest

SHARED = "all"
"""The name of the policy that serves every relation. Any other is named by its relation's id."""

_MAX_REPEATS = 30


@dataclass
class RelationModel:
    """Everything but the policy's weights, which may be shared between relations.

    Attributes:
        policy: The name under which those weights are stored, or None if no agent was trained.
        found: Relation paths with their frequencies, by who found them: "agent", "demonstration", "search".
        classifiers: For an agent that sees the target, the scorer of each row of the results.
        rankers: The reasoner's models for tails, for heads and, with labelled data, for judging pairs.
    """

    relation: int
    policy: str | None = None
    found: dict[str, Counter[RelationPath]] = field(default_factory=dict)
    classifiers: dict[str, PathClassifier] = field(default_factory=dict)
    rankers: tuple[RankerModel, ...] = ()

    def to_stored(self) -> tuple[Arrays, dict]:
        """Arrays, and a header for JSON."""
        arrays: Arrays = {}
        for finder, paths in self.found.items():
            counts = np.array(list(paths.values()), dtype=np.int64)
            arrays |= nest(f"found.{finder}", {"steps": pack_paths(list(paths)), "counts": counts})
        for row, classifier in self.classifiers.items():
            arrays |= nest(f"classifier.{row}", classifier.to_arrays())
        for side, ranker in enumerate(self.rankers):
            arrays |= nest(f"ranker.{side}", ranker.to_arrays())
        contents = {
            "found": list(self.found),
            "classifiers": list(self.classifiers),
            "rankers": len(self.rankers),
        }
        return arrays, {"relation": self.relation, "policy": self.policy, **contents}

    @classmethod
    def from_stored(cls, arrays: Arrays, header: dict) -> "RelationModel":
        def paths(group: Arrays) -> Counter[RelationPath]:
            return Counter(dict(zip(unpack_paths(group["steps"]), group["counts"].tolist(), strict=True)))

        return cls(
            header["relation"],
            header["policy"],
            {finder: paths(unnest(f"found.{finder}", arrays)) for finder in header["found"]},
            {row: PathClassifier.from_arrays(unnest(f"classifier.{row}", arrays)) for row in header["classifiers"]},
            tuple(RankerModel.from_arrays(unnest(f"ranker.{side}", arrays)) for side in range(header["rankers"])),
        )


def policy_facts(data: Dataset, policy: str) -> Ints:
    """The facts that the policy of that name is built from and trained on, `[N, 3]`."""
    return _as_validated(data) if policy == SHARED else data.train[data.train[:, 1] == int(policy)]


def _as_validated(data: Dataset) -> Ints:
    """The training facts, repeated so that about half of them follow the validation facts' mix of relations.

    Where only a few of many relations are ever asked about, a shared policy would otherwise hardly meet them.
    """
    train, valid = (np.bincount(facts[:, 1], minlength=len(data.relations)) for facts in (data.train, data.valid))
    demand = valid / max(valid.sum(), 1) * train.sum() / train.clip(1)
    return data.train.repeat(1 + np.rint(demand.clip(max=_MAX_REPEATS)).astype(np.int64)[data.train[:, 1]], axis=0)
