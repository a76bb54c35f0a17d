"""Other spellings of the real exports. Each gives its right reading, or a message whose first remedy gives it."""

import json
import random
import re

import duckdb
import pytest
from sources import shown

import kgpath
from kgpath.io.attributes.quantities import read_quantities
from kgpath.io.remedies import RefusalError

ROWS = [("Ana", "worksFor", "Kite"), ("Bo", "worksFor", "Kite"), ("Ana", "livesIn", "Oslo"), ("Bo", "livesIn", "Rome")]


@pytest.fixture
def advised(write):
    """A function from a file's content to its facts as they are shown, after any first remedy."""

    def advised(content, name="graph.csv"):
        path = write(content, name)
        try:
            data = kgpath.load(path)
        except RefusalError as error:
            data = kgpath.load(path, **error.remedies[0].options)
        return shown(data)

    return advised


def lines(form, header=""):
    return header + "".join(form.format(*row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("assertion", "present", "absent"),
        ("status", "confirmed", "refuted"),
        ("status", "accepted", "rejected"),
        ("verified", "TRUE", "FALSE"),
        ("rank", "normal", "deprecated"),
        ("is_negated", "N", "Y"),
        ("negated", "f", "t"),
        ("neg", "0", "1"),
        ("excluded", "false", "true"),
        ("polarity", "+", "-"),
        ("polarity", "positive", "negative"),
        ("holds", "true", "false"),
        ("holds", "1", "0"),
        ("verdict", "correct", "incorrect"),
        ("label", "SUPPORTS", "REFUTES"),
        ("valid", "WAHR", "FALSCH"),
        ("flag", "", "NOT_enables"),
        ("qualifier", "", "no_association"),
    ],
)
@pytest.mark.parametrize("separator", [",", " | "])
def test_no_word_of_denial_gives_a_fact(advised, name, true, false, separator):
    content = lines("{},{},{}," + true, f"subject,predicate,object,{name}\n") + f"Ana,worksFor,Rome,{false}\n"
    assert advised(content.replace(",", separator)) == set(ROWS)


def test_a_word_of_denial_among_many_names_stops_nothing(read):
    words = ["absent", *(f"word {number}" for number in range(20))]
    assert len(read("head,relation,tail,gloss\n" + "".join(f"e{i},r,x,{word}\n" for i, word in enumerate(words)))) == 21


@pytest.mark.parametrize(
    "content",
    [
        lines("{{{}, {}, {}}}"),
        lines("- **({}; {}; {})**"),
        lines("Triple 1: ({}, {}, {})"),
        lines("• {}, {}, {}"),
        lines("{} -> {} -> {}"),
        lines("{} \N{RIGHTWARDS ARROW} {} \N{RIGHTWARDS ARROW} {}"),
        lines("{} -{}-> {}"),
        lines("- {} --{}--> {}"),
        lines("{} -- {} --> {}"),
        lines("{} --[{}]--> {}"),
        lines("({})-[:{}]->({});"),
        lines("  {} -->|{}| {}", "graph LR\n\n"),
        lines("Subject: {}, Predicate: {}, Object: {}"),
        lines("(head: {0}; tail: {2}; relation: {1}; score: 0.9)"),
        lines("**Subject:** {}\n**Predicate:** {}\n**Object:** {}\n", "Here they are.\n"),
        lines('"Subject: {}","Predicate: {}","Object: {}"').replace("Subject", "SUBJECT", 1),
        lines("Head: {} | Relation: {} | Tail: {}"),
        lines("{{'subject': '{}', 'predicate': '{}', 'object': '{}'}}"),
        lines("subject={}, predicate={}, object={}"),
        lines("1. **{}** -> {} -> [{}].", "Here are the relations:\n\n"),
        lines("({})-[:{}]->({}),"),
        lines("(“{}”, *{}*, {})"),
        lines("{},{},{},Wikipedia", "subject,relation,target,source\n"),
        lines('{{"head": {{"text": "{}", "label": "P"}}, "relation": "{}", "tail": {{"text": "{}", "label": "T"}}}}'),
        json.dumps({"fields": ["tail", "head", "relation"], "rows": [(t, h, r) for h, r, t in ROWS]}),
        json.dumps(
            [
                {"head": h, "relation": [r, ROWS[i + 2][1]], "tail": [t, ROWS[i + 2][2]]}
                for i, (h, r, t) in enumerate(ROWS[:2])
            ]
        ),
        json.dumps([ROWS[:3], ROWS[3:]]),
        lines('{{"subject": {{"id": "s{0}", "name": "{0}"}}, "predicate": "{1}", "object": {{"name": "{2}"}}}}'),
        json.dumps(dict(zip(("head", "relation", "tail"), zip(*ROWS, strict=True), strict=True))),
        json.dumps({who: [row[1:] for row in ROWS if row[0] == who] for who in ("Ana", "Bo")}),
        json.dumps({who: [{"relation": r, "tail": t} for h, r, t in ROWS if h == who] for who in ("Ana", "Bo")}),
        json.dumps({how: [{"head": h, "tail": t} for h, r, t in ROWS if r == how] for _, how, _ in ROWS}),
        json.dumps({who: {r: [t] for h, r, t in ROWS if h == who} for who in ("Ana", "Bo")}),
        lines("({}, {}, {})") + "Let me know, if you need more, thanks!\n",
        repr(ROWS),
        lines("| **{}** | `{}` | {} |", "| Who | How | Whom |\n|:-:|:-:|:-:|\n"),
        lines("{}\t{}\t{}\t2014-01-01\t-1"),
        lines("""{},{},"['{}']\"""", "head,relation,tail\n"),
        lines("{},{},{};", "head,relation,tails\n"),
        lines("Q{0},{0},P{1},{1},Q{2},{2}", "item,itemLabel,prop,propLabel,value,valueLabel\n"),
        lines("{},{},{}", "sLabel,pLabel,oLabel\n"),
        "".join(json.dumps({"text": "So it is.", "triples": [row]}) + "\n" for row in ROWS),
    ],
    ids=lambda content: content[:24],
)
def test_the_same_facts_in_other_dress(advised, content):
    assert advised(content, "graph.txt") == set(ROWS)


