"""What the first command costs with no kernel compiled, what it costs after that, and which kernels make the gap.

python benchmarks/first_run.py [OPTIONS OF `kgpath complete`]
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


def main() -> None:
    options = sys.argv[1:]
    arguments = ["complete", str(GRAPH), *options]
    result = provenance() | {"options": options}
    with tempfile.TemporaryDirectory() as folder:
        result |= cold_and_warm(arguments, Path(folder))
        kernels = compile_seconds(arguments, Path(folder))
    result |= {"compile_seconds": round(sum(kernels.values()), 1), "kernels": kernels}
    print(json.dumps(result, indent=1))
    write("first-run", result)


if __name__ == "__main__":
    main()
