"""Users' own shapes and ontologies: what is taken, what is named as not enforced, and what is refused."""

import pyshacl
import pytest
import rdflib
from rdflib.namespace import SH

import kgpath
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.names import Names
from kgpath.io.reading import Reading
from kgpath.io.shapes import read_constraints
from kgpath.support.messages import collected_notices

PREFIXES = """\
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix ex: <http://example.org/> .
"""
ENTITIES = Names("entity", list("abcd"), types=["Person", "Cook", "Firm", "Agent"])
RELATIONS = Names("relation", ["boss", "works for", "employs", "http://other.org/knows", "spare"])
SPARE = "ex:spare a owl:IrreflexiveProperty ."
PERSON = ("Person",)


@pytest.fixture
def read(tmp_path):
    def read(text, entities=ENTITIES, **options):
        path = tmp_path / "shapes.ttl"
        path.write_text(PREFIXES + text)
        with collected_notices() as notices:
            found = read_constraints(path, entities, RELATIONS, Reading(**options))
        return [constraint for constraint in found if constraint.relation != "spare"], "\n".join(notices)

    return read


def of_person(body):
    return f"ex:S sh:targetClass ex:Person ; sh:property [ {body} ] ."


def of_boss(body):
    return f"ex:S sh:targetSubjectsOf ex:boss ; {body} ."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (of_person("sh:path ex:boss ; sh:maxCount 2"), [Constraint("boss", "one_tail", heads=PERSON, most=2)]),
        (
            of_person("sh:path [ sh:inversePath ex:employs ] ; sh:maxCount 1 ; sh:class ex:Firm ; sh:name 'x'"),
            [
                Constraint("employs", "head_type", types=("Firm",), tails=PERSON),
                Constraint("employs", "one_head", tails=PERSON),
            ],
        ),
        (
            of_person("sh:path [ sh:inversePath ex:boss ] ; sh:equals ex:boss"),
            [Constraint("boss", "symmetric", tails=PERSON), Constraint("boss", "symmetric", heads=PERSON)],
        ),
        (
            "ex:Person a rdfs:Class, sh:NodeShape ; sh:node ex:T . ex:T sh:and ( ex:U ex:T ) ."
            "ex:U sh:path ex:boss ; sh:node [ sh:class ex:Cook ] .",
            [Constraint("boss", "tail_type", types=("Cook",), heads=PERSON)],
        ),
        (
            of_boss("sh:class ex:Person") + "ex:Cook rdfs:subClassOf ex:Staff . ex:Staff rdfs:subClassOf ex:Person .",
            [Constraint("boss", "head_type", types=("Cook", "Person"))],
        ),
        (
            of_boss("sh:sparql [ sh:select 'select ?this { ?this <http://example.org/boss> ?this . }' ]"),
            [Constraint("boss", "irreflexive")],
        ),
        (of_boss("sh:path ex:boss ; sh:maxCount 1 ; sh:deactivated true"), []),
        (of_person("sh:path ex:boss ; sh:maxCount 1 ; sh:deactivated true"), []),
        (of_boss("sh:path ex:boss ; sh:maxCount 1 ; sh:deactivated false"), [Constraint("boss", "one_tail")]),
        (
            "ex:boss a owl:FunctionalProperty, owl:InverseFunctionalProperty, owl:AsymmetricProperty .",
            [Constraint("boss", kind) for kind in ("asymmetric", "one_head", "one_tail")],
        ),
        ("ex:boss a owl:SymmetricProperty ; owl:inverseOf ex:boss .", [Constraint("boss", "symmetric")]),
        ("ex:worksFor owl:inverseOf ex:employs .", [Constraint("employs", "inverse_of", "works for")]),
        (
            "ex:boss owl:propertyDisjointWith ex:employs . [] a owl:AllDisjointProperties ;"
            "owl:members ( ex:worksFor ex:boss ) .",
            [Constraint("boss", "disjoint_with", other) for other in ("employs", "works for")],
        ),
        (
            "ex:boss rdfs:domain ex:Person ; rdfs:range owl:Thing, [ owl:unionOf ( ex:Cook ex:Firm ) ] ."
            "ex:Person rdfs:subClassOf ex:Agent .",
            [
                Constraint("boss", "head_type", types=PERSON, allows_untyped=True, broader=("Agent",)),
                Constraint("boss", "tail_type", types=("Cook", "Firm"), allows_untyped=True),
            ],
        ),
    ],
)
def test_what_is_taken(read, text, expected):
    found, notices = read(text + SPARE)
    assert found == expected
    assert "ot enforced" not in notices


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (of_person("sh:path ex:boss ; sh:minCount 1"), "sh:minCount ('http://example.org/boss')"),
        (of_person("sh:path ( ex:boss ex:boss ) ; sh:maxCount 1"), "a path of several relations"),
        (of_person("sh:path [ sh:zeroOrMorePath ex:boss ] ; sh:maxCount 1"), "a path of several relations"),
        (of_person("sh:path [ sh:oneOrMorePath ex:boss ] ; sh:maxCount 1"), "sh:maxCount"),
        (of_person("sh:path ex:boss ; sh:maxCount 1 ; sh:severity sh:Warning"), "only warns"),
        (of_person("sh:path ex:boss ; sh:or ( [ sh:class ex:Cook ] [ sh:nodeKind sh:IRI ] )"), "sh:or"),
        (of_person("sh:path ex:boss ; sh:or ( [ sh:class ex:Cook ] [ ] )"), "sh:or"),
        (
            of_person("sh:path ex:boss ; sh:or ( [ sh:class ex:Cook ] [ sh:class ex:Firm ; sh:deactivated true ] )"),
            "sh:or",
        ),
        (of_person("sh:path ex:boss ; sh:not [ sh:class ex:Cook ]"), "sh:not"),
        (of_person("sh:path ex:boss ; sh:maxcount 1"), "sh:maxcount"),
        (of_person("sh:path ex:boss ; sh:equals ex:employs"), "sh:equals"),
        (of_person("sh:path ex:boss ; ex:maxCount 1"), "asks nothing"),
        (
            of_person(
                "sh:path ex:boss ; sh:qualifiedMaxCount 1 ; sh:qualifiedValueShape [ sh:class ex:Cook, ex:Person ]"
            ),
            "sh:qualifiedMaxCount",
        ),
        (
            of_person(
                "sh:path ex:boss ; sh:qualifiedMaxCount 1 ; sh:qualifiedValueShape [ sh:class ex:Cook ] ;"
                "sh:qualifiedValueShapesDisjoint true"
            ),
            "sh:qualifiedMaxCount",
        ),
        (of_boss("sh:path ex:employs ; sh:maxCount 1"), "covers part of the relation"),
        (of_boss("sh:path [ sh:inversePath ex:employs ] ; sh:equals ex:boss"), "covers part of the relation"),
        (of_boss("sh:or ( [ sh:path ex:boss ; sh:maxCount 1 ] [ sh:class ex:Firm ] )"), "sh:or"),
        (of_boss("sh:closed true"), "sh:closed"),
        (of_boss("sh:sparql [ sh:select 'SELECT $this WHERE { $this ?any $this }' ]"), "sh:sparql"),
        ("ex:S sh:targetNode ex:a ; sh:path ex:boss ; sh:maxCount 1 .", "sh:targetNode"),
        ("ex:S sh:property [ sh:path ex:boss ; sh:maxCount 1 ] .", "without a target ('http://example.org/S')"),
        (of_person("sh:path ex:bos ; sh:maxCount 1"), "no such relation between entities: 'http://example.org/bos'"),
        (of_person("sh:path ex:knows ; sh:maxCount 1"), "'http://example.org/knows'"),
        (of_boss("sh:class ex:Persn"), "'http://example.org/Persn'"),
        ("ex:S sh:targetClass ex:Robot ; sh:path ex:boss ; sh:maxCount 1 .", "'http://example.org/Robot'"),
        ("ex:boss a owl:TransitiveProperty .", "owl:TransitiveProperty"),
        ("ex:boss rdfs:range [ owl:complementOf ex:Firm ] .", "rdfs:range with a class that has no name"),
        ("[ owl:inverseOf ex:boss ] a owl:FunctionalProperty .", "a property without a name"),
        ("ex:Person rdfs:subClassOf [ owl:onProperty ex:boss ; owl:maxCardinality 1 ] .", "owl:Restriction"),
        ("ex: owl:imports ex:more .", "nothing is fetched ('http://example.org/more')"),
    ],
)
def test_what_cannot_be_enforced_is_named_and_a_file_of_nothing_else_is_refused(read, text, named):
    found, notices = read(text + SPARE)
    assert not found
    assert named in notices
    with pytest.raises(kgpath.InputError, match="has no constraint that kgpath can enforce") as refusal:
        read(text)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no active SHACL shape"),
        (of_person("sh:path ex:boss ; sh:maxCount 'one'"), "sh:maxCount of .*boss' is 'one'. Write a whole number"),
        (of_person("sh:path ex:boss ; sh:maxCount -1"), "Write a whole number"),
        (of_person("sh:path ex:boss ; sh:maxCount 1 ; sh:deactivated 'yes'"), "Write true or false"),
        (SPARE + "\nex:S sh:deactivated true sh:path ex:boss .", r"line 7 is not valid Turtle"),
    ],
)
def test_a_faulty_file_is_refused_even_if_bad_rows_may_be_skipped(read, text, message):
    with pytest.raises(kgpath.InputError, match=message):
        read(text, skip_bad_rows=True)