@pytest.mark.parametrize(
    "row",
    ["A -x-> B,yields,C", "wd:Q1,wdt:P1,wd:Q2", "Category: Cats,how: in,Topic: Pets", "A -> B\tthen\tB -> C"],
)
def test_arrows_and_colons_of_names_stay(read, row):
    assert read(f"{row}\n") == {tuple(re.split("[,\t]", row))}


def test_a_line_keeps_its_number_among_records_with_keys(read):
    records = lines("Subject: {}\nPredicate: {}\nObject: {}")
    with pytest.raises(kgpath.InputError, match="line 13 has no relation"):
        read(f"{records}Subject: Cy\n")


def test_a_chain_of_arrows_is_no_name(read):
    with pytest.raises(kgpath.InputError, match="line 5 has no"):
        read(lines("{} -{}-> {}") + "a -r-> b -s-> c\n")


def test_an_adjacency_list_in_json(advised):
    facts = advised('{"a": ["b", "c"], "b": ["c"]}', "graph.json")
    assert facts == {("a", "linksTo", "b"), ("a", "linksTo", "c"), ("b", "linksTo", "c")}


def test_a_negation_inside_an_object_counts(advised):
    rows = [{"source": "a", "type": "r", "target": tail, "about": {"is": {"negated": tail == "c"}}} for tail in "bc"]
    for document in (rows, [{"text": "So it is.", "triples": rows}], {"nodes": [], "edges": rows}):
        assert advised(json.dumps(document), "graph.json") == {("a", "r", "b")}


@pytest.mark.parametrize("key", ["qualifiers", "about"])
@pytest.mark.parametrize(
    ("denying", "affirming"),
    [
        ({"qualifier": "NOT"}, {"qualifier": "often"}),
        ({"negated": True}, {"negated": False}),
        ({"name": "negated", "value": True}, {"name": "negated", "value": False}),
    ],
)
def test_a_negation_in_a_list_of_objects_counts(advised, key, denying, affirming):
    said = {"b": affirming, "c": denying}
    rows = [{"head": "a", "relation": "r", "tail": tail, key: [said[tail]]} for tail in said]
    assert advised(json.dumps(rows), "graph.json") == {("a", "r", "b")}


