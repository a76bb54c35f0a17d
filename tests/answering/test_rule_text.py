import pyoxigraph as ox
from helpers import graphs
from hypothesis import given
from hypothesis import strategies as st

from kgpath.answering.export.rule_text import Rule, anyburl, cypher, sparql
from kgpath.graph.path_search import PathSearch
from kgpath.graph.queries import Queries

RULE = Rule(relation=0, path=(2, 5), predicted=8, correct=6)


def test_anyburl():
    assert anyburl(RULE, ["r", "s", "t"]) == "8\t6\t0.750000\tr(X,Y) <= s(X,A), t(Y,A)"
    assert anyburl(RULE, ["r", "a (b),\tc", "t"]).endswith("<= a%20%28b%29%2C%09c(X,A), t(Y,A)")


def test_sparql_runs_whatever_the_names():
    names = ["http://example.org/r", "s> ?x } # \n", "http://example.org/t u>"]
    iris = [names[0], "urn:kgpath:s%3E%20%3Fx%20%7D%20%23%20%0A", "http://example.org/t%20u%3E"]
    store = ox.Store()
    for head, relation, tail in [("a", 1, "m"), ("b", 2, "m"), ("c", 2, "m"), ("a", 0, "c")]:
        store.add(ox.Quad(ox.NamedNode(f"urn:x:{head}"), ox.NamedNode(iris[relation]), ox.NamedNode(f"urn:x:{tail}")))
    assert [(row["X"].value, row["Y"].value) for row in store.query(sparql([RULE], names))] == [("urn:x:a", "urn:x:b")]


@given(
    graphs(), st.lists(st.tuples(st.integers(0, 1), st.lists(st.integers(0, 5), min_size=1, max_size=4)), max_size=3)
)
def test_one_sparql_query_finds_the_pairs_that_kgpath_does(graph, drawn):
    rules = [Rule(relation, tuple(path), 0, 0) for relation, path in drawn]
    iris, store, expected = ["tag:example.org,2020:r", "biolink:treats", "file:///data/t"], ox.Store(), set()
    for relation, iri in enumerate(iris):
        for head, tail in graph.pairs(2 * relation).tolist():
            store.add(ox.Quad(ox.NamedNode(f"urn:x:{head}"), ox.NamedNode(iri), ox.NamedNode(f"urn:x:{tail}")))
    for rule in rules:
        search = PathSearch(graph, [rule.path], 1000)
        for query in Queries.of(range(graph.num_entities), 2 * rule.relation):
            new = set(search.follow(query).entity.tolist()) - set(query.known_answers(graph).tolist())
            expected |= {(f"urn:x:{query.entity}", iris[rule.relation], f"urn:x:{tail}") for tail in new}
    rows = store.query(sparql(rules, iris))
    found = {
        (row["X"].value, row["relation"].value if row["relation"] else iris[rules[0].relation], row["Y"].value)
        for row in rows
    }
    assert found == expected


def test_cypher_escapes_backticks_and_their_unicode_spelling():
    assert cypher(RULE, ["r", "s`]-()", "t\\u0060"]).splitlines()[1] == (
        "MATCH (X)-[:`s``]-()`]->(A) MATCH (Y)-[:`t\\u005Cu0060`]->(A) "
        "WHERE X <> A AND X <> Y AND A <> Y AND NOT (X)-[:`r`]->(Y) RETURN DISTINCT X, Y;"
    )
