"""Timing a command, and keeping a result with the commit and the machine that gave it."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

RESULTS = Path(__file__).with_name("results")


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def measure(command: str, folder: str | Path, **environment: str) -> tuple[dict, dict]:
    """Run one kgpath command in `folder`. Return what it cost, start-up included, and its JSON."""
    if data_dir := os.environ.get("KGPATH_DATA_DIR"):
        environment["KGPATH_DATA_DIR"] = str(Path(data_dir).resolve())
    arguments = [*shlex.split(command), *["--out", "run", "--overwrite"] * command.startswith("train"), "--json"]
    started = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "kgpath", *arguments], cwd=folder, stdout=subprocess.PIPE, env=os.environ | environment
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kgpath {command} failed.")
    cost = {
        "wall_seconds": round(time.monotonic() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss / 1e6, 2),
    }
    return cost, json.loads(printed, parse_float=lambda text: round(float(text), 4))


def commit() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=RESULTS.parent, text=True).strip()


def provenance() -> dict:
    """The load is the last minute's, and shows whether anything else was running."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "commit": commit(),
        "machine": f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores",
        "threads": os.environ.get("OMP_NUM_THREADS", "all"),
        "load_at_start": round(os.getloadavg()[0], 1),
    }


def read(name: str) -> dict:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def write(name: str, content: dict) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
