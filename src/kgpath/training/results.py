"""The rows of a run's results: the agent, the reasoner and its members, and their controls."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from kgpath.agents.walk.path_classifier import PathClassifier
from kgpath.config.plugins import NO_AGENT
from kgpath.config.settings import Config
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import (
    HeldOut,
    Metrics,
    RankEach,
    Rankings,
    Result,
    Scores,
    chance,
    metrics,
    overall,
    score,
    score_rankings,
)
from kgpath.graph.candidates import ALL_TIED, CandidateScores
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.members.interface import Predictor
from kgpath.members.popularity import Popularity
from kgpath.numerics.arrays import Floats, Mask, highest, no_rows
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibrated import CalibratedStack
from kgpath.stacking.joining import ask_each
from kgpath.stacking.stack import REASONER, Stack
from kgpath.storage.relation_model import RelationModel, policy_facts
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.settings import Settings
from kgpath.support.stored import Arrays
from kgpath.training.budgets import HeldOutSample
from kgpath.training.relation_ranking import RELATIONS_RANKED, relation_mrr
from kgpath.training.reliability import reliability_of

if TYPE_CHECKING:
    from kgpath.agents.walk.interface import Agent
    from kgpath.training.walker import Walker

Rows = dict[str, Result]

_AGENT_ROWS = ("agent", "agent_only", "untrained")
_Agents = tuple["Walker", dict[str, "Agent"]]


class Evaluator:
    """Scores models on the held-out facts of `data`.

    Args:
        relations: All that are to be scored. They share the samples of held-out facts.
        calibrated: Gives the stack of a relation's model, with its probabilities for a graph.
        policy: Gives a stored policy's weights. It is None on a graph other than the run's own, where
            policies do not apply and only their paths do.
    """

    def __init__(
        self,
        config: Config,
        data: Dataset,
        relations: Sequence[int],
        stacks: StoredStack,
        calibrated: Callable[[RelationModel, KnowledgeGraph], CalibratedStack],
        embedding: Callable[[ModelName], Embedding],
        policy: Callable[[str], Arrays] | None,
        *,
        with_agent: bool = True,
    ) -> None:
        self.with_agent = with_agent and config.agent != NO_AGENT
        self.config = config
        self.data = data
        self.stacks = stacks
        sizes = data.sizes(getattr(data, config.evaluate_on))
        self.sample = HeldOutSample.of(sizes, relations, config.reasoner.control_facts, config.reasoner.sampled_facts)
        self.embedding = embedding
        self.policy = policy
        self.calibrated = calibrated
        self._walking: dict[str, _Agents] = {}

    def rows(self, model: RelationModel) -> Rows:
        """The results of one relation. Whatever has no model counts at chance."""
        if not self._is_held_out[model.relation]:
            return {}
        whole = HeldOut.of(self.data, model.relation, self.config.evaluate_on)
        held_out = whole.sampled(self.config.scored_facts)
        if not len(held_out.split.pairs):
            return {}
        rows = _both_ways(held_out, self._controls)
        if self.stacks.members:
            rows = dict.fromkeys([REASONER, *self._member_rows], rows["chance"]) | rows
        if self.stacks.serves(model, held_out.graph):
            rows |= self._stack_rows(model, held_out, whole)
        if self.with_agent and len(held_out.split.facts):
            by_row = self._agents_at_chance(held_out) if model.policy is None else self._agent_metrics(model, held_out)
            rows |= {row: Result(found) for row, found in by_row.items()}
        rows = {row: replace(rows[row], queries=len(whole.split.facts)) for row in _in_order(rows)}
        return self._with_control_rows(rows, model, held_out)

    def relation_mrr(self, models: Iterable[RelationModel]) -> dict[str, float]:
        """By row. It is empty unless several relations have probabilities."""
        if not self.config.relation_facts:
            return {}
        graph = self.data.shared_evidence(self.config.evaluate_on)
        served = [model for model in models if self.stacks.serves(model, graph)]
        sizes = graph.type_counts.edges[[2 * model.relation for model in served]]
        largest = [served[at] for at in sorted(highest(sizes.astype(float), RELATIONS_RANKED))]
        calibrated = {model.relation: self.calibrated(model, graph) for model in largest}
        relations = [model.relation for model in served]
        return relation_mrr(
            self.data, self.config.evaluate_on, calibrated, relations, sample=self.config.relation_facts
        )

    @cached_property
    def _is_held_out(self) -> Mask:
        """Which relations have a fact or a labelled pair to be scored on, `[relations]`."""
        split = self.config.evaluate_on
        return self.data.sizes(getattr(self.data, split), self.data.labelled.get(split, no_rows(4))) > 0

    @cached_property
    def _members(self) -> Mapping[str, Predictor]:
        return self.stacks.unweighted().members

    @cached_property
    def _controls_by_member(self) -> dict[str, dict[str, Predictor]]:
        """Each member's controls, by their rows."""
        controls = {}
        for name, member in self._members.items():
            controls[name] = {f"{name}_{key}": control for key, control in member.controls().items()}
        return controls

    @cached_property
    def _member_rows(self) -> list[str]:
        rows = []
        for member in self.stacks.members:
            rows += [member.name, *self._controls_by_member.get(member.name, ())]
        return rows

    def _alone(self, by_row: Mapping[str, Predictor], graph: KnowledgeGraph, queries: Queries) -> Iterator[Rankings]:
        """Each predictor's ranking by itself, for each query in turn."""
        pool = self.config.reasoner.pool(graph)
        for query, proposals in zip(queries, ask_each(by_row, pool, queries), strict=True):
            yield {row: CandidateScores.of(pool, query, proposal) for row, proposal in proposals.items()}

    def _controls(self, graph: KnowledgeGraph, queries: Queries) -> Iterator[Rankings]:
        for rankings in self._alone({"popularity": Popularity(Settings())}, graph, queries):
            yield {**rankings, "chance": ALL_TIED}

    def _stack_rows(self, model: RelationModel, held_out: HeldOut, whole: HeldOut) -> Rows:
        def reliability_by_facts() -> Floats | None:
            budget = int(self.sample.for_probabilities[model.relation])
            if not budget:
                return None
            calibrated = self.calibrated(model, whole.graph)
            table = reliability_of(calibrated, whole, self.data, self.config.evaluate_on, budget)
            return table * self.sample.stands_for[model.relation] ** np.array([1, 1, 1, 2])  # the last is a variance

        return _reasoner_rows(self.stacks.adapted(model), held_out.lone_last, reliability_by_facts)

    def _with_control_rows(self, rows: Rows, model: RelationModel, held_out: HeldOut) -> Rows:
        """The members' controls are scored on the relation's part of a sample. Without any, it lacks their rows.

        A control that is the member itself has the member's row.
        """
        by_member: dict[str, dict[str, Predictor]] = {}
        for name, controls in (self._controls_by_member if self.stacks.members else {}).items():
            unchanged = [row for row, control in controls.items() if control is self._members[name]]
            rows = rows | dict.fromkeys(unchanged, rows[name])
            by_member[name] = {row: control for row, control in controls.items() if row not in unchanged}
        control_rows = {row for controls in by_member.values() for row in controls}
        count = int(self.sample.for_controls[model.relation])
        if not control_rows or (len(held_out.split.facts) and not count):
            return {row: result for row, result in rows.items() if row not in control_rows}
        if self.stacks.serves(model, held_out.graph):
            members = self.stacks.adapted(model).members
            controls = {row: control for name in members for row, control in by_member[name].items()}
            rows = rows | _both_ways(held_out.sampled(count).lone_last, partial(self._alone, controls))
        if self.sample.is_partial:
            # A MAP depends on how many pairs it ranks, so that of a sample would not compare with the others.
            return rows | {row: replace(_without_pairs(rows[row]), queries=count) for row in control_rows}
        return rows | {row: replace(rows[row], queries=count) for row in control_rows}

    def _agents_at_chance(self, held_out: HeldOut) -> dict[str, Metrics]:
        guess = metrics(held_out, score(held_out, chance)["chance"])
        return dict.fromkeys(("agent", "untrained"), guess | ({"success_rate": 0.0} if self.policy else {}))

    def _agent_metrics(self, model: RelationModel, held_out: HeldOut) -> dict[str, Metrics]:
        background = held_out.graph.without(model.relation) if model.classifiers else held_out.graph

        def by_paths(classifier: PathClassifier) -> Metrics:
            scores = score(held_out, lambda _, queries: classifier.score(background, queries))
            link = scores.pop("link")
            return metrics(held_out, link, fact_scores={use: by_use.pairs for use, by_use in scores.items()})

        def by_beam(walker: "Walker", agent: "Agent") -> Metrics:
            scores = score(held_out, lambda _, queries: {"beam": walker.beam_scores(agent, queries)})
            return metrics(held_out, scores["beam"])

        results = side_by_side(*(partial(by_paths, classifier) for classifier in model.classifiers.values()))
        rows = dict(zip(model.classifiers, results, strict=True))
        if self.policy is not None and model.policy is not None:
            walker, agents = self._agents(model.policy, held_out, self.policy)
            for row, agent in agents.items():
                if not agent.sees_target:
                    rows[row] = by_beam(walker, agent)
                rows[row]["success_rate"] = walker.success_rate(agent, held_out.edge_type, held_out.split.facts)
        shown = model.found.get("demonstration")
        if "agent" in rows and shown:
            rows["agent"]["new_paths"] = len(model.found["agent"].keys() - shown.keys())
        return rows

    def _agents(self, name: str, held_out: HeldOut, policy: Callable[[str], Arrays]) -> _Agents:
        """The last are kept, since a shared policy is asked about every relation in turn."""
        from kgpath.training.walker import Walker

        if name not in self._walking:
            walker = Walker(self.config, held_out.graph, policy_facts(self.data, name), self.embedding)
            self._walking = {name: (walker, {"agent": walker.agent(policy(name)), "untrained": walker.agent()})}
        return self._walking[name]


