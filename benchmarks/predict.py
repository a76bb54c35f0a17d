"""The CPU seconds of `kgpath predict` from the shell: python benchmarks/predict.py [SRC OF ANOTHER VERSION ...]

Each version trains its own small run, with the flow network and the linear member. Then they take turns, so that
they share any drift of the machine's speed, and the median of each is kept.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import provenance, write

ROOT = Path(__file__).resolve().parents[1]
GRAPH = ROOT / "examples" / "staff.csv"
TRAINING = ["--relation=worksFor", "--config=quick", "--set=flow.min_queries=500", "--set=flow.max_queries=500"]
HEAD = "Ada Brook"


def cpu_seconds(source: Path, folder: Path, *arguments: str) -> float:
    """Of one command of the version whose package is in `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "KGPATH_CACHE": str(folder / "cache")}
    command = [sys.executable, "-m", "kgpath", *arguments]
    before = os.times()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("others", nargs="*", type=Path, metavar="SRC")
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    sources = [ROOT / "src", *(source.resolve() for source in arguments.others)]
    times = [[] for _ in sources]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in sources]
        for source, folder in zip(sources, folders, strict=True):
            cpu_seconds(source, folder, "train", f"--data={GRAPH}", "--out=run", *TRAINING)
        for _ in range(1 + arguments.turns):
            for source, folder, of_version in zip(sources, folders, times, strict=True):
                of_version.append(cpu_seconds(source, folder, "predict", "run", f"--head={HEAD}"))
    # The first turn may compile kernels.
    medians = [round(statistics.median(of_version[1:]), 2) for of_version in times]
    result = provenance() | {"turns": arguments.turns, "cpu_seconds": medians[0], "others_cpu_seconds": medians[1:]}
    print(json.dumps(result, indent=1))
    write("predict", result)


if __name__ == "__main__":
    main()