def test_a_table_that_duckdb_printed_is_read_only_if_it_is_whole(read):
    def printed(rows):
        return str(duckdb.sql(f"SELECT 'a ' || i AS head, 'r' AS relation, 'b' AS tail FROM range({rows}) t(i)"))

    assert read(printed(12), "graph.txt") == {(f"a {i}", "r", "b") for i in range(12)}
    with pytest.raises(kgpath.InputError, match="leaves out rows"):
        read(printed(100), "graph.txt")


def test_numbers_that_do_not_count_the_rows_belong_to_the_names(read):
    facts = [("1. FC Köln", "in", "Köln"), ("1. FC Union", "in", "Berlin"), ("2. Liga", "below", "Bundesliga")]
    assert read("".join(",".join(fact) + "\n" for fact in facts)) == set(facts)


def test_undirected_rows_of_gephi_hold_both_ways(write):
    path = write("Source,Target,Type,Label,source_name\na,b,Undirected,r,Ana\nb,c,Directed,s,Bo\n")
    assert shown(kgpath.load(path)) == {("Ana", "r", "Bo"), ("Bo", "r", "Ana"), ("Bo", "s", "c")}
    assert shown(kgpath.load(path, columns=kgpath.preview(path)["roles"])) == shown(kgpath.load(path))
    assert len(kgpath.load(path, columns="Source,Label,Target").facts) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph.txt", lines('CREATE (:T {{name: "{}"}})-[:{}]->(:T {{name: "{}"}});')),
        ("graph.txt", lines("A[{}] -->|{}| B[{}]")),
        ("graph.txt", lines("({}, {}, {})") + "(Cy, knows, Bo) - inferred\n"),
        ("graph.json", json.dumps({"positive": ROWS[:2], "negative": ROWS[2:]})),
        (
            "graph.json",
            json.dumps({"worksFor": [["Ana", "Kite"], ["Bo", "Lark"], ["Cy", "Kite"]], "knows": [["Di", "Bo"]]}),
        ),
    ],
)
def test_what_cannot_be_told_is_refused(read, name, content):
    with pytest.raises(kgpath.InputError):
        read(content, name)


def test_annotations_of_the_gene_ontology(write):
    rows = [("enables", "GO:1", "F"), ("NOT|enables", "GO:2", "F"), ("", "GO:2", "P"), ("NOT", "GO:1", "P")]
    body = "".join("UniProt\tP1\tMOLT2\t{}\t{}\tPMID:1\tIDA\t\t{}\tMolt, two\t\tprotein\n".format(*row) for row in rows)
    data = kgpath.load(write(f"!gaf-version: 2.2\n!generated-by: us, today\n{body}", "human.gaf"))
    assert shown(data) == {("MOLT2", "enables", "GO:1"), ("MOLT2", "involved_in", "GO:2")}
    assert shown(data, data.refuted) == {("MOLT2", "enables", "GO:2"), ("MOLT2", "involved_in", "GO:1")}


@pytest.mark.parametrize("header", ["item,item_label,employer", "id,name,employer"])
def test_names_are_never_relations(advised, header):
    content = f"{header}\n1,Ana,Kite\n2,Bo,Kite\n3,Cy,Lark\n"
    assert advised(content) == {("Ana", "employer", "Kite"), ("Bo", "employer", "Kite"), ("Cy", "employer", "Lark")}


LABEL = "http://www.w3.org/2000/01/rdf-schema#label"


@pytest.mark.parametrize(
    "content",
    [
        f'?x\t?rel\t?y\n<http://e/a>\t<http://e/r>\t<http://e/b>\n<http://e/a>\t<{LABEL}>\t"Ana"@en\n',
        f'<http://e/a>\t<http://e/r>\t<http://e/b>\n<http://e/a>\t<{LABEL}>\t"Ana"@en\n',
        f'<http://e/a> <http://e/r> <http://e/b> .\n<http://e/a> <{LABEL}> "Ana" .\n',
        f"sub,pred,obj\nhttp://e/a,http://e/r,http://e/b\nhttp://e/a,{LABEL},Ana\n",
    ],
)
def test_a_literal_is_no_entity(advised, content):
    assert advised(content, "graph.txt") == {("Ana", "r", "http://e/b")}


def test_a_variable_of_things_is_no_relation(advised):
    content = "?person\t?employer\t?city\n" + "".join(f"<e:p{i}>\t<e:firm>\t<e:town>\n" for i in range(5))
    assert {fact[1:] for fact in advised(content, "graph.tsv")} == {("employer", "e:firm"), ("city", "e:town")}


