"""Run the commands behind docs/results.md, and keep each one's figures in benchmarks/results/.

    python benchmarks/accuracy.py              list the experiments
    python benchmarks/accuracy.py 'worksfor-*' run those that match and have no result yet

Times and memory are the whole command's. They mean something only on an idle machine, with embeddings cached.
An experiment whose name starts with cold- runs from an empty cache, and compiles its kernels.
"""

import argparse
import fnmatch
import tempfile
from pathlib import Path

from common import measure, provenance, read, write

import kgpath

WORKS_FOR = "train --data nell-995 --relation worksFor"
AGENT_ALONE = "--set reasoner.enabled=false"
AGENTS = ("attnpath", "deeppath", "minerva")
SOURCES = ("linear", "flow", "embedding")
WHOLE_GRAPHS = ("nell-995", "fb15k-237", "nell-995-qa", "fb15k-237-qa", "wn18rr", "codex-s")
INGRAM = ("ingram-nl-0", "ingram-nl-50", "ingram-wk-25", "ingram-wk-75", "ingram-fb-100")
BOTH_SPLITS = "fb237-v1-ind-valid-and-test"

# An experiment is one command, or a training and then the command that is reported.
EXPERIMENTS = {
    **{f"pretrain-{data}": [f"pretrain --data {data}"] for data in ("nell-995", "nell-995-qa")},
    **{
        f"worksfor-{agent}": [f"{WORKS_FOR} --agent {agent} {AGENT_ALONE}"]
        for agent in ("attnpath", "deeppath", "minerva")
    },
    **{
        f"preset-{name}": [f"{WORKS_FOR} --config {name} {AGENT_ALONE}"]
        for name in ("attnpath-force", "deeppath", "minerva")
    },
    "minerva-umls": [f"train --data umls --relation all --agent minerva {AGENT_ALONE}"],
    **{f"cold-{data}": [f"train --data {data}"] for data in WHOLE_GRAPHS},
    **{f"default-{data}": [f"train --data {data}"] for data in (*INGRAM, "umls", "wn18rr-text")},
    **{
        f"instant-{data}": [f"train --data {data} --config instant"]
        for data in (*INGRAM, "umls", "nell-995-qa", "fb15k-237-qa")
    },
    **{f"thorough-{data}": [f"train --data {data} --config thorough"] for data in WHOLE_GRAPHS},
    "cold-fb237-v1-ind": ["train --data fb237-v1", f"evaluate run --graph {BOTH_SPLITS}"],
    "thorough-fb237-v1-ind": ["train --data fb237-v1 --config thorough", f"evaluate run --graph {BOTH_SPLITS}"],
    "uniform-fb15k-237-qa": [
        "train --data fb15k-237-qa --set flow.attention=uniform --without linear --without embedding"
    ],
    **{f"ablation-no-{name}": [f"train --data nell-995 --without {name}"] for name in SOURCES},
    "fast-nell-995-qa": ["train --data nell-995-qa --config fast"],
    "fast-fb15k-237-qa": ["train --data fb15k-237-qa --config fast"],
    "cold-minerva": [f"{WORKS_FOR} --agent minerva {AGENT_ALONE}"],
}


def figures(command: str, folder: str, **environment: str) -> dict:
    """What one command cost, and the part of its JSON that is kept."""
    cost, output = measure(command, folder, **environment)
    if "models" in output:
        return cost | {name: {"valid_tail_mrr": row["valid_tail_mrr"]} for name, row in output["models"].items()}
    by_relation = {
        name: {row: m.get("link_map") for row, m in rows.items()} for name, rows in output["relations"].items()
    }
    return cost | {"overall": output["overall"]} | ({"link_map": by_relation} if 1 < len(by_relation) <= 20 else {})


def write_both_splits(folder: Path) -> None:
    """Published inductive figures rank the validation and test facts of the new graph together."""
    data = kgpath.load("fb237-v1-ind")
    folder.mkdir(exist_ok=True)
    for split, facts in (("train", data.train), ("test", [*data.valid, *data.test])):
        lines = (f"{data.entities.keys[h]}\t{data.relations.keys[r]}\t{data.entities.keys[t]}\n" for h, r, t in facts)
        (folder / f"{split}.txt").write_text("".join(lines))


def run(name: str, folder: Path) -> dict:
    """The last command's figures, and the cost of all."""
    folder.mkdir(parents=True, exist_ok=True)
    if BOTH_SPLITS in EXPERIMENTS[name][-1]:
        write_both_splits(folder / BOTH_SPLITS)
    cache = (
        dict.fromkeys(("KGPATH_CACHE", "NUMBA_CACHE_DIR"), str(folder / "cache")) if name.startswith("cold-") else {}
    )
    origin = {"commands": [f"kgpath {command}" for command in EXPERIMENTS[name]]} | provenance()
    results = [figures(command, str(folder), **cache) for command in EXPERIMENTS[name]]
    times = {key: round(sum(one[key] for one in results), 1) for key in ("wall_seconds", "cpu_seconds")}
    return origin | results[-1] | times | {"peak_gb": max(one["peak_gb"] for one in results)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="names of experiments, with * as a wildcard")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep each experiment's run")
    arguments = parser.parse_args()
    patterns = arguments.patterns
    if not patterns:
        print("\n".join(EXPERIMENTS))
    for name in (name for pattern in patterns for name in fnmatch.filter(EXPERIMENTS, pattern)):
        if not read(name):
            with tempfile.TemporaryDirectory() as scratch:
                write(name, run(name, (arguments.keep or Path(scratch)).resolve() / name))
        print(name, "is done")


if __name__ == "__main__":
    main()
