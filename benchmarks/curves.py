"""Validation MRR against CPU seconds, for kgpath's presets and for its peers, on one thread.

    python benchmarks/curves.py 'wn18rr *'     measure those that match and have no result yet
    python benchmarks/curves.py                list them, and draw docs/images/curves.png

kgpath's clock is the whole command's: imports, loading, training, calibrating and scoring, with kernels compiled.
"""

import fnmatch
import os
import sys
import tempfile
from pathlib import Path

from common import measure, provenance, read, write

import kgpath

BENCHMARKS = ("fb15k-237-qa", "nell-995-qa", "wn18rr")
PRESETS = {"instant": "--config instant", "fast": "--config fast", "default": ""}
PEERS = ("PyKEEN ComplEx", "PyKEEN RotatE", "PyG propagation")
FIGURE = Path(__file__).parents[1] / "docs/images/curves.png"


def by_preset(preset: str, data: str) -> dict:
    command = f"train --data {data} {PRESETS[preset]} --without text --set evaluate_on=valid"
    with tempfile.TemporaryDirectory() as folder:
        cost, printed = measure(command, folder, KGPATH_CACHE=folder)
    kept = {key: printed["overall"]["reasoner"][key] for key in ("mrr", "tail_mrr")}
    return {"points": [cost | kept]}


def by_peer(peer: str, data: str) -> dict:
    import peers

    return peers.PEERS[peer](kgpath.load(data))


def draw() -> None:
    from matplotlib.figure import Figure

    results, figure = read("curves"), Figure((11, 3.6), layout="constrained")
    for axes, data in zip(figure.subplots(1, len(BENCHMARKS)), BENCHMARKS, strict=True):
        own = {name: results[f"{data} {name}"]["points"] for name in (*PRESETS, *PEERS) if f"{data} {name}" in results}
        lines = {"kgpath": [own[name][0] for name in PRESETS if name in own]} | {name: own[name] for name in PEERS}
        for name, points in lines.items():
            axes.plot(*([point[key] for point in points] for key in ("cpu_seconds", "mrr")), "o-", label=name)
        for name in own.keys() & PRESETS:
            place = own[name][0]["cpu_seconds"], own[name][0]["mrr"]
            height = -14 if name == "instant" else 7  # `fast` is close to it
            axes.annotate(name, place, (0, height), textcoords="offset points", ha="center", fontsize=9)
        axes.set(
            title=data, xscale="log", xlabel="CPU seconds", ylabel="validation MRR", xlim=(2, 1000), ylim=(0, 0.65)
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(FIGURE, dpi=110)


def main(patterns: list[str]) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    names = [f"{data} {name}" for data in BENCHMARKS for name in (*PRESETS, *PEERS)]
    if not patterns:
        print("\n".join(names))
        draw()
    for name in (name for pattern in patterns for name in fnmatch.filter(names, pattern)):
        if name not in read("curves"):
            data, method = name.split(" ", 1)
            row = provenance() | (by_preset if method in PRESETS else by_peer)(method, data)
            write("curves", read("curves") | {name: row})
            print(name, row["points"], flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
