"""What a run has learned about one relation."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from kgpath.agents.walk.path_classifier import PathClassifier
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import RelationPath, pack_paths, unpack_paths
from kgpath.numerics.arrays import Ints
from kgpath.storage.migrations import migrated_relation
from kgpath.support.stored import Arrays, nest, unnest

SHARED = "all"
"""The name of the policy that serves every relation. Any other is named by its relation's id."""

_MAX_REPEATS = 30
"""The most copies of a fact that `_as_validated` adds, so that no tiny relation takes over. A round number."""


@dataclass
class RelationModel:
    """Everything but what may be shared between relations: the policy's weights, and the stack's members.

    Attributes:
        policy: The name under which the policy is stored, or None if no agent was trained.
        found: Relation paths with their frequencies, by who found them: "agent", "demonstration", "search".
        classifiers: For an agent that sees the target, the scorer of each row of the results.
        reasoner: The arrays of the stack as it was adapted to the relation, if it was.
        calibration: Those that turn its scores into probabilities. If it is empty, `models` fits them.
        is_thin: Whether it has too few facts for a fit, and so for a file. What all thin relations share answers it.
        is_new: Whether the run was not trained on it at all. It is then thin too.
    """

    relation: int
    policy: str | None = None
    found: dict[str, Counter[RelationPath]] = field(default_factory=dict)
    classifiers: dict[str, PathClassifier] = field(default_factory=dict)
    reasoner: Arrays = field(default_factory=dict)
    calibration: Arrays = field(default_factory=dict)
    is_thin: bool = False
    is_new: bool = False

    def to_stored(self) -> tuple[Arrays, dict]:
        """Arrays, and a header for JSON."""
        arrays = nest("reasoner", self.reasoner) | nest("calibration", self.calibration)
        for finder, paths in self.found.items():
            counts = np.array(list(paths.values()), dtype=np.int64)
            arrays |= nest(f"found.{finder}", {"steps": pack_paths(list(paths)), "counts": counts})
        for row, classifier in self.classifiers.items():
            arrays |= nest(f"classifier.{row}", classifier.to_arrays())
        stored = {"found": list(self.found), "classifiers": list(self.classifiers)}
        return arrays, {"relation": self.relation, "policy": self.policy, **stored}

    @classmethod
    def from_stored(cls, arrays: Arrays, header: dict) -> "RelationModel":
        def paths(group: Arrays) -> Counter[RelationPath]:
            return Counter(dict(zip(unpack_paths(group["steps"]), group["counts"].tolist(), strict=True)))

        arrays = migrated_relation(arrays, header)
        return cls(
            header["relation"],
            header["policy"],
            {finder: paths(unnest(f"found.{finder}", arrays)) for finder in header["found"]},
            {row: PathClassifier.from_arrays(unnest(f"classifier.{row}", arrays)) for row in header["classifiers"]},
            unnest("reasoner", arrays),
            unnest("calibration", arrays),
        )


def policy_facts(data: Dataset, policy: str) -> Ints:
    """The facts that the policy of that name is built from and trained on, `[N, 3]`."""
    return _as_validated(data) if policy == SHARED else data.train[data.train[:, 1] == int(policy)]


def _as_validated(data: Dataset) -> Ints:
    """The training facts, repeated so that about half of them follow the validation facts' mix of relations.

    Where only a few of many relations are ever asked about, a shared policy would otherwise hardly meet them.
    """
    train_sizes = data.sizes(data.train)
    valid_sizes = data.sizes(data.valid)
    wanted_copies = valid_sizes / max(valid_sizes.sum(), 1) * train_sizes.sum() / train_sizes.clip(1)
    copies = np.rint(wanted_copies.clip(max=_MAX_REPEATS)).astype(np.int64)
    return data.train.repeat(1 + copies[data.train[:, 1]], axis=0)
