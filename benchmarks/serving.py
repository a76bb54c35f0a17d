"""Explained predictions a second that `kgpath serve` gives 16 clients: python benchmarks/serving.py RUN

The clients ask for the ten best tails of validation queries, three times over.
Some answers are checked against the library's.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import numpy as np
import psutil
from common import provenance, write

import kgpath
from kgpath.io.export import records
from kgpath.numerics.arrays import at_most

CLIENTS, QUERIES, ROUNDS, CHECKED = 16, 1000, 3, 100


def ask(port: int, queries: list[dict]) -> list[bytes]:
    connection, answers = http.client.HTTPConnection("127.0.0.1", port), []
    for query in queries:
        connection.request("GET", f"/api/predict?{urlencode(query)}")
        answers.append(connection.getresponse().read())
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    run = kgpath.open_run(parser.parse_args().run)
    data, rng, figures = run.data, np.random.default_rng(0), provenance()
    facts = rng.permutation(at_most(data.valid, QUERIES, rng)).tolist()
    queries = [{"head": data.entities.keys[head], "relation": data.relations[relation]} for head, relation, _ in facts]
    shares, rounds = [queries[client::CLIENTS] for client in range(CLIENTS)], []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "kgpath", "serve", run.path, "--port=0", f"--reviews={folder}/reviews"]
        with (
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            for _ in range(ROUNDS):
                started = time.perf_counter()
                answers = list(pool.map(ask, [port] * CLIENTS, shares))
                rate, memory = len(queries) / (time.perf_counter() - started), psutil.Process(server.pid).memory_info()
                rounds.append({"per_second": round(rate, 1), "memory_gb": round(memory.rss / 1e9, 3)})
            server.terminate()
    pairs = [pair for own in zip(shares, answers, strict=True) for pair in zip(*own, strict=True)][:CHECKED]
    wrong = sum(json.loads(answer) != records(run.predict(**query)) for query, answer in pairs)
    figures |= {"data": data.name, "rounds": rounds, "checked": len(pairs), "wrong": wrong}
    print(figures)
    write("serving", figures)


if __name__ == "__main__":
    main()
