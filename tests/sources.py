"""The readers, called with the arguments of `load`. They give the facts before those are split."""

from kgpath.io.attributes import nodes
from kgpath.io.load import SideTables, read_source
from kgpath.io.readers import graphs, queries
from kgpath.io.reading import Reading


def advised_source(data, **options):
    """Its refusals name the remedies that work."""
    return read_source(data, Reading().with_options(**options), SideTables())


def read_graph(data, **options):
    return graphs.read_graph(data, Reading().with_options(**options))


def read_queries(table, **options):
    return queries.read_queries(table, Reading(), **options)


def with_names(source, names):
    return nodes.with_names(source, names, Reading())


def shown(data, rows=None):
    """The facts of a data set, or some other rows, by their display names."""
    rows = data.facts if rows is None else rows
    return {
        (data.entities[head], data.relations[relation], data.entities[tail]) for head, relation, tail in rows.tolist()
    }
