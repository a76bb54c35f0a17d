"""Several predictors as one, whose score is a weighted sum of theirs."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kgpath.graph.candidates import CandidatePool, CandidateScores, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import NOTHING, Queries, Query, group_triples
from kgpath.graph.task import Task
from kgpath.members.interface import Citation, PerRelation, Predictor, Proposer
from kgpath.members.settings import ReasonerSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.stacking.blend import Blend
from kgpath.stacking.blending import BlendPrior, Parts, fit_blend
from kgpath.stacking.joining import PartLayout, ask_each, proposed_by
from kgpath.stacking.scored import Scored
from kgpath.stacking.validation import Validation
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all

STACK = "stack"
"""The name of its own arrays, beside its members'."""

REASONER = "reasoner"
"""The name of its row in the results."""

_VALIDATION_FACTS = 300
"""The most that fit one edge type's weights. On FB15k-237, ten for each validated 0.002 lower in MRR."""

_THIN_SAMPLES = 4
"""The thin relations together get the validation facts of that many pooled ones. A budget, not tuned."""

_LEAST_GAIN = 0.002
"""What a member that may idle must add to the log likelihood of a validation fact. No tuning is on record."""


class _Blends(NamedTuple):
    """The stack's weights for one purpose.

    Attributes:
        pooled: Those that each edge type's own are shrunk toward.
        thin: Those of the relations that have none of their own.
    """

    by_edge_type: dict[int, Blend]
    pooled: BlendPrior | None = None
    thin: Blend | None = None

    def for_stored_facts(self) -> "_Blends":
        by_edge_type = {edge_type: blend.for_stored_facts() for edge_type, blend in self.by_edge_type.items()}
        return _Blends(by_edge_type, self.pooled, self.thin and self.thin.for_stored_facts())

    def to_arrays(self, parts: Sequence[str]) -> Arrays:
        groups = {str(edge_type): blend.to_arrays(parts) for edge_type, blend in self.by_edge_type.items()}
        if self.pooled:
            groups["pooled"] = self.pooled.to_arrays()
        if self.thin:
            groups["thin"] = self.thin.to_arrays(parts)
        return nest_all(groups)

    @classmethod
    def from_arrays(cls, arrays: Arrays, parts: Sequence[str]) -> "_Blends":
        groups = unnest_all(arrays)
        pooled = BlendPrior.from_arrays(groups.pop("pooled")) if "pooled" in groups else None
        thin = Blend.from_arrays(groups.pop("thin"), parts) if "thin" in groups else None
        by_edge_type = {int(edge_type): Blend.from_arrays(group, parts) for edge_type, group in groups.items()}
        return cls(by_edge_type, pooled, thin)