def test_the_user_hears_of_loose_matches_and_of_missing_types(read):
    text = "ex:S sh:targetSubjectsOf ex:worksFor ; sh:class ex:Person ."
    _, notices = read(text)
    assert "Taking 'http://example.org/worksFor' to mean 'works for'" in notices
    assert "without a type" not in notices
    assert (
        "An entity without a type breaks sh:class" in read(text, Names("entity", ["a", "b"], types=["Person", ""]))[1]
    )
    assert "Supply the entities' types" in read(text + SPARE, Names("entity", ["a"]))[1]


def test_on_an_rdf_graph_a_users_shapes_fault_the_nodes_that_pyshacl_faults(tmp_path):
    graph = tmp_path / "graph.ttl"
    graph.write_text(
        PREFIXES
        + """ex:Cook rdfs:subClassOf ex:Person . ex:Person rdfs:label "human" .
        ex:ann a ex:Cook ; ex:worksFor ex:acme, ex:bolt . ex:bob a ex:Person ; ex:worksFor ex:oslo .
        ex:cat a ex:Cook ; ex:worksFor ex:acme ; ex:spouse ex:dan . ex:dan ex:worksFor ex:acme, ex:bolt .
        ex:eve a ex:Person ; ex:worksFor ex:unknown . ex:fay a ex:Person ; ex:worksFor ex:bolt .
        ex:acme a ex:Firm . ex:bolt a ex:Firm . ex:oslo a ex:City ."""
    )
    shapes = tmp_path / "shapes.ttl"
    shapes.write_text(
        PREFIXES
        + of_person("sh:path ex:worksFor ; sh:maxCount 1 ; sh:class ex:Firm")
        + of_person("sh:path [ sh:inversePath ex:spouse ] ; sh:equals ex:spouse")
    )
    table = kgpath.constraints(graph, constraints=shapes)
    ours = {fact["head_id"] for facts in table.loc[table["declared"], "violations"] for fact in facts}
    _, report, _ = pyshacl.validate(rdflib.Graph().parse(graph), shacl_graph=rdflib.Graph().parse(shapes))
    assert ours == set(map(str, report.objects(None, SH.focusNode)))
    assert ours == {f"http://example.org/{name}" for name in ("ann", "bob", "cat", "eve")}
    assert "worksFor: each head of type human has at most one tail." in set(table["sentence"])
