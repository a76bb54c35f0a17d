"""Dated graphs for tests, and their facts as text."""

import pandas as pd

import kgpath
from kgpath.answering.export.exporting import occurrence_table
from kgpath.graph.ledger import keys_by_id

EVENTS = ["head", "relation", "tail", "time"]
SPANS = ["head", "relation", "tail", "start", "end"]


def frame(rows):
    """From tuples that end in a time, or in a start and an end."""
    return pd.DataFrame(
        [dict(zip(EVENTS if len(row) == 4 else SPANS, row, strict=False)) for row in rows], dtype=object
    )


def loaded(rows, **options):
    return kgpath.load(frame(rows), **options)


def occurrences(data):
    """Each as "a r b 2009", "a r b 2001..2009", "a r b 2001.." or "a r b"."""
    table = occurrence_table(data, data.occurrences()).rename(columns=lambda name: name.partition("_")[0])
    found = set()
    for row in table.to_dict("records"):
        span = f"{row.get('start', '')}..{row.get('end', '')}"
        found.add(f"{row['head']} {row['relation']} {row['tail']} {row.get('time') or span}".removesuffix(" .."))
    return found


def named(data, triples):
    return {" ".join(fact) for fact in keys_by_id(triples, data.entities, data.relations)}


def evidence(data):
    """The facts that answers may use."""
    graph = data.evidence(0, "predict")
    edges = zip(graph.head, graph.edge_type, graph.tail, strict=True)
    keys = data.entities.keys
    return {
        f"{keys[head]} {data.relations.keys[kind >> 1]} {keys[tail]}" for head, kind, tail in edges if kind % 2 == 0
    }
