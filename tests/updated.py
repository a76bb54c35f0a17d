"""A small graph in a file, its run, and what people do to both."""

from pathlib import Path

from curated import table, triples
from helpers import staff

import kgpath
from kgpath.graph.dataset import SPLITS
from kgpath.graph.ledger import keys_by_id
from kgpath.storage.pair_decisions import Pair
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions, default_reviews

MISSING = ("person 39", "worksFor", "firm 3")
STORED = ("person 1", "worksFor", "firm 1")
WRONG = ("person 2", "worksFor", "firm 0")
FACTS = [fact for fact in triples(staff()) if fact != MISSING]


def write(facts, name="graph.csv"):
    table(facts).to_csv(name, index=False)


def trained(data="graph.csv", out="run", **options):
    """An instant run without metrics, as `complete` makes one."""
    return kgpath.train(data, config="instant", out=out, _is_scored=False, **options)


def sides_of(data):
    """Each fact's split."""
    return {fact: split for split in SPLITS for fact in keys_by_id(getattr(data, split), data.entities, data.relations)}


def sides(run="run"):
    return sides_of(kgpath.open_run(run).data)


def state(fact, run="run"):
    """What a question finds, which follows the source."""
    known, refuted = kgpath.open_run(run).score([fact])[["known", "refuted"]].to_numpy()[0]
    return "true" if known else "false" if refuted else "absent"


def is_offered(fact, run="run", **options):
    return fact in triples(kgpath.open_run(run).predict(fact[0], relation=fact[1], **options))


def decisions(run="run"):
    return Decisions(Reviews(default_reviews(Path(run))), kgpath.open_run(run).data)


def decide(fact, verdict, run="run"):
    reviewed = decisions(run)
    reviewed.decide(fact, verdict, reviewed.verdict(fact))


def decide_pair(first, second, verdict, replaces=None, **kind):
    decisions().decide_pair(Pair(first, second, **kind), verdict, replaces)


def snapshot(folder="."):
    """Each file's content and time, and each folder."""
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).rglob("*")}
