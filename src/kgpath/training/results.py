"""The rows of a run's results: the agent, the reasoner and its members, and their controls."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from scipy.special import expit

from kgpath.agents.walk.path_classifier import PathClassifier
from kgpath.config.plugins import NO_AGENT
from kgpath.config.settings import Config
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import HeldOut, Metrics, Result, Scorer, Scores, chance, metrics, overall, score
from kgpath.graph.candidates import Rankings, Shortlist
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.members.interface import Predictor
from kgpath.members.popularity import Popularity
from kgpath.numerics.arrays import Floats
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibrated import Calibrated
from kgpath.stacking.stack import Stack
from kgpath.storage.relation_model import RelationModel, policy_facts
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.settings import Settings
from kgpath.support.stored import Arrays
from kgpath.training.relation_ranking import relation_mrr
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
        calibrated: Gives the stack of a relation's model, with its probabilities.
        policy: Gives a stored policy's weights. It is None on a graph other than the run's own, where
            policies do not apply and only their paths do.
    """

    def __init__(
        self,
        config: Config,
        data: Dataset,
        stacks: StoredStack,
        calibrated: Callable[[RelationModel], Calibrated],
        embedding: Callable[[ModelName], Embedding],
        policy: Callable[[str], Arrays] | None,
        *,
        with_agent: bool = True,
    ) -> None:
        self.with_agent = with_agent and config.agent != NO_AGENT
        self.config, self.data, self.stacks, self.embedding, self.policy = config, data, stacks, embedding, policy
        self.calibrated = calibrated
        self._walking: dict[str, _Agents] = {}

    def rows(self, model: RelationModel) -> Rows:
        """The results of one relation. Whatever has no model counts at chance."""
        whole = HeldOut.of(self.data, model.relation, self.config.evaluate_on)
        if not len((held_out := whole.sampled(self.config.scored_facts)).split.pairs):
            return {}
        rows = _results(held_out, score(held_out, self._controls), score(held_out.backwards, self._controls))
        if model.reasoner:
            rows = self._stack_rows(self.calibrated(model), held_out, whole) | rows
        elif self.stacks.members:
            rows = dict.fromkeys(["reasoner", *self._member_rows], rows["chance"]) | rows
        if self.with_agent and len(held_out.split.facts):
            by_row = self._agents_at_chance(held_out) if model.policy is None else self._agent_metrics(model, held_out)
            rows |= {row: Result(found) for row, found in by_row.items()}
        return {row: replace(rows[row], queries=len(whole.split.facts)) for row in _in_order(rows)}

    def relation_mrr(self, models: Iterable[RelationModel]) -> dict[str, float]:
        """By row. It is empty unless several relations have probabilities."""
        calibrated = {model.relation: self.calibrated(model) for model in models if model.reasoner}
        return relation_mrr(self.data, self.config.evaluate_on, calibrated)

    @cached_property
    def _untrained(self) -> dict[str, Predictor]:
        """The controls of those members that have one, by their rows."""
        twins = {name: member.untrained() for name, member in self.stacks.unweighted().members.items()}
        return {f"{name}_untrained": twin for name, twin in twins.items() if twin is not None}

    @cached_property
    def _member_rows(self) -> list[str]:
        names = (row for member in self.stacks.members for row in (member.name, f"{member.name}_untrained"))
        return [row for row in names if row in self._untrained or not row.endswith("_untrained")]

    def _alone(self, rows: dict[str, Predictor], graph: KnowledgeGraph, queries: Queries) -> dict[str, Rankings]:
        if not self.config.reasoner.shortlists(graph):
            return {row: one.score_queries(graph, queries) for row, one in rows.items()}
        return {row: [Shortlist.of(graph, q, one.propose(graph, q)) for q in queries] for row, one in rows.items()}

    def _controls(self, graph: KnowledgeGraph, queries: Queries) -> dict[str, Rankings]:
        return self._alone({"popularity": Popularity(Settings())}, graph, queries) | chance(graph, queries)

    def _stack_rows(self, model: Calibrated, held_out: HeldOut, whole: HeldOut) -> Rows:
        untrained = partial(self._alone, self._untrained)
        held_out = held_out.lone_last
        rows = _reasoner_rows(
            model, held_out, partial(reliability_of, model, whole, self.data, self.config.evaluate_on)
        )
        if self._untrained:
            rows |= _results(held_out, score(held_out, untrained), score(held_out.backwards, untrained))
        return {row: rows[row] for row in ["reasoner", *self._member_rows]}

    def _agents_at_chance(self, held_out: HeldOut) -> dict[str, Metrics]:
        guess = metrics(held_out, score(held_out, chance)["chance"])
        return dict.fromkeys(("agent", "untrained"), guess | ({"success_rate": 0.0} if self.policy else {}))

    def _agent_metrics(self, model: RelationModel, held_out: HeldOut) -> dict[str, Metrics]:
        background = held_out.graph.without(model.relation) if model.classifiers else held_out.graph

        def by_paths(classifier: PathClassifier) -> Metrics:
            scores = score(held_out, lambda _, queries: classifier.score(background, queries))
            link = scores.pop("link")
            return metrics(held_out, link, fact_scores={use: own.pairs for use, own in scores.items()})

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
        if "agent" in rows and (shown := model.found.get("demonstration")):
            rows["agent"]["new_paths"] = len(model.found["agent"].keys() - shown.keys())
        return rows

    def _agents(self, name: str, held_out: HeldOut, policy: Callable[[str], Arrays]) -> _Agents:
        """The last are kept, since a shared policy is asked about every relation in turn."""
        from kgpath.training.walker import Walker

        if name not in self._walking:
            walker = Walker(self.config, held_out.graph, policy_facts(self.data, name), self.embedding)
            self._walking = {name: (walker, {"agent": walker.agent(policy(name)), "untrained": walker.agent()})}
        return self._walking[name]


