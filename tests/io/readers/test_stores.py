"""Reading from a real Oxigraph server on loopback, writing to it, and stores that misbehave."""

import json
import re
import shutil
import socket
import subprocess
import sysconfig
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pandas as pd
import pytest
import requests
from curated import LINEAR

import kgpath
from kgpath.cli import main
from kgpath.io import limits
from kgpath.io.readers import endpoint
from kgpath.io.reading import Reading
from kgpath.io.transfer import read_like

CHAIN = {(f"http://e/{i}", "http://e/next", f"http://e/{i + 1}") for i in range(25)}
EXTRA = """<http://e/0> <http://www.w3.org/2000/01/rdf-schema#label> "Zero"@en ; <http://e/size> 1.200 .
GRAPH <http://e/g> { <http://e/0> <http://e/owns> [ <http://e/in> <http://e/9> ] }"""


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    program = shutil.which("oxigraph", path=sysconfig.get_path("scripts")) or "oxigraph"
    with subprocess.Popen([program, "serve", "--bind", address], stderr=subprocess.PIPE) as process:
        try:
            assert b"Listening" in process.stderr.readline()
            yield f"http://{address}"
        finally:
            process.terminate()


def update(server, text):
    requests.post(f"{server}/update", {"update": text}, timeout=10).raise_for_status()


@pytest.fixture
def store(server, monkeypatch):
    monkeypatch.setattr(endpoint, "PAGE_ROWS", 10)
    facts = " ".join(f"<{h}> <{r}> <{t}> ." for h, r, t in CHAIN)
    update(server, f"CLEAR ALL; INSERT DATA {{ {facts} {EXTRA} }}")
    return f"{server}/query"


@pytest.fixture
def faulty(store):
    """A function from a way of answering to the address of a store that answers so, in front of the real one."""
    servers = []

    def faulty(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                query = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"][0]
                with suppress(ConnectionError):
                    answer(self, query, lambda text: requests.post(store, {"query": text}, timeout=10).content)

            def send(self, content, status=200, **headers):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/query"

    yield faulty
    for server in servers:
        server.shutdown()
        server.server_close()


def test_a_whole_store_is_read_in_pages(store, named):
    data = kgpath.load(store, sparql=True)
    assert named(data) > CHAIN
    assert (len(data.facts), data.entities.blank.sum()) == (27, 1)
    assert (data.entities[data.entities.ids["http://e/0"]], data.attributes["size"]["http://e/0"]) == ("Zero", 1.2)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("PREFIX e: <http://e/> # all\nSELECT ?head (e:next AS ?relation) ?tail { ?head e:next ?tail } # of them", 25),
        ("SELECT ?z ?b ?a { ?z ?b ?a FILTER isIRI(?a) } ORDER BY ?z LIMIT 12", 12),
    ],
)
def test_a_query_chooses_the_facts(store, named, query, count):
    facts = named(kgpath.load(store, sparql=query))
    assert (len(facts), facts <= CHAIN) == (count, True)


def test_the_flag_needs_no_query(store, capsys):
    for flags in (["--sparql", "--json"], ["--json", "--sparql"]):
        with pytest.raises(SystemExit):
            main(["preview", "--data", store.replace("//", "//me:hidden@"), *flags])
        printed = capsys.readouterr()
        assert (json.loads(printed.out)["triples"], "hidden" in printed.out + printed.err) == (27, False)


