"""Tiny runs, trained once, on the sample graph with some of its names made awkward."""

from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import TINY_FLOW

import kgpath
from kgpath.cli import main

MARKUP = Path(__file__).parents[1] / "fixtures" / "inputs" / "markup.tsv"
TINY = {
    "embeddings.dim": 16,
    "embeddings.epochs": 1,
    "embeddings.min_steps": 20,
    "train.updates": 4,
    "walk.path_pairs": 60,
    "reasoner.queries": 60,
    "reasoner.max_length": 3,
    "reasoner.pooled_relations": 3,
    **TINY_FLOW,
}
TINY_ATTNPATH = {"policy.hidden": [16], "policy.lstm_size": 8, "policy.lstm_layers": 1, "policy.attention_size": 8}
TINY_DIVINE = {"rewards.hidden": 16, "rewards.warm_up": 2}


@pytest.fixture(scope="session")
def tiny_settings():
    return TINY


@pytest.fixture(scope="session")
def names():
    """The names of `markup.tsv` by the part that they play, and one that is very long."""
    (person, _, city), (friend, _, firm), (lives, _, works) = (
        line.split("\t") for line in MARKUP.read_text().splitlines()
    )
    long = "/a/very/long/name_" + "with_many_parts_" * 4 + "W" * 40
    return SimpleNamespace(person=person, city=city, friend=friend, firm=firm, lives=lives, works=works, long=long)


@pytest.fixture(scope="session")
def graph_file(tmp_path_factory, names):
    """The sample, in which `person` leads `firm`, lives in `city` and knows `friend`, `long` and `loner`."""
    sample = kgpath.load("sample")
    new = {"Ada Abara": names.person, "Ben Brook": names.friend, "Cleo Castell": names.long}
    new |= {"Alder Labs": names.firm, "Ashmere": names.city, "livesIn": names.lives, "worksFor": names.works}
    facts = [(sample.entities[h], sample.relations[r], sample.entities[t]) for h, r, t in sample.facts]
    facts += [("Ada Abara", "knows", other) for other in ("Ben Brook", "Cleo Castell")]
    facts += [("Ada Abara", relation, "Ashmere") for relation in ("livesIn", "bornIn")]
    facts += [("Ada Abara", "leads", "Alder Labs"), ("loner", "worksFor", "Alder Labs")]
    path = tmp_path_factory.mktemp("graph") / "it's a graph.tsv"
    rows = [("head", "relation", "tail"), *sorted(set(facts))]
    path.write_text("".join("\t".join(new.get(name, name) for name in row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def train(tmp_path_factory, graph_file):
    data = kgpath.load(graph_file)

    def trained(relation, settings=None, **arguments):
        out = tmp_path_factory.mktemp("runs") / "run"
        return kgpath.train(data, relation, settings=TINY | (settings or {}), out=out, **arguments)

    return trained


@pytest.fixture(scope="session")
def run(train, names):
    """AttnPath on two relations."""
    return train([names.works, names.lives], TINY_ATTNPATH)


@pytest.fixture(scope="session")
def divine_run(train, names):
    """One relation, with a learned reward, uniform attention and no reasoner."""
    settings = TINY_ATTNPATH | TINY_DIVINE | {"policy.attention": "uniform", "reasoner.enabled": False}
    return train(names.works, settings | {"train.l2": 1e-6}, reward="divine", seed=0)


@pytest.fixture(scope="session")
def minerva_run(train, names):
    settings = {"train.queries": 16, "train.walks": 4, "walk.beam_width": 5, "reasoner.enabled": False}
    return train(names.works, settings, agent="minerva")


@pytest.fixture(scope="session")
def agentless_run(train, names):
    return train(names.works, agent="none")


@pytest.fixture
def command(capsys) -> Callable[..., SimpleNamespace]:
    """Runs `kgpath` in this process."""

    def called(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return called


class Page(HTMLParser):
    """HTML as a reader sees it, with the elements that make it up."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.elements: list[tuple[str, dict]] = []
        self.feed(source)
        self.text, self.tags = "".join(self.pieces), {name for name, _ in self.elements}

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.fixture(scope="session")
def read_html():
    return Page
