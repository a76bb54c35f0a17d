"""What the first command costs with no kernel compiled, what it costs after that, and which kernels make the gap.

python benchmarks/first_run.py [OPTIONS OF `kgpath complete`]
python benchmarks/first_run.py train [OPTIONS OF `kgpath train`]     worksFor on the sample, with no kernel compiled
"""

import io
import json
import os
import shlex
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout, suppress
from pathlib import Path

from common import measure, provenance, write

GRAPH = Path(__file__).resolve().parents[1] / "examples" / "staff.csv"


def cold_and_warm(arguments: list[str], folder: Path) -> dict:
    """The two runs share their kernels, and nothing that was learned."""
    costs = {}
    for name in ("cold", "warm"):
        command = shlex.join([*arguments, "--save", name])
        caches = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "KGPATH_CACHE": str(folder / f"{name}-cache")}
        costs[name] = measure(command, folder, **caches)[0]
    return costs


def compile_seconds(arguments: list[str], folder: Path) -> dict[str, float]:
    """CPU seconds by kernel, in this process. A function that several kernels call counts for the first of them."""
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "timed-kernels")  # read when Numba is imported
    os.environ["KGPATH_CACHE"] = str(folder / "timed-cache")
    from numba.core import event

    from kgpath.cli import main

    seconds: Counter[str] = Counter()
    starts = []  # one thread compiles at a time

    class Clock(event.Listener):
        def on_start(self, _: event.Event) -> None:
            starts.append(time.thread_time())

        def on_end(self, ended: event.Event) -> None:
            start = starts.pop()
            function = ended.data["dispatcher"].py_func
            if not starts:
                seconds[f"{function.__module__}.{function.__name__}"] += time.thread_time() - start

    with event.install_listener("numba:compile", Clock()), redirect_stdout(io.StringIO()), suppress(SystemExit):
        main([*arguments, "--save", str(folder / "timed")])
    return {name.removeprefix("kgpath."): round(spent, 2) for name, spent in seconds.most_common()}


def first_completion(options: list[str], folder: Path) -> dict:
    arguments = ["complete", str(GRAPH), *options]
    costs = cold_and_warm(arguments, folder)
    kernels = compile_seconds(arguments, folder)
    return costs | {"compile_seconds": round(sum(kernels.values()), 1), "kernels": kernels}


def first_training(options: list[str], folder: Path) -> dict:
    """The cost of an agent, its embeddings and the reasoner from empty caches, and each row's link MAP and MRR."""
    command = shlex.join(["train", "--data", "sample", "--relation", "worksFor", *options])
    caches = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "KGPATH_CACHE": str(folder / "cache")}
    cost, printed = measure(command, folder, **caches)
    rows = printed["overall"]
    return {"cold": cost} | {name: {row: rows[row].get(name) for row in rows} for name in ("link_map", "tail_mrr")}


def main() -> None:
    name = "first-run"
    experiment = first_completion
    options = sys.argv[1:]
    if options[:1] == ["train"]:
        name = "first-training"
        experiment = first_training
        options = options[1:]
    result = provenance() | {"options": options}
    with tempfile.TemporaryDirectory() as folder:
        result |= experiment(options, Path(folder))
    print(json.dumps(result, indent=1))
    write(name, result)


if __name__ == "__main__":
    main()
