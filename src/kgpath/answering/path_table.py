"""A relation's paths, with who found them and how often they are right."""

from collections import Counter
from typing import Any

import numpy as np

from kgpath.answering.export.rule_text import Rule
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.members.linear.fitting import Direction, list_paths
from kgpath.members.linear.reasoner import LinearReasoner
from kgpath.members.linear.rules import PathRules, confidence
from kgpath.members.linear.settings import LinearSettings
from kgpath.numerics.arrays import at_most, stable_hash
from kgpath.storage.stored_run import StoredRun
from kgpath.support.stored import unnest

COLUMNS = ["relation", "path", "steps", "frequency", "share", "confidence", "support", "predicted", "found_by"]


def ranked_rules(run: StoredRun, relation: int, top: int | None) -> list[Rule]:
    """The agent's paths by frequency, then the others by support times confidence."""
    model = run.model(relation)
    settings = _settings(run)
    walked = model.found.get("agent", Counter())
    counted: dict[RelationPath, Rule] = {}

    def remember(rules: PathRules) -> None:
        for path, predicted, correct in zip(rules.paths, rules.predicted.tolist(), rules.correct.tolist(), strict=True):
            counted[path] = Rule(relation, path, predicted, correct)

    def order(path: RelationPath) -> tuple[float, float]:
        rule = counted.get(path)
        return -walked[path], -rule.correct * _confidence(rule, settings) if rule else 0.0

    # Read by itself, since the whole stack may have a member that is not trusted.
    if arrays := unnest("linear", model.reasoner):
        linear = LinearReasoner(settings)
        linear.load_arrays(arrays)
        remember(linear.rankers[2 * relation].rules)
    paths = list(dict.fromkeys(path for found in model.found.values() for path in found))
    if run.has_reasoner(relation) and not model.found:
        remember(_mined(run, relation, settings))
        paths = list(counted)
    paths = sorted(paths, key=order)[:top]
    if uncounted := [path for path in paths if path not in counted]:
        graph = _data(run, relation).evidence(relation, "train")
        heads = at_most(graph.heads_of(2 * relation), settings.queries, np.random.default_rng(0))
        remember(PathRules.counted(graph, 2 * relation, uncounted, heads, settings.step_limits(graph)))
    return [counted[path] for path in sorted(paths, key=order)]


def path_row(run: StoredRun, rule: Rule) -> list[Any]:
    """A row of `COLUMNS`. The frequency is of the agent's successful walks."""
    found = run.model(rule.relation).found
    graph = _data(run, rule.relation).training_graph
    walked = found.get("agent", Counter())
    return [
        graph.relations[rule.relation],
        graph.path_name(rule.path),
        [{"relation": graph.relations[step >> 1], "inverse": bool(step & 1)} for step in rule.path],
        walked[rule.path],
        walked[rule.path] / max(walked.total(), 1),
        _confidence(rule, _settings(run)),
        rule.correct,
        rule.predicted,
        [finder for finder, paths in found.items() if rule.path in paths] or ["search"],
    ]


def _data(run: StoredRun, relation: int) -> Dataset:
    """That in which the relation's paths are counted: the run's own, unless the relation is new to it."""
    return run.data if run.model(relation).is_new else run.trained_on


def _confidence(rule: Rule, settings: LinearSettings) -> float:
    return float(confidence(np.array(rule.correct), np.array(rule.predicted), settings.unseen))


def _mined(run: StoredRun, relation: int, settings: LinearSettings) -> PathRules:
    """The paths that the linear member would have listed and counted, for a run that has neither it nor an agent."""
    task = _data(run, relation).task(relation, drawn=False)
    seed = stable_hash(run.config.seed, task.graph.relations.keys[relation])
    return Direction(task, False, settings, seed).choose_rules(list_paths(task, settings, seed), [])


def _settings(run: StoredRun) -> LinearSettings:
    """Those that the run's paths were counted under, if they were."""
    stored = (member.settings for member in run.manifest.members if member.name == "linear")
    return LinearSettings(**next(stored, run.config.reasoner.model_dump()))