@pytest.mark.parametrize(
    "axioms",
    [
        ":a rdfs:subClassOf :R . :R a owl:Restriction ; owl:onProperty :r ; owl:someValuesFrom :b .",
        ":a :r :b . [] a owl:AllDifferent ; owl:distinctMembers (:a :b) . [] owl:members (:a :b) .",
        ":a :r :b . [] a rdf:Statement ; rdf:subject :b ; rdf:predicate :r ; rdf:object :a ; :saidBy :c .",
        ":a :r :b {| :source :c |} . << :b :r :a >> :source :c .",
        ":a :r :b . :s owl:propertyChainAxiom (:r :r) .",
        ":a :r :b ; rdfs:subClassOf [ owl:onProperty [ owl:inverseOf :r ] ; owl:someValuesFrom :b ] .",
        ":a :r :b . [] a swrl:Imp ; swrl:body ([ a swrl:ClassAtom ; swrl:argument1 :x ]) . :x a swrl:Variable .",
    ],
)
def test_the_scaffolding_of_owl_is_no_fact(read, axioms):
    names = {"": "e:", "owl": "http://www.w3.org/2002/07/owl#", "swrl": "http://www.w3.org/2003/11/swrl#"}
    names["rdf"] = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    names["rdfs"] = LABEL.removesuffix("label")
    prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in names.items())
    assert read(prefixes + axioms, "graph.ttl") == {("e:a", "e:r", "e:b")}


def test_the_functional_syntax_of_owl_is_named(read):
    with pytest.raises(kgpath.InputError, match="functional.*Turtle"):
        read("Prefix(:=<e:>)\nOntology(\nObjectPropertyAssertion(:r :a :b)\n)\n", "graph.ofn")


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1254", "Ayşe Yılmaz,tanır,Çağrı Doğan"),  # noqa: RUF001
        ("mac-roman", "Jürgen Müller,kennt,Jörg Weiß"),
        ("cp850", "Jürgen Müller,kennt,Jörg Weiß"),
        ("koi8-r", "Анна,знает,Борис"),
        ("cp1253", "Νίκος,ξέρει,Μαρία"),
        ("cp1255", "דוד,מכיר,שרה"),
        ("iso8859-2", "Łukasz Wałęsa,zna,Śląsk Żółć"),
        ("cp1257", "Jānis Bērziņš,pazīst,Līga Kalniņa"),
    ],
)
def test_other_code_pages(advised, encoding, row):
    assert advised(f"{row}\n".encode(encoding)) == {tuple(row.split(","))}


@pytest.mark.parametrize("seed", range(10))
def test_western_names_need_no_option(read, seed):
    names = ["Zoë", "Hélène", "Müller", "José", "Søren", "João", "Muñoz", "Genève", "Niccolò", "Åsa", "Ana"]
    draw = random.Random(seed).choice
    facts = [(draw(names), "knows", draw(names)) for _ in range(2 + seed)]
    assert read("".join(",".join(fact) + "\n" for fact in facts).encode("cp1252")) == set(facts)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("born", ["1981-17-04", "1975-02-09", "1990-30-12"]),
        ("season", ["2001-02", "2012-13", "2014-15"]),
        ("date", ["2010/11", "2011/12"]),
    ],
)
def test_a_column_that_would_give_other_values_gives_none(name, cells):
    quantities = read_quantities(name, cells)
    assert quantities.doubt
    assert not quantities.values


@pytest.mark.parametrize("cells", [["01071981", "30011990"], ["198107", "199001"], ["1981.07", "1990.01"]])
def test_dates_that_look_like_numbers(cells):
    quantities = read_quantities("born", cells)
    if quantities.doubt:
        quantities = read_quantities("born", cells, given=quantities.formats[0])
    assert [quantities.values[cell] for cell in cells] == pytest.approx([1981.5, 1990.04], abs=0.05)


def test_a_named_data_set_shows_its_first_fact(caplog):
    kgpath.load("sample")
    assert "The first fact of sample is read as" in caplog.text


def test_a_first_fact_is_shown_though_the_files_first_are_left_out(write, caplog):
    kgpath.load(write("a,r,b\n" * 5 + "a,s,b\n"), leave_out="r")
    assert "is read as a -s-> b" in caplog.text
