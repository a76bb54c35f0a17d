"""Graphs whose missing and wrong facts are known."""

import numpy as np
import pandas as pd
from helpers import QUICK

SMALL = QUICK | {"flow.depths": 3, "flow.edges": 256, "reasoner.max_length": 3, "reasoner.candidates": 32}
LINEAR = {"without": ["flow", "embedding"], "settings": SMALL}
WRONG = [("person 2", "worksFor", "firm 7"), ("person 4", "livesIn", "firm 3")]


def table(rows):
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


def triples(frame):
    return list(frame[["head", "relation", "tail"]].itertuples(index=False, name=None))


def firms(people=600):
    """The stored facts, and the missing ones. Even people work for their team's firm, and odd ones have retired.

    Everyone lives in their firm's city and has a spouse. The facts of `WRONG` stand in for true ones.
    """
    rows = [(f"team {team}", "teamOf", f"firm {team % 10}") for team in range(30)]
    rows += [(f"firm {firm}", "basedIn", f"city {firm % 5}") for firm in range(10)]
    missing, chances = [], np.random.default_rng(0).random((people, 3))
    chances[:6] = chances[20] = 1
    chances[6:10, :2] = 0
    chances[people // 2 :, 2] = 1
    for number in range(people):
        person, team = f"person {number}", number // 2 % 30
        own = [(person, "retiredIn", f"year {number % 7}") if number % 2 else (person, "worksFor", f"firm {team % 10}")]
        own += [
            (person, "livesIn", f"city {team % 5}"),
            (person, "spouse", f"person {(number + people // 2) % people}"),
        ]
        rows.append((person, "memberOf", f"team {team}"))
        for fact, chance in zip(own, chances[number], strict=True):
            (missing if chance < 0.1 and fact[1] != "retiredIn" else rows).append(fact)
    rows = [row for row in rows if row[:2] not in [wrong[:2] for wrong in WRONG]] + WRONG
    return table(rows), missing


def clinic(drugs=240):
    """Facts and names. A drug treats the disease of the gene that it binds, as its class's other drugs do."""
    rng = np.random.default_rng(0)
    rows = [(f"gene {gene}", "causes", f"disease {gene % 20}") for gene in range(60)]
    for drug in range(drugs):
        gene = drug % 20 + 20 * rng.integers(3)
        rows += [(f"drug {drug}", "inClass", f"class {drug % 20}"), (f"drug {drug}", "binds", f"gene {gene}")]
        rows += [(f"drug {drug}", "treats", f"disease {drug % 20}")] * (drug >= 20)
    entities = sorted({name for row in rows for name in row[::2]})
    return table(rows), pd.DataFrame({"id": entities, "type": [name.split()[0] for name in entities]})
