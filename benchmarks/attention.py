"""Whether attention matters on NELL-995: python benchmarks/attention.py [--seeds N] [--runs FOLDER]

Trains AttnPath with learned and with uniform attention, and measures how far the learned weights differ between
relations, beside how far they differ between seeds, from their initial values and from uniform.
"""

import argparse
import copy
import json
from itertools import combinations
from pathlib import Path

import numpy as np

import kgpath
from kgpath.api.run import inspector
from kgpath.training.inspection import Inspector

RELATIONS = ("athletePlaysSport", "athleteHomeStadium", "athletePlaysForTeam")
KINDS = ("learned", "uniform")
ENTITIES = 300
FEWEST_NEIGHBOURS = 3
RESULT = Path(__file__).parent / "results" / "attention.json"

Weights = dict[str, dict[str, float]]
"""Attention by entity and then by neighbour."""


def trained(data: kgpath.Dataset, kind: str, seed: int, runs: Path) -> kgpath.Run:
    """A finished run is used again, so that an interrupted measurement goes on where it stopped."""
    out = runs / f"{kind}-{seed}"
    if out.exists():
        return kgpath.open_run(out)
    settings = {"policy.attention": kind, "reasoner.enabled": False, "embeddings.seed": 0}
    return kgpath.train(data, RELATIONS, seed=seed, settings=settings, out=out)


def success_rates(runs: dict[str, list[kgpath.Run]]) -> dict[str, dict[str, list[float]]]:
    """By relation and kind, one for each seed."""
    return {
        relation: {
            kind: [round(run.metrics["relations"][relation]["agent"]["success_rate"], 4) for run in runs[kind]]
            for kind in KINDS
        }
        for relation in runs["learned"][0].relations
    }


def sampled_heads(data: kgpath.Dataset) -> list[str]:
    """Heads of training facts, which is where walks start."""
    heads = np.unique(np.concatenate([data.pairs(data.relations.find(name), "train")[:, 0] for name in RELATIONS]))
    heads = heads[data.training_graph.degree[heads] >= FEWEST_NEIGHBOURS]
    return [data.entities[head] for head in np.random.default_rng(0).permutation(heads)[:ENTITIES]]


def weights(agent: Inspector, entities: list[str]) -> Weights:
    return {entity: {row.neighbor: row.weight for row in agent.attention(entity)} for entity in entities}


def untrained(agent: Inspector) -> Inspector:
    initial = copy.copy(agent)
    initial.layer = agent.walker.agent().attention
    return initial


def difference(pairs: list[tuple[Weights, Weights]]) -> dict[str, float]:
    """The mean total variation distance over shared neighbours, and how often the heaviest is the same one."""
    rows = []
    for first, second in pairs:
        for entity in first:
            shared = sorted(first[entity].keys() & second[entity].keys())
            if len(shared) >= FEWEST_NEIGHBOURS:
                one, other = (np.array([side[entity][name] for name in shared]) for side in (first, second))
                distance = np.abs(one / one.sum() - other / other.sum()).sum() / 2
                # A tie counts as the average over its orders.
                leaders = [(side == side.max()) / (side == side.max()).sum() for side in (one, other)]
                rows.append((distance, leaders[0] @ leaders[1]))
    distance, agreement = np.mean(rows, axis=0).round(3).tolist()
    return {"distance": distance, "same_heaviest": agreement, "comparisons": len(rows)}


def differences(runs: list[kgpath.Run], entities: list[str]) -> dict[str, dict[str, float]]:
    learned, initial = {}, {}
    for seed, run in enumerate(runs):
        for relation in RELATIONS:
            agent = inspector(run, relation)
            learned[seed, relation] = weights(agent, entities)
            initial[seed, relation] = weights(untrained(agent), entities)
    pairs = list(combinations(learned, 2))
    flat = [{entity: dict.fromkeys(around, 1.0) for entity, around in one.items()} for one in learned.values()]
    return {
        "between_relations": difference([(learned[a], learned[b]) for a, b in pairs if a[0] == b[0]]),
        "between_seeds": difference([(learned[a], learned[b]) for a, b in pairs if a[1] == b[1]]),
        "from_initial": difference([(learned[key], initial[key]) for key in learned]),
        "from_uniform": difference(list(zip(learned.values(), flat, strict=True))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="how many, at least 2 (%(default)s)")
    parser.add_argument("--runs", type=Path, default=Path("runs/attention"), help="keeps the runs (%(default)s)")
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("seeds are compared with each other, so --seeds must be 2 or more")
    data = kgpath.load("nell-995")
    runs = {kind: [trained(data, kind, seed, arguments.runs) for seed in range(arguments.seeds)] for kind in KINDS}
    result = {
        "success_rate": success_rates(runs),
        "weights": differences(runs["learned"], sampled_heads(data)),
        "settings": {key: runs["learned"][0].settings[key] for key in ("walk", "train", "policy")},
    }
    RESULT.parent.mkdir(exist_ok=True)
    RESULT.write_text(json.dumps(result, indent=1) + "\n")
    print(json.dumps({key: result[key] for key in ("success_rate", "weights")}, indent=1))


if __name__ == "__main__":
    main()
