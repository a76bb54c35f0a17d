"""What text and numbers add, with `--config quick`: python benchmarks/attributes.py EXPERIMENT ...

stripped   takes every link of 500 entities of wn18rr out, and ranks those facts with text and without
shuffled   gives each entity of wn18rr another's text
degree     ranks fb15k-237-qa's test facts with text and numbers and without, by the head's degree and by relation
network    shows text to the flow network itself, as edges between like entities and as part of its signatures
"""

import argparse
import json
from dataclasses import replace

import numpy as np
import pandas as pd
from common import provenance, read, write
from sklearn.cluster import MiniBatchKMeans

import kgpath
from kgpath.api.run import stored_run
from kgpath.embeddings.text import DEFAULT_MODEL, encoded
from kgpath.evaluation.protocol import HeldOut
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.facts import Facts
from kgpath.graph.names import Names
from kgpath.graph.queries import Queries
from kgpath.io.assemble import assemble
from kgpath.io.source import Source
from kgpath.numerics.arrays import distinct

ATTRIBUTES = ["text", "numbers"]


def train(data: kgpath.Dataset, *without: str, **settings: object) -> kgpath.Run:
    options = {"config": "quick", "text_model": DEFAULT_MODEL, "settings": settings}
    return kgpath.train(data, without=["embedding", *without], **options)


def reciprocal_ranks(run: kgpath.Run, data: kgpath.Dataset) -> pd.DataFrame:
    """A row for each test fact and direction, with the `entity` that asks and its `answer`."""
    stored, whole, rows = stored_run(run), run.data.with_parts({"test": data.parts["test"]}), []
    for relation in stored.answerable:
        forwards, stack = HeldOut.of(whole, relation, "test").lone_last, stored.reasoner(relation)[0]
        for own in (forwards, forwards.backwards):
            asking, answers = own.split.facts.T
            scored = stack.score_each(own.graph, Queries.of(entities := np.unique(asking), own.edge_type))
            for entity, one in zip(entities, scored, strict=True):
                true, known = answers[asking == entity], own.known[own.known[:, 0] == entity, 1]
                ranks = Ranks.filtered(own.ranked(one.log_odds()), true, known).reciprocal()
                rows += [(own.edge_type, entity, *row) for row in zip(true, ranks, strict=True)]
    return pd.DataFrame(rows, columns=["edge_type", "entity", "answer", "rr"])


def with_and_without(data: kgpath.Dataset) -> pd.DataFrame:
    untested = data.with_parts({"test": Facts(data.test[:1])})  # so that the facts are ranked only once
    plain, described = (reciprocal_ranks(train(untested, *without), data) for without in (ATTRIBUTES, []))
    return plain.rename(columns={"rr": "without"}).assign(**{"with": described["rr"]})


def means(table: pd.DataFrame) -> dict:
    return {"queries": len(table), "without": table["without"].mean(), "with": table["with"].mean()}


def stripped() -> dict:
    data = kgpath.load("wn18rr-text")
    chosen = np.random.default_rng(0).choice(data.training_graph.connected, 500, replace=False)
    kept = [facts[~np.isin(facts[:, ::2], chosen).any(1)] for facts in (data.train, data.valid)]
    theirs = data.facts[np.isin(data.facts[:, ::2], chosen).any(1)]
    cut = assemble("stripped", Source(data.entities, data.relations, *kept, theirs, filter_only=data.test))
    table = with_and_without(cut)
    asks = table["entity"].isin([cut.entities.ids[data.entities.keys[one]] for one in chosen])
    return {"both directions": means(table), "they ask": means(table[asks]), "they answer": means(table[~asks])}


def shuffled() -> dict:
    data = kgpath.load("wn18rr-text")
    order = np.random.default_rng(0).permutation(len(data.entities))
    mixed = replace(data, entities=replace(data.entities, attributes=data.entities.attributes.take(order)))
    figures = {}
    for name, own in (("none", kgpath.load("wn18rr")), ("shuffled", mixed), ("own", data)):
        run = train(own, evaluate_on="valid")
        stack = stored_run(run).stacks.pooled()
        figures[name] = {"mrr": run.metrics["overall"]["reasoner"]["mrr"]}
        figures[name]["pooled weights"] = dict(zip(stack.parts, stack.blend(0).mixing.tolist(), strict=True))
    return figures


def degree() -> dict:
    """A relation has lost or gained if its mean change is over two standard errors, among 30 queries or more."""
    data = kgpath.load("fb15k-237-qa-text")
    table = with_and_without(data)
    heads = np.where(table["edge_type"] & 1, table["answer"], table["entity"])
    groups = pd.cut(data.training_graph.degree[heads], [0, 5, 20, 80, np.inf], right=False).astype(str)
    change = (table["with"] - table["without"]).groupby(table["edge_type"] // 2).agg(["mean", "sem", "size"])
    change = change[change["size"] >= 30].assign(z=lambda own: own["mean"] / own["sem"]).sort_values("z")
    lost = change[change["z"] < -2].rename(index=lambda relation: data.relations[relation])
    by_degree = {name: means(own) for name, own in table.groupby(groups)}
    counts = {"relations": len(change), "gained": int((change["z"] > 2).sum()), "lost": lost.to_dict("index")}
    return {"all": means(table), "by the head's degree": by_degree} | counts


def network() -> dict:
    """The network's own validation MRR. Loops of 64 kinds put a text's cluster into an entity's signature."""
    data = kgpath.load("wn18rr-text")
    seen = data.training_graph.connected
    vectors = encoded(data.entities.attributes, DEFAULT_MODEL).vectors[seen].astype(np.float32)
    nearest = np.concatenate([np.argpartition(-rows @ vectors.T, 4)[:, :4] for rows in np.array_split(vectors, 100)])
    pairs = np.column_stack([seen.repeat(4), seen[nearest.ravel()]])
    cluster = MiniBatchKMeans(64, random_state=0).fit_predict(vectors)
    count = len(data.relations)
    further = {
        "links alone": data.train[:0],
        "edges to the 3 most alike": np.insert(pairs[pairs[:, 0] != pairs[:, 1]], 1, count, axis=1),
        "clusters in the signature": np.column_stack([seen, count + cluster, seen]),
    }
    figures = {}
    for name, facts in further.items():
        relations = Names("relation", [*data.relations.keys, *(f"text {one}" for one in np.unique(facts[:, 1]))])
        source = Source(data.entities, relations, distinct(np.concatenate([data.train, facts])), data.valid, data.test)
        settings = {"without": ["embedding", "linear", "text"], "settings": {"evaluate_on": "valid"}}
        run = kgpath.train(assemble(name, source), data.relations.keys, agent="none", config="quick", **settings)
        figures[name] = run.metrics["overall"]["flow"]["mrr"]
    return figures


def main() -> None:
    experiments = {one.__name__: one for one in (stripped, shuffled, degree, network)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=experiments)
    for name in parser.parse_args().names:
        figures = provenance() | experiments[name]()
        figures = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
        print(name, json.dumps(figures, indent=1), flush=True)
        write("attributes", read("attributes") | {name: figures})


if __name__ == "__main__":
    main()
