"""Going through a history period by period: counting its rules, and drawing the examples that train the perceptron."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.decayed_counts import CHANNELS, EVER, HOLDING, SLOW
from kgpath.graph.history import History
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.graph.past import decayed_counts
from kgpath.members.history.evidence import Evidence, Witness
from kgpath.members.history.rules import Confidences, RuleCounts
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.messages import progress

_NEGATIVES = 150
"""About that many false answers stand for all in an example. A budget, not tuned."""


class Example(NamedTuple):
    """A true answer in row 0, and a sample of the false ones.

    Attributes:
        features: `[N, F]`, in half precision, which keeps all examples within some hundred megabytes.
        log_weights: The log of how many entities each row stands for, `[N]`.
    """

    context: Floats
    features: Floats
    log_weights: Floats


def go_through(
    history: History, ticks: Ints, rules: RuleCounts, most: int, rng: np.random.Generator, *, counts_rules: bool
) -> tuple[list[Example], RuleCounts]:
    """About `most` examples of those periods, and the `rules` after them.

    An example sees the rules of earlier periods alone, or it would find its own answer in them. Those need time to
    settle, so examples come from the latest periods that have enough, and from half of them at least.
    """
    sizes = 2 * (history.start.searchsorted(ticks + 1) - history.start.searchsorted(ticks))
    facts_after = sizes[::-1].cumsum()[::-1] - sizes
    is_drawn_from = (facts_after < most) | (np.arange(len(ticks)) >= len(ticks) // 2) | (not counts_rules)
    share = most / max(sizes[is_drawn_from].sum(), 1)
    examples = []
    with progress("history", len(ticks)) as bar:
        for tick, is_drawn in zip(ticks.tolist(), is_drawn_from, strict=True):
            past = decayed_counts(history.before(tick), tick, len(history.entities), 2 * len(history.relations))
            edges = with_inverses(history.beginning(tick))
            if is_drawn:
                examples += _examples(Witness(past, Confidences(rules)), edges, share, rng)
            if counts_rules:
                rules = rules.adding(past, edges)
            bar.update()
    return examples, rules


def _examples(witness: Witness, edges: Ints, share: float, rng: np.random.Generator) -> list[Example]:
    """Of a `share` of one period's new `edges`. An answer without a past can be found by no weights, and has none."""
    past = witness.past
    has_past = past.activity[EVER] > 0
    drawn = edges[(rng.random(len(edges)) < share) & has_past[edges[:, 2]]]
    examples = []
    for entity, edge_type, answer in drawn[np.argsort(drawn[:, 1], kind="stable")].tolist():
        evidence = witness.evidence(entity, edge_type)
        chance = _chance_of_drawing(evidence, has_past)
        chance[edges[(edges[:, 0] == entity) & (edges[:, 1] == edge_type), 2]] = 0
        chance[evidence.partners[evidence.recurrence[:, HOLDING] > 0]] = 0
        negatives = np.flatnonzero(rng.random(len(chance)) < chance)
        features = np.hstack(evidence.features(np.append(answer, negatives)))
        log_weights = np.append(0, -np.log(chance[negatives]))
        examples.append(Example(evidence.context, features.astype(np.float16), log_weights))
    return examples


def _chance_of_drawing(evidence: Evidence, has_past: np.ndarray) -> Floats:
    """Of each entity as a false answer, `[entities]`. Likely ones have more. The shares bear only on the noise."""
    by_pair = np.zeros(len(has_past))
    by_pair[evidence.partners] = 1 + np.expm1(evidence.recurrence[:, SLOW]) + np.expm1(evidence.rules[:, SLOW])
    by_answer = np.expm1(evidence.popularity[:, :CHANNELS][:, EVER])
    shares = ((0.6, by_pair), (0.2, evidence.walks[1]), (0.07, evidence.walks[2]), (0.08, by_answer), (0.05, has_past))
    chance = sum(share * weights / max(weights.sum(), 1e-9) for share, weights in shares)
    return np.minimum(_NEGATIVES * chance / max(np.sum(chance), 1e-9), 1)
