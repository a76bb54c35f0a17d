"""Test the papers' claims on the result files of `kgpath reproduce`, and write claims.json and claims.md beside them.

python benchmarks/claims.py
"""

import json
from collections.abc import Iterator

import pandas as pd
from common import RESULTS, write
from scipy import stats

FOLDER = RESULTS / "papers"
DATA = ("nell-995", "fb15k-237")
METRICS = {
    "released_link_map": "link MAP",
    "released_fact_map": "fact MAP",
    "success_rate": "success rate",
    "link_map": "link MAP, kgpath's",
    "fact_map": "fact MAP, kgpath's",
}
AGENTS = {"deeppath": "DeepPath", "minerva": "MINERVA", "attnpath": "AttnPath"}

# Each comparison is of two sides, and a side is a method with one row of its metrics.
CLAIMS = {
    "Training beats an untrained walker": {
        title: ((method, "agent"), (method, "untrained")) for method, title in AGENTS.items()
    },
    "DIVINE helps": {title: ((f"{method}-divine", "agent"), (method, "agent")) for method, title in AGENTS.items()},
    "DIVINE's reward helps, without scoring on the demonstrations": {
        AGENTS[method]: ((f"{method}-divine", "agent_only"), (method, "agent")) for method in ("deeppath", "attnpath")
    },
    "Forcing helps": {"AttnPath": (("attnpath", "agent"), ("attnpath-msrr", "agent"))},
    "MSR/MRR scaling helps": {"AttnPath": (("attnpath-msrr", "agent"), ("attnpath-plain", "agent"))},
    "Memory and attention help": {
        "AttnPath over DeepPath": (("attnpath-plain", "agent"), ("deeppath-transd", "agent"))
    },
}

INTRODUCTION = """# The papers' claims

`python benchmarks/claims.py`

Each figure is the mean gain over the relations, with its 95% interval from a paired t-test over them. A relation's gain
is its mean over the seeds that both sides have. Bold marks an interval that leaves out zero; with this many
comparisons, expect one or two to do so by luck. Link MAP and fact MAP are those of DeepPath's released evaluators, from
the seeds that were measured with them. The columns for kgpath's own evaluator have all the seeds that are counted.
"""


def side(data: str, method: str, row: str) -> pd.DataFrame:
    """The metrics by seed and relation."""
    results = (json.loads(file.read_text()) for file in sorted(FOLDER.glob(f"results/{data}.{method}.seed*.json")))
    rows = [
        {"seed": result["settings"]["seed"], "relation": relation} | rows[row]
        for result in results
        for relation, rows in result["relations"].items()
    ]
    return pd.DataFrame(rows, columns=["seed", "relation", *METRICS]).set_index(["seed", "relation"])


def comparisons() -> Iterator[dict]:
    for claim, agents in CLAIMS.items():
        for data in DATA:
            for agent, (one, other) in agents.items():
                gains = (side(data, *one) - side(data, *other)).dropna(how="all")
                measured = {metric: gain(gains[metric]) for metric in METRICS if gains[metric].notna().any()}
                seeds = gains.index.get_level_values("seed").nunique()
                yield {"claim": claim, "data": data, "agent": agent, "seeds": seeds, **measured}


def gain(gains: pd.Series) -> dict[str, float]:
    by_relation = gains.groupby("relation").mean()
    margin = stats.t.ppf(0.975, len(by_relation) - 1) * by_relation.sem()
    return {"gain": round(by_relation.mean(), 4), "margin": round(margin, 4)}


def page(rows: list[dict]) -> str:
    def figure(row: dict, metric: str) -> str:
        if metric not in row:
            return "" if row["seeds"] else "not run"
        text = "{gain:+.3f} ± {margin:.3f}".format(**row[metric])
        return f"**{text}**" if abs(row[metric]["gain"]) > row[metric]["margin"] else text

    lines = [INTRODUCTION]
    for claim in CLAIMS:
        table = [["data", "", "seeds", *METRICS.values()], ["---", "---", *["--:"] * (1 + len(METRICS))]] + [
            [row["data"], row["agent"], str(row["seeds"]), *(figure(row, metric) for metric in METRICS)]
            for row in rows
            if row["claim"] == claim
        ]
        lines += [f"## {claim}", "", *(f"| {' | '.join(cells)} |" for cells in table), ""]
    return "\n".join(lines)


def main() -> None:
    rows = list(comparisons())
    write("papers/claims", {"command": "python benchmarks/claims.py", "rows": rows})
    (FOLDER / "claims.md").write_text(page(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
