"""The `reasoner` settings. One set of defaults serves all data."""

from typing import Annotated, Literal, Self

from pydantic import Field

from kgpath.graph.candidates import CandidatePool
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.support.settings import ONE_OR_MORE, Settings

Names = Annotated[tuple[str, ...], ONE_OR_MORE]

_FEWEST_VALIDATION_FACTS = 30
"""However small a relation's share. A few more than probabilities of its own need."""

_ALL_PATHS_FROM = 0.6
"""With a smaller share of `queries`, a relation keeps fewer paths: by default, one for each fact that weighs them."""


class ReasonerSettings(Settings):
    """What the reasoner draws on, and how much work it may do."""

    enabled: bool = Field(True, description="Without the reasoner, a run is scored but cannot predict.")
    without: Names = ()  # `Config` narrows it to the names that the members declare
    avoid: Names = Field((), description="Relations that no walk uses.")
    through: Names = Field((), description="Entity types. A walk passes only entities that have one of them.")
    follow: Names = Field((), description="Relation paths, as in `a -> b^-1`. A walk is along one of them.")
    missing_share: float | None = Field(
        None, gt=0, lt=1, description="The share of all true facts that the graph lacks. By default it is estimated."
    )
    embedding: Literal["complex", "transe"] = Field("complex", description="The model of the member `embedding`.")
    max_length: int = Field(6, ge=1, le=6, description="The longest listed path. Over 3 needs a sparse graph.")
    max_paths: int = Field(300, ge=1, description="Listed paths kept for each direction.")
    reach: int = Field(2000, ge=1, description="Entities that those paths may reach from a query, in all, on average.")
    agent_paths: int = Field(100, ge=1, description="The agent's most frequent paths that join them.")
    mining_budget: int = Field(1000, ge=1, le=10**6, description="Walks on a level, while listing a pair's paths.")
    step_budget: int = Field(300, ge=1, description="Entities from which a step goes on, while following a path.")
    queries: int = Field(500, ge=1, description="Training facts used for each direction; twice that if labelled.")
    full_fits: float = Field(20, gt=0, description="All relations together use that many times `queries`.")
    candidates: int = Field(48, ge=1, le=10**5, description="False answers drawn for each.")
    l2: float = Field(10.0, gt=0, description="How firmly the weight of a path's presence is held to zero.")
    pooled_relations: int = Field(32, ge=1, description="Relations from which the weights that all share are learned.")
    pooled_queries: int = Field(64, ge=1, description="Training facts, and validation facts, used for each of those.")
    prior_facts: float = Field(
        30.0, gt=0, description="The validation facts at which a relation's own weights count as much as the shared."
    )
    validation_facts: int = Field(
        1000, ge=1, description="The most of a relation's that fit its probabilities. Up to 300 fit its weights."
    )
    total_validation_facts: int = Field(
        2000, ge=1, description="Those that fit all relations' probabilities. Nearly sure facts get more."
    )
    sampled_facts: int = Field(400, ge=1, description="Held-out facts that check the probabilities.")
    control_facts: int = Field(1000, ge=1, description="Held-out facts on which the members' controls are scored.")
    gap_entities: int = Field(3000, ge=1, description="Entities of each sort that show which ones lack an answer.")
    shortlist_above: int = Field(
        100_000, ge=0, description="In a graph of more entities, a query scores a shortlist and not every entity."
    )

    def for_share(self, share: float) -> Self:
        """The settings for a relation that has that share of the work."""
        queries = max(round(share * self.full_fits * self.queries), self.pooled_queries)
        if queries >= self.queries:
            return self
        max_paths = round(self.max_paths * min(queries / (_ALL_PATHS_FROM * self.queries), 1))
        return self.model_copy(update={"queries": queries, "max_paths": max(max_paths, 1)})

    def first_validation_facts(self, share: float) -> int:
        """How many fit the probabilities of such a relation, unless they prove too few."""
        due = max(round(share * self.total_validation_facts), _FEWEST_VALIDATION_FACTS)
        return min(due, self.validation_facts)

    def shortlists(self, graph: KnowledgeGraph) -> bool:
        return graph.num_entities > self.shortlist_above

    def pool(self, graph: KnowledgeGraph) -> CandidatePool:
        """The entities that every query on that graph scores."""
        return CandidatePool.sampled(graph) if self.shortlists(graph) else CandidatePool.whole(graph)

    def steer(self, data: Dataset) -> Dataset:
        return data.steered(self.avoid, self.through, self.follow)