def _scorer(stack: Stack) -> Scorer:
    def scores(graph: KnowledgeGraph, queries: Queries) -> dict[str, Rankings]:
        together, alone = stack.score_members(graph, queries)
        return {"reasoner": together} | alone

    return scores


def _reasoner_rows(model: Calibrated, held_out: HeldOut, by_held_out: Callable[[], Floats]) -> Rows:
    """The stack's row, with the reliability of its probabilities, and each member's."""
    split, stack, classifier = held_out.split, model.stack, model.stack.for_pairs()

    def forwards() -> tuple[dict[str, Scores], Floats]:
        if classifier is stack:
            scores = score(held_out, _scorer(stack))
        else:
            pairs, ranked = score(held_out.pairs_only, _scorer(classifier)), score(held_out.facts_only, _scorer(stack))
            scores = {row: own._replace(ranks=ranked[row].ranks) for row, own in pairs.items()}
        if split.given:
            return scores, reliability(expit(scores["reasoner"].pairs), split.labels)
        return scores, by_held_out()

    (tails, table), heads = side_by_side(forwards, partial(score, held_out.backwards, _scorer(stack)))
    rows = _results(held_out, tails, heads)
    rows["reasoner"].reliability, rows["reasoner"].labelled = table, split.given
    return rows


def _results(held_out: HeldOut, tails: dict[str, Scores], heads: dict[str, Scores]) -> Rows:
    return {row: Result(metrics(held_out, own, heads[row])) for row, own in tails.items()}


def _in_order(rows: Iterable[str]) -> list[str]:
    """The agent's rows first, and the others as they come."""
    rows = dict.fromkeys(rows)
    return [row for row in _AGENT_ROWS if row in rows] + [row for row in rows if row not in _AGENT_ROWS]


def _without_sure_pairs(relations: list[Rows]) -> list[Rows]:
    """A relation without a false pair gets 1 from any scorer, so its pair metrics join no mean with the others'."""

    def is_sure(rows: Rows) -> bool:
        return rows["chance"].metrics.get("link_map") == 1

    def ranking_only(result: Result) -> Result:
        kept = {name: value for name, value in result.metrics.items() if "link_" not in name and "fact_" not in name}
        return replace(result, metrics=kept)

    if all(map(is_sure, relations)):
        return relations
    return [
        {row: ranking_only(result) for row, result in rows.items()} if is_sure(rows) else rows for rows in relations
    ]


def summarise(by_relation: dict[str, Rows], relation_mrr: dict[str, float]) -> dict[str, Any]:
    """The `overall`, `relations` and `reliability` entries of a run's metrics."""
    by_relation = {name: rows for name, rows in by_relation.items() if rows}
    counted = _without_sure_pairs(list(by_relation.values()))
    names = _in_order(row for rows in counted for row in rows)
    columns = {row: [rows[row] for rows in counted if row in rows] for row in names}
    if "agent_only" in columns:
        # A relation that had no demonstrations has no such row, and must still count.
        columns["agent_only"] = [rows.get("agent_only", rows["agent"]) for rows in counted if "agent" in rows]
    totals = {row: overall(results) for row, results in columns.items()}
    table = totals["reasoner"].reliability if "reasoner" in totals else None
    return {
        "overall": {
            row: result.summary() | ({"relation_mrr": relation_mrr[row]} if row in relation_mrr else {})
            for row, result in totals.items()
        },
        "relations": {
            name: {row: result.summary() for row, result in rows.items()} for name, rows in by_relation.items()
        },
        "reliability": [
            {"pairs": pairs, "probability": probability / pairs, "true": min(true / pairs, 1.0)}
            for pairs, probability, true in ([] if table is None else table.tolist())
            if pairs
        ],
    }