def _reasoner_rows(ranker: Stack, held_out: HeldOut, reliability_by_facts: Callable[[], Floats | None]) -> Rows:
    """The stack's row, with the reliability of its probabilities, and each member's."""
    split = held_out.split
    classifier = ranker.for_pairs()

    def forwards() -> tuple[dict[str, Scores], Floats | None]:
        if classifier is ranker:
            scores = score_rankings(held_out, ranker.score_members)
        else:
            of_pairs = score_rankings(held_out.pairs_only, classifier.score_members)
            of_facts = score_rankings(held_out.facts_only, ranker.score_members)
            scores = {row: Scores(of_pairs[row].pairs, of_facts[row].ranks) for row in of_pairs}
        if split.given:
            return scores, reliability(expit(scores[REASONER].pairs), split.labels)
        return scores, reliability_by_facts()

    (tails, table), heads = side_by_side(forwards, partial(score_rankings, held_out.backwards, ranker.score_members))
    rows = _results(held_out, tails, heads)
    rows[REASONER].reliability = table
    rows[REASONER].labelled = split.given
    return rows


def _both_ways(held_out: HeldOut, rank_each: RankEach) -> Rows:
    return _results(held_out, score_rankings(held_out, rank_each), score_rankings(held_out.backwards, rank_each))