class Stack(Proposer, PerRelation):
    """Members by name, which are fitted already, and the weights of their parts, which are fitted here.

    Members have seen the training facts, so their weights come from validation facts. `fit` pools those over
    relations, and `adapted` moves each edge type away from the pooled weights as far as its own facts warrant.
    Thin relations share one further set of weights, since the members that learn a relation know little of them.
    Its parts are the members', before they are weighed, so they do not add up to its scores. Those are the log-odds
    of a `Blend`, which holds the weights: its `mixing` ranks, and its `scale` is what a part adds to the log-odds.

    Attributes:
        is_cited: Which parts are 0 unless there is a walk or a rule to cite, `[P]`.
    """

    Settings = ReasonerSettings

    def __init__(self, settings: ReasonerSettings, members: Mapping[str, Predictor]) -> None:
        super().__init__(settings)
        self.members = dict(members)
        self._layout = PartLayout(members)
        self.parts = self._layout.parts
        self.cited_parts = tuple(part for member in members.values() for part in member.cited_parts)
        self.is_cited = np.isin(self.parts, self.cited_parts)
        self._general = self._layout.mask([name for name, member in members.items() if member.serves_new_relations])
        self._ranking = _Blends({})
        self._pairs = _Blends({})

    def fit(self, data: TrainingData) -> None:
        tasks = data.sample_tasks(self.settings.pooled_relations)
        budget = self.settings.pooled_queries
        seed = stable_hash(data.seed, STACK)
        facts = [Validation.of_facts(task, backwards, budget, seed) for task in tasks for backwards in (False, True)]
        if self._general.all() and len(data.valid) < self.settings.prior_facts:
            facts = []  # so few would only add noise to scores that are log-odds already
        blend, for_ranking = self._fit_blend(facts, None)
        for_ranking = self._without_useless(for_ranking)
        thin = blend if self._general.all() else self._fit_thin(data, for_ranking, seed)
        self._ranking = _Blends({}, for_ranking, thin)
        pairs = [pairs for task in tasks if task.valid.given for pairs in Validation.of_pairs(task, budget, seed)]
        if pairs:
            fixed_mixing = None if any(task.train.given for task in tasks) else for_ranking.blend
            thin, for_pairs = self._with_members_for_pairs()._fit_blend(pairs, None, fixed_mixing)
            self._pairs = _Blends({}, for_pairs, thin)

    def fit_shared(self, sets: list[Validation]) -> None:
        """In place of `fit`: one set of weights for all edge types, which suits those validation facts."""
        self._ranking = _Blends({}, thin=self._fit_from_general(sets))

    @property
    def has_thin_weights(self) -> bool:
        return self._ranking.thin is not None

    def for_thin_relations(self) -> Self:
        """A copy that serves every relation to which it was not adapted."""
        stack = copy.copy(self)
        stack._ranking = _Blends({}, thin=self._ranking.thin)
        stack._pairs = _Blends({}, thin=self._pairs.thin)
        return stack

    def without_memory(self) -> Self:
        """A copy in which no member that remembers facts has any weight."""
        stack = copy.copy(self)
        stack._ranking = self._ranking.for_stored_facts()
        stack._pairs = self._pairs.for_stored_facts()
        return stack

    def for_new_relations(self) -> "Stack":
        """The members that serve a relation which they were not trained on."""
        if self._general.all():
            return self.for_thin_relations()
        members = {name: member for name, member in self.members.items() if member.serves_new_relations}
        stack = Stack(self.settings, members)
        stack._ranking = _Blends({}, thin=Blend.plain_sum(len(stack.parts)))
        return stack

    def adapted(self, task: Task, agent_paths: Sequence[RelationPath], seed: int) -> Self:
        members = {name: member.adapted(task, agent_paths, seed) for name, member in self._per_relation().items()}
        stack = self._with(members)
        budget = min(_VALIDATION_FACTS, self.settings.validation_facts)

        def fit_ranking(backwards: bool) -> Blend:
            return stack._fit_blend([Validation.of_facts(task, backwards, budget, seed)], self._ranking.pooled)[0]

        def fit_pairs(fixed_mixing: Blend | None) -> Blend:
            pairs = Validation.of_pairs(task, None, seed)
            # A member that learned from the labelled training pairs has seen ten times as many as these weights will.
            classifiers = [name for name, member in members.items() if member.for_pairs() is not member]
            prior = BlendPrior.of_classifier(self._layout.mask(classifiers)) if classifiers else self._pairs.pooled
            return stack._with_members_for_pairs()._fit_blend(pairs, prior, fixed_mixing)[0]

        for_tails, for_heads = side_by_side(partial(fit_ranking, False), partial(fit_ranking, True))
        stack._ranking = _Blends({task.edge_type: for_tails, task.edge_type + 1: for_heads})
        stack._pairs = _Blends({})
        if task.valid.given:
            # Without labelled training pairs the members only know how to rank, so they are mixed as for that.
            # `side_by_side` gives the fit one BLAS thread, so that its sums do not depend on the machine's cores.
            (for_pairs,) = side_by_side(partial(fit_pairs, None if task.train.given else for_tails))
            stack._pairs = _Blends({task.edge_type: for_pairs})
        return stack

    def refitted(self, task: Task, seed: int) -> Self:
        return self._with({name: member.refitted(task, seed) for name, member in self._per_relation().items()})

    def for_pairs(self) -> Self:
        if not (self._pairs.by_edge_type or self._pairs.thin):
            return self
        stack = self._with_members_for_pairs()
        stack._ranking = _Blends(self._ranking.by_edge_type | self._pairs.by_edge_type, thin=self._pairs.thin)
        stack._pairs = _Blends({})
        return stack

    def blend(self, edge_type: int) -> Blend:
        """The edge type's own weights, or else those that it shares."""
        by_edge_type, pooled, thin = self._ranking
        if pooled:
            return pooled.blend
        return thin or by_edge_type[edge_type]

    def idle_members(self, edge_type: int) -> list[str]:
        """The members that have no weight for the edge type, and are not asked about it."""
        return self._idle(self.blend(edge_type).mixing)

    def propose_each(self, pool: CandidatePool, queries: Queries, idle: Collection[str] = ()) -> Iterator[Proposal]:
        """What the members propose together. The `idle` ones are not asked, and their parts are 0."""
        asked = {name: member for name, member in self.members.items() if name not in idle}
        return (self._layout.join(pool, proposals) for proposals in ask_each(asked, pool, queries))

    def score_each(self, graph: KnowledgeGraph, queries: Queries, *, unseen: bool = False) -> Iterator[Scored]:
        """Every query's scores in turn, from the members that have any weight.

        With `unseen`, the hidden facts are known not to have been trained on.
        """
        if not len(queries):
            return
        pool = self.settings.pool(graph)
        blends = [self._blend_for(query, unseen) for query in queries]
        idle = self._idle(np.any([blend.mixing for blend in blends], axis=0))
        for query, proposal, blend in zip(queries, self.propose_each(pool, queries, idle), blends, strict=True):
            yield Scored.proposed(pool, query, proposal, blend, self.is_cited)

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        every_entity = CandidatePool.whole(graph).entities
        return np.stack([scored.log_odds(every_entity) for scored in self.score_each(graph, queries)])

    def score_triples(self, graph: KnowledgeGraph, triples: Ints) -> Floats:
        scores = np.zeros(len(triples), np.float32)
        queries, positions = group_triples(graph, triples)
        for scored, rows in zip(self.score_each(graph, queries), positions, strict=True):
            scores[rows] = scored.log_odds(triples[rows, 2])
        return scores

    def score_members(self, graph: KnowledgeGraph, queries: Queries) -> Iterator[dict[str, CandidateScores]]:
        """For each query in turn, the stack's ranking under the name `REASONER`, and each member's alone."""
        pool = self.settings.pool(graph)
        for query, proposals in zip(queries, ask_each(self.members, pool, queries), strict=True):
            blend = self._blend_for(query)
            # An idle member adds nothing to a user's shortlist, and so nothing to the one that is measured.
            proposed = proposed_by(proposals, but=self._idle(blend.mixing))
            joined = self._layout.join(pool, proposals)._replace(entities=proposed)
            scored = Scored.proposed(pool, query, joined, blend)
            rankings = {REASONER: CandidateScores(scored.entities, scored.log_odds(), scored.log_odds)}
            for name, proposal in proposals.items():
                alone = proposal._replace(parts_of=partial(_some_parts, scored, self._layout.rows_of[name]))
                rankings[name] = CandidateScores.of(pool, query, alone)
            yield rankings

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """The members' citations, each with its part and with what it adds to the log-odds."""
        blend = self._blend_for(query)
        scale = dict(zip(self.parts, blend.scale.tolist(), strict=True))
        idle = self._idle(blend.mixing)
        by_answer: list[list[Citation]] = [[] for _ in answers]
        for name, member in self.members.items():
            if name in idle:
                continue
            first_part = self.parts[self._layout.rows_of[name].start]
            for weighed, citations in zip(by_answer, member.reasons(graph, query, answers, limit), strict=True):
                for citation in citations:
                    part = citation.part or first_part
                    weighed.append(citation._replace(part=part, weight=float(citation.weight * scale[part])))
        return by_answer

    def to_arrays(self) -> Arrays:
        """Its weights, and once it is adapted the members that were adapted with it."""
        weights = nest("ranking", self._ranking.to_arrays(self.parts))
        weights |= nest("pairs", self._pairs.to_arrays(self.parts))
        adapted = self._per_relation() if self._ranking.by_edge_type else {}
        return nest_all({STACK: weights} | {name: member.to_arrays() for name, member in adapted.items()})

    def load_arrays(self, arrays: Arrays) -> None:
        groups = unnest_all(arrays)
        weights = groups.pop(STACK)
        self._ranking = _Blends.from_arrays(unnest("ranking", weights), self.parts)
        self._pairs = _Blends.from_arrays(unnest("pairs", weights), self.parts)
        for name, group in groups.items():
            shared = self.members[name]  # other relations' stacks have it too
            self.members[name] = type(shared)(shared.settings)
            self.members[name].load_arrays(group)

    def _blend_for(self, query: Query, unseen: bool = False) -> Blend:
        blend = self.blend(query.edge_type)
        return blend if unseen or query.hidden == NOTHING else blend.for_stored_facts()

    def _fit_blend(
        self, sets: list[Validation], prior: BlendPrior | None, fixed_mixing: Blend | None = None
    ) -> tuple[Blend, BlendPrior]:
        """See `fit_blend`. A member that is idle for ranking at the start is not asked."""
        idle: list[str] = []
        if fixed_mixing:
            idle = self._idle(fixed_mixing.mixing)
        elif prior and all(held_out.labels is None for held_out in sets):
            idle = self._idle(prior.mixing.mean)

        def scorer(graph: KnowledgeGraph, queries: Queries, blend: Blend) -> Iterator[Scored]:
            pool = self.settings.pool(graph)
            for query, proposal in zip(queries, self.propose_each(pool, queries, idle), strict=True):
                yield Scored.proposed(pool, query, proposal, blend)

        least_weights: dict[str, float] = {}
        for member in self.members.values():
            least_weights |= member.declaration.least_weights
        least = np.array([least_weights.get(part, 0.0) for part in self.parts])
        remembering = self._layout.mask([name for name, member in self.members.items() if member.remembers_facts])
        # Counts of types alone would rank poorly, so they are believed only beside a member that walks.
        general = self._general & (self._general & self.is_cited).any()
        parts = Parts(least, remembering, general)
        return fit_blend(scorer, parts, sets, prior, self.settings.prior_facts, fixed_mixing)

    def _fit_thin(self, data: TrainingData, pooled: BlendPrior, seed: int) -> Blend:
        """The weights of the thin relations. They start from the members that serve any, or else from the `pooled`."""
        budget = self.settings.pooled_queries
        tasks = data.thin_tasks(_THIN_SAMPLES * budget)
        facts = [Validation.of_facts(task, backwards, budget, seed) for task in tasks for backwards in (False, True)]
        if not (self._general & self.is_cited).any():
            return self._fit_blend(facts, pooled)[0]
        return self._fit_from_general(facts)

    def _fit_from_general(self, sets: list[Validation]) -> Blend:
        """Weights that start from the members which serve any relation. A useless member gets none."""
        blend, fitted = self._fit_blend(sets, None)
        mixing = self._without_useless(fitted).blend.mixing
        return replace(blend, mixing=mixing)

    def _without_useless(self, pooled: BlendPrior) -> BlendPrior:
        """Take all weight from a member that earns next to none, so that no relation pays for asking it."""
        mixing = pooled.mixing
        least_gain = _LEAST_GAIN * self.settings.prior_facts
        for name, member in self.members.items():
            its_parts = self._layout.mask([name])
            if not member.declaration.may_idle or not mixing.mean[~its_parts].any():
                continue
            if not member.has_learned or mixing.cost_of_zeros(its_parts) < least_gain:
                mixing = mixing.with_zeros(its_parts)
        return pooled._replace(mixing=mixing)

    def _idle(self, mixing: np.ndarray) -> list[str]:
        """The members that have no weight in `mixing` `[P]`, and may idle.

        A user's own may not, since it may serve a relation that pooling did not sample.
        """
        return [
            name
            for name, member in self.members.items()
            if member.declaration.may_idle and not mixing[self._layout.rows_of[name]].any()
        ]

    def _per_relation(self) -> dict[str, PerRelation]:
        return {name: member for name, member in self.members.items() if isinstance(member, PerRelation)}

    def _with_members_for_pairs(self) -> Self:
        return self._with({name: member.for_pairs() for name, member in self._per_relation().items()})

    def _with(self, members: Mapping[str, Predictor]) -> Self:
        """A copy in which those members take the place of their namesakes."""
        stack = copy.copy(self)
        stack.members = self.members | dict(members)
        return stack


def _some_parts(scored: Scored, rows: slice, entities: Ints) -> Floats:
    return scored.parts_of(entities)[rows]
