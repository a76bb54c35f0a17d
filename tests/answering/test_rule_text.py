import pyoxigraph as ox

from kgpath.answering.rule_text import Rule, anyburl, cypher, sparql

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
    assert [(row["X"].value, row["Y"].value) for row in store.query(sparql(RULE, names))] == [("urn:x:a", "urn:x:b")]


def test_cypher_escapes_backticks_and_their_unicode_spelling():
    assert cypher(RULE, ["r", "s`]-()", "t\\u0060"]).splitlines()[1] == (
        "MATCH (X)-[:`s``]-()`]->(A), (Y)-[:`t\\u005Cu0060`]->(A) "
        "WHERE X <> Y AND NOT (X)-[:`r`]->(Y) RETURN DISTINCT X, Y;"
    )