def _results(held_out: HeldOut, tails: dict[str, Scores], heads: dict[str, Scores]) -> Rows:
    return {row: Result(metrics(held_out, tails[row], heads[row])) for row in tails}


def _in_order(rows: Iterable[str]) -> list[str]:
    """The agent's rows first, and the others as they come."""
    rows = dict.fromkeys(rows)
    return [row for row in _AGENT_ROWS if row in rows] + [row for row in rows if row not in _AGENT_ROWS]


def _without_pairs(result: Result) -> Result:
    kept = {name: value for name, value in result.metrics.items() if "link_" not in name and "fact_" not in name}
    return replace(result, metrics=kept)


def _without_sure_pairs(relations: list[Rows]) -> list[Rows]:
    """A relation without a false pair gets 1 from any scorer, so its pair metrics join no mean with the others'."""

    def is_sure(rows: Rows) -> bool:
        return rows["chance"].metrics.get("link_map") == 1

    if all(map(is_sure, relations)):
        return relations
    return [{row: _without_pairs(rows[row]) for row in rows} if is_sure(rows) else rows for rows in relations]


def summarise(by_relation: dict[str, Rows], relation_mrr: dict[str, float]) -> dict[str, Any]:
    """The `overall`, `relations` and `reliability` entries of a run's metrics."""
    by_relation = {name: rows for name, rows in by_relation.items() if rows}
    counted = _without_sure_pairs(list(by_relation.values()))
    # A relation that has every row gives their order.
    names = _in_order(row for rows in sorted(counted, key=len, reverse=True) for row in rows)
    columns = {row: [rows[row] for rows in counted if row in rows] for row in names}
    if "agent_only" in columns:
        # A relation that had no demonstrations has no such row, and must still count.
        columns["agent_only"] = [rows.get("agent_only", rows["agent"]) for rows in counted if "agent" in rows]
    totals = {row: overall(results) for row, results in columns.items()}
    summaries = _summaries(totals)
    for row, total in totals.items():
        if total.queries < totals["chance"].queries:
            summaries[row] = summaries[row] | {"sampled_facts": total.queries}
    for row in summaries.keys() & relation_mrr.keys():
        summaries[row] = summaries[row] | {"relation_mrr": relation_mrr[row]}
    table = totals[REASONER].reliability if REASONER in totals else None
    return {
        "overall": summaries,
        "relations": {name: _summaries(rows) for name, rows in by_relation.items()},
        "reliability": [] if table is None else reliability_rows(table),
    }


def reliability_rows(table: Floats) -> list[dict[str, float]]:
    """A row for each tenth of the scale that is not empty. Unlike `true`, an estimate of `found` may exceed `pairs`."""
    rows = []
    for tenth, (pairs, probability, found, *variance) in enumerate(table.tolist()):
        if pairs or found:
            mean = probability / pairs if pairs else (tenth + 0.5) / len(table)
            row = {"pairs": pairs, "probability": mean, "true": found / max(pairs, found), "found": found}
            rows.append(row | ({"variance": variance[0]} if variance else {}))
    return rows


def _summaries(rows: Rows) -> dict[str, Metrics]:
    return {row: result.summary() for row, result in rows.items()}
