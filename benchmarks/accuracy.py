"""Run the commands behind docs/results.md, and keep each one's figures in benchmarks/results/.

    python benchmarks/accuracy.py              list the experiments
    python benchmarks/accuracy.py 'worksfor-*' run those that match and have no result yet

Times and memory are the whole command's. They mean something only on an idle machine, with embeddings cached.
With --workers, the memory is that of the largest process.
An experiment whose name starts with cold- runs from an empty cache.
"""

import argparse
import fnmatch
import re
import tempfile
from pathlib import Path

from common import measure, provenance, read, write

import kgpath

WORKS_FOR = "train --data nell-995 --relation worksFor"
ALONE = "--relation all --agent none"
AGENT_ALONE = "--set reasoner.enabled=false"
# nell-995-qa's test queries ask only about the relations of NELL-995's tasks.
TASK_FILES = Path(kgpath.__file__).with_name("data").joinpath("sources.tsv").read_text()
TASKS = sorted(set(re.findall(r"nell-995/tasks/concept_(\w+)/", TASK_FILES)))
ASKED = " ".join(f"--relation concept:{name}" for name in TASKS)
SOURCES = ("short_paths", "named_rules", "popularity", "embedding")

# An experiment is one command, or a training and then the command that is reported.
EXPERIMENTS = {
    **{f"pretrain-{data}": [f"pretrain --data {data}"] for data in ("nell-995", "nell-995-qa")},
    **{
        f"worksfor-{agent}{suffix}": [f"{WORKS_FOR} --agent {agent} --reward {reward}"]
        for agent in ("attnpath", "deeppath", "minerva")
        for reward, suffix in (("default", ""), ("divine", "-divine"))
    },
    **{
        f"preset-{name}": [f"{WORKS_FOR} --config {name} {AGENT_ALONE}"]
        for name in ("attnpath-force", "deeppath", "minerva")
    },
    "minerva-umls": [f"train --data umls --relation all --agent minerva {AGENT_ALONE}"],
    **{
        f"reasoner-{data}": [f"train --data {data} {ALONE}"]
        for data in ("nell-995", "fb15k-237", "nell-995-qa", "wn18rr", "codex-s")
    },
    **{f"workers-{data}": [f"train --data {data} {ALONE} --workers 2"] for data in ("nell-995", "fb15k-237-qa")},
    "reasoner-fb237-v1-ind": [f"train --data fb237-v1 {ALONE}", "evaluate run --graph fb237-v1-ind"],
    **{f"ablation-no-{name}": [f"train --data nell-995 {ALONE} --set reasoner.without=[{name}]"] for name in SOURCES},
    "cold-quick-asked": [f"train --data nell-995-qa --config quick {ASKED}"],
    "cold-quick-all": ["train --data nell-995-qa --config quick --relation all"],
    "cold-minerva": [f"{WORKS_FOR} --agent minerva {AGENT_ALONE}"],
    "ablation-with-agent": ["train --data nell-995 --relation all --agent deeppath"],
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="names of experiments, with * as a wildcard")
    patterns = parser.parse_args().patterns
    if not patterns:
        print("\n".join(EXPERIMENTS))
    for name in (name for pattern in patterns for name in fnmatch.filter(EXPERIMENTS, pattern)):
        if not read(name):
            origin = {"commands": [f"kgpath {command}" for command in EXPERIMENTS[name]]} | provenance()
            with tempfile.TemporaryDirectory() as folder:
                cache = {"KGPATH_CACHE": folder, "NUMBA_CACHE_DIR": folder} if name.startswith("cold-") else {}
                write(name, origin | [figures(command, folder, **cache) for command in EXPERIMENTS[name]][-1])
        print(name, "is done")


if __name__ == "__main__":
    main()
