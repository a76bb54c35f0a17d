"""What `kgpath serve` costs: python benchmarks/serving.py RUN [--lists [VIEW ...]]

By default, the explained predictions a second that 16 clients get. They ask for the ten best tails of validation
queries, three times over. Some answers are checked against the library's.

With --lists, how soon a list of the review page has rows, each on a server that has just started. Only the rows that
the page shows are counted. Missing or doubtful facts that are all there in the time are
checked against the library's.
"""

import argparse
import http.client
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
import psutil
from common import provenance, read, write

import kgpath
from kgpath.io.export import records
from kgpath.numerics.arrays import at_most

CLIENTS, QUERIES, ROUNDS, CHECKED = 16, 1000, 3, 100
VIEWS = ("missing", "doubtful", "constraints", "duplicates")
COMMANDS = {"missing": "complete", "doubtful": "audit"}


@contextmanager
def serving(run: kgpath.Run) -> Iterator[tuple[psutil.Popen, int]]:
    """A server's process and its port."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "kgpath", "serve", run.path, "--port=0", f"--reviews={folder}/reviews"]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                announced = next(line for line in server.stderr if line.startswith("Serving"))
                yield server, int(re.search(r":(\d+)/", announced)[1])
            finally:
                if server.poll() is None:
                    server.terminate()


def get(connection: http.client.HTTPConnection, route: str, query: dict) -> bytes:
    connection.request("GET", f"/api/{route}?{urlencode(query)}")
    return connection.getresponse().read()


def ask(port: int, queries: list[dict]) -> list[bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    return [get(connection, "predict", query) for query in queries]


def predictions(run: kgpath.Run) -> dict:
    data = run.data
    rng = np.random.default_rng(0)
    facts = rng.permutation(at_most(data.valid, QUERIES, rng)).tolist()
    queries = [{"head": data.entities.keys[head], "relation": data.relations[relation]} for head, relation, _ in facts]
    shares = [queries[client::CLIENTS] for client in range(CLIENTS)]
    rounds = []
    with serving(run) as (server, port), ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(ROUNDS):
            started = time.perf_counter()
            answers = list(pool.map(ask, [port] * CLIENTS, shares))
            rate = len(queries) / (time.perf_counter() - started)
            rounds.append({"per_second": round(rate, 1), "memory_gb": round(server.memory_info().rss / 1e9, 3)})
    pairs = [pair for share in zip(shares, answers, strict=True) for pair in zip(*share, strict=True)][:CHECKED]
    wrong = sum(json.loads(answer) != records(run.predict(**query)) for query, answer in pairs)
    return {"rounds": rounds, "checked": len(pairs), "wrong": wrong}


def growth(run: kgpath.Run, view: str, seconds: float) -> dict:
    """Each version of the list that has rows, with the wall time and the server's CPU time since it was asked for."""
    versions = []
    with serving(run) as (server, port):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        get(connection, "page/run", {})  # as the page does when it loads
        started = time.perf_counter()
        cpu_before = sum(server.cpu_times()[:2])
        state = {"done": False, "version": ""}
        while not state["done"] and time.perf_counter() - started < seconds:
            state = json.loads(get(connection, f"page/lists/{view}", {"after": state["version"]}))
            if shown := [row for row in state["rows"] or () if row.get("verdict") != "supported"]:
                wall = round(time.perf_counter() - started, 2)
                cpu = round(sum(server.cpu_times()[:2]) - cpu_before, 2)
                versions.append({"wall_seconds": wall, "cpu_seconds": cpu, "rows": len(shown)})
        interrupted = time.perf_counter()
        server.send_signal(signal.SIGINT)
        server.wait()
        figures = {"versions": versions, "seconds_to_stop": round(time.perf_counter() - interrupted, 2)}
    if state["done"] and view in COMMANDS:
        expected = json.loads(json.dumps(records(getattr(run, COMMANDS[view])())))
        served = [{key: row[key] for key in expected[0]} for row in state["rows"]]
        figures["equals_command"] = served == expected
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--lists", nargs="*", choices=VIEWS, metavar="VIEW")
    parser.add_argument("--seconds", type=float, default=30, help="How long a list is watched.")
    arguments = parser.parse_args()
    run = kgpath.open_run(arguments.run)
    about = provenance() | {"data": run.data.name}
    if arguments.lists is None:
        figures = about | predictions(run)
        print(figures)
        write("serving", figures)
        return
    members = " + ".join(member["name"] for member in json.loads((run.path / "run.json").read_text())["members"])
    for view in arguments.lists or VIEWS:
        figures = about | growth(run, view, arguments.seconds)
        print(view, figures)
        write("serving_lists", read("serving_lists") | {f"{view}, with {members}": figures})


if __name__ == "__main__":
    main()
