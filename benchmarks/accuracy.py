"""Run the commands behind docs/results.md, and keep each one's figures in benchmarks/results/.

    python benchmarks/accuracy.py              list the experiments
    python benchmarks/accuracy.py 'worksfor-*' run those that match and have no result yet

Times and memory are the whole command's. They mean something only on an idle machine, with embeddings cached.
"""

import argparse
import fnmatch
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
WORKS_FOR = "train --data nell-995 --relation worksFor"
ALONE = "--relation all --agent none"
AGENT_ALONE = "--set reasoner.enabled=false"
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
    "league-attnpath": [f"train --data nell-995 --relation athletePlaysInLeague {AGENT_ALONE}"],
    **{
        f"minerva-{data}": [f"train --data {data} --relation all --agent minerva {AGENT_ALONE}"]
        for data in ("umls", "nell-995-qa")
    },
    **{
        f"reasoner-{data}": [f"train --data {data} {ALONE}"]
        for data in ("nell-995", "fb15k-237", "nell-995-qa", "fb15k-237-qa", "wn18rr", "codex-s")
    },
    "reasoner-fb237-v1-ind": [f"train --data fb237-v1 {ALONE}", "evaluate run --graph fb237-v1-ind"],
    **{f"ablation-no-{name}": [f"train --data nell-995 {ALONE} --set reasoner.without=[{name}]"] for name in SOURCES},
    "ablation-with-agent": ["train --data nell-995 --relation all --agent deeppath"],
}


def measure(command: str, folder: str) -> dict:
    """Run one kgpath command in `folder`, and return its JSON with what it cost."""
    arguments = [*shlex.split(command), *["--out", "run"] * command.startswith("train"), "--json"]
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", "kgpath", *arguments], cwd=folder, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kgpath {command} failed.")
    output = json.loads(printed, parse_float=lambda text: round(float(text), 4))
    cost = {
        "wall_seconds": round(time.monotonic() - started),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_gb": round(usage.ru_maxrss / 1e6, 2),
    }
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
    if data_dir := os.environ.get("KGPATH_DATA_DIR"):
        os.environ["KGPATH_DATA_DIR"] = str(Path(data_dir).resolve())
    RESULTS.mkdir(exist_ok=True)
    for name in (name for pattern in patterns for name in fnmatch.filter(EXPERIMENTS, pattern)):
        file = RESULTS / f"{name}.json"
        if not file.exists():
            commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=RESULTS, text=True).strip()
            with tempfile.TemporaryDirectory() as folder:
                figures = [measure(command, folder) for command in EXPERIMENTS[name]][-1]
            commands = [f"kgpath {command}" for command in EXPERIMENTS[name]]
            file.write_text(json.dumps({"commands": commands, "commit": commit, **figures}, indent=1) + "\n")
        print(name, file)


if __name__ == "__main__":
    main()
