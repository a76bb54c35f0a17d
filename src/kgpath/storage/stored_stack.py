"""A run's stack, put together from its files. Training and answering both go through here, so they agree."""

from collections.abc import Sequence
from functools import cached_property

from kgpath.config.members import Member
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.interface import Predictor
from kgpath.members.settings import ReasonerSettings
from kgpath.numerics.arrays import Floats
from kgpath.probability.calibrated import CalibratedStack, PooledCalibration
from kgpath.stacking.stack import STACK, Stack
from kgpath.storage.folder import RunFolder
from kgpath.storage.migrations import migrated_member
from kgpath.storage.relation_model import RelationModel
from kgpath.support.stored import read_arrays

POOLED_FILE = f"predictors/{STACK}.safetensors"
CALIBRATION_FILE = "predictors/calibration.safetensors"


class StoredStack:
    """The members are read when first needed, and every relation's stack shares them."""

    def __init__(self, folder: RunFolder, members: Sequence[Member], settings: ReasonerSettings) -> None:
        self.folder = folder
        self.members = members
        self.settings = settings

    def unweighted(self) -> Stack:
        """The members, without any weights."""
        return Stack(self.settings, self._predictors)

    def pooled(self) -> Stack:
        """With the weights that all relations share."""
        stack = self.unweighted()
        stack.load_arrays(self.folder.read_arrays(POOLED_FILE))
        return stack

    @cached_property
    def pooled_calibration(self) -> PooledCalibration:
        return PooledCalibration.from_arrays(self.folder.read_arrays(CALIBRATION_FILE))

    @property
    def has_thin_weights(self) -> bool:
        """Whether it could answer for a relation without a fit. A run of an earlier format cannot."""
        return POOLED_FILE in self.folder.checksums and self._thin.has_thin_weights

    def serves(self, model: RelationModel, graph: KnowledgeGraph) -> bool:
        """Whether the relation has a reasoner. A thin one needs a fact in the graph."""
        if model.is_thin:
            return bool(self.members and graph.type_counts.edges[2 * model.relation])
        return bool(model.reasoner)

    def adapted(self, model: RelationModel) -> Stack:
        """As it answers for one relation."""
        if model.is_thin:
            return self._new if model.is_new else self._thin
        stack = self.unweighted()
        stack.load_arrays(model.reasoner)
        return stack

    def calibrated(
        self,
        model: RelationModel,
        graph: KnowledgeGraph,
        held_out: Floats | float = 0.0,
        earlier: KnowledgeGraph | None = None,
    ) -> CalibratedStack:
        """One relation's stack with its stored probabilities; or if it is thin, with the pooled ones for the graph."""
        stack = self.adapted(model)
        if model.is_thin:
            return CalibratedStack.pooled(stack, graph, model.relation, self.pooled_calibration, held_out, earlier)
        return CalibratedStack.from_arrays(stack, model.calibration, self.pooled_calibration.shipped)

    @cached_property
    def _new(self) -> Stack:
        return self.pooled().for_new_relations()

    @cached_property
    def _thin(self) -> Stack:
        return self.pooled().for_thin_relations()

    @cached_property
    def _predictors(self) -> dict[str, Predictor]:
        predictors = {member.name: member.build() for member in self.members}
        for member in self.members:
            if member.file is not None:
                arrays, header = read_arrays(self.folder.checked(member.file))
                predictors[member.name].load_arrays(migrated_member(member.predictor, arrays, header))
        return predictors