def trickle(reply, query, ask):
    reply.send(b"{")
    for _ in range(40):
        time.sleep(0.05)
        reply.wfile.write(b" ")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda reply, query, ask: reply.send(ask(re.sub(r"LIMIT 10 OFFSET [1-9].*", "LIMIT 0", query))), "caps"),
        (lambda reply, query, ask: reply.send(ask(re.sub(r"OFFSET \d+", "", query))), "counts 29 rows, but gave 12"),
        (lambda reply, query, ask: reply.send(ask(query)[: -3 if "OFFSET" in query else None]), "cut off"),
        (lambda reply, query, ask: reply.send(ask(query), Content_Length="999999"), "no whole reply"),
        (lambda reply, query, ask: reply.send(ask(query), X_SQL_State="S1TAT"), "answered 200"),
        (lambda reply, query, ask: reply.send(b"<html>Sign in</html>"), "not SPARQL results"),
        (lambda reply, query, ask: reply.send(b"busy", 503), "answered 503: 'busy'"),
        (lambda reply, query, ask: reply.send(b"", 307, Location="/other"), "has moved"),
        (lambda reply, query, ask: time.sleep(1), "seconds for a reply"),
        (trickle, "seconds for a reply"),
    ],
)
def test_a_faulty_reply_never_gives_a_smaller_graph(faulty, monkeypatch, answer, message):
    if "seconds" in message:
        monkeypatch.setattr(limits.REPLY_SECONDS, "most", 0.3)
    with pytest.raises(kgpath.InputError, match=message):
        kgpath.load(faulty(answer), sparql=True)


def test_a_store_with_small_pages_is_read_whole(faulty):
    url = faulty(lambda reply, query, ask: reply.send(ask(query.replace("LIMIT 10 ", "LIMIT 4 "))))
    assert len(kgpath.load(url, sparql=True).facts) == 27


def test_too_many_rows_are_refused_before_any_is_fetched(faulty, monkeypatch):
    asked = []
    monkeypatch.setattr(limits.ROWS, "most", 20)
    with pytest.raises(kgpath.InputError, match="over the limit of 20 rows"):
        kgpath.load(faulty(lambda reply, query, ask: (asked.append(query), reply.send(ask(query)))), sparql=True)
    assert len(asked) == 1


def test_only_the_user_has_an_endpoint_asked(store, faulty):
    old = kgpath.load(store, sparql=True)
    asked = []
    url = faulty(lambda reply, query, ask: asked.append(query))
    for attempt in (
        lambda: kgpath.load(url),
        lambda: read_like(url, old, Reading()),
        lambda: kgpath.load(url, sparql="CLEAR ALL"),
    ):
        with pytest.raises(kgpath.InputError, match=r"--sparql|no address"):
            attempt()
    assert asked == []


def test_an_update_adds_its_facts_and_nothing_else(server, store, named, tmp_path):
    odd = [("a> } ; CLEAR ALL ; #", 'says "hi"\\', "http://e/1"), ("http://e/1", "http://e/next", "http://e/7")]
    kgpath.preview(pd.DataFrame(odd, columns=["head", "relation", "tail"]), out=tmp_path / "accepted.ru")
    for _ in range(2):
        update(server, (tmp_path / "accepted.ru").read_text("utf-8"))
    facts = named(kgpath.load(store, sparql=True))
    assert (facts > CHAIN | set(odd), len(facts)) == (True, 29)


def test_a_run_follows_its_file_with_its_query_and_never_its_endpoint(faulty, write, tmp_path):
    asked = []
    url = faulty(lambda reply, query, ask: (asked.append(query), reply.send(ask(query))))
    names = write("id,name\nhttp://e/1,One\n", "names.csv")
    run = kgpath.train(kgpath.load(url, sparql=True, names=names), **LINEAR, out=tmp_path / "live")
    asked.clear()
    write("id,name\nhttp://e/1,Uno\n", "names.csv")
    assert (len(kgpath.open_run(run.path).audit(top=1)), asked) == (1, [])

    rows = "a,b,keep\n" + "".join(f"e{i},e{i + 1},yes\n" for i in range(25))
    data = kgpath.load(write(rows), sql="SELECT a AS head, b AS tail FROM data WHERE keep = 'yes'")
    run = kgpath.train(data, **LINEAR, out=tmp_path / "queried")
    write(rows + "e0,e5,yes\ne0,e6,no\n")
    assert run.score([("e0", "e5"), ("e0", "e6")])["known"].tolist() == [True, False]
