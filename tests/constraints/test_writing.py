"""Exported shapes: pySHACL finds what kgpath finds, and kgpath reads back what it wrote."""

import re
from collections import defaultdict
from dataclasses import replace

import pyshacl
import pytest
import rdflib
from hypothesis import given, settings
from rdflib.namespace import SH
from ruled import EVERY_FORM, FAULTS, company, facts_of, typed_graphs

import kgpath
from kgpath.graph.constraints.checks import check
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.constraints.mining import mined
from kgpath.graph.constraints.wording import sentence, tally
from kgpath.graph.names import Names
from kgpath.io.readers.rdf import as_term
from kgpath.io.reading import Reading
from kgpath.io.shapes import read_constraints, shapes_text

TURNED = [
    Constraint("r1", "disjoint_with", other="r0", tails=("A",)),
    Constraint("r0", "inverse_of", "r1", tails=("A",)),
]
"""What becomes of constraints whose relations were merged into their inverses."""


def iri(key):
    return rdflib.URIRef(as_term(key, may_be_blank=False).value)


def as_rdf(graph):
    data = rdflib.Graph()
    for head, relation, tail in facts_of(graph):
        data.add((iri(graph.entities.keys[head]), iri(graph.relations.keys[relation]), iri(graph.entities.keys[tail])))
    for entity, key in entity_types(graph).stated_pairs():
        data.add((iri(graph.entities.keys[entity]), rdflib.RDF.type, iri(key)))
    return data


def reported(data, text):
    """The (focus, value) of pySHACL's results, by the comment above their shape."""
    shapes = rdflib.Graph().parse(data=text, format="turtle")
    _, report, _ = pyshacl.validate(data, shacl_graph=shapes)
    comments = {f"urn:kgpath:shape:{name}": comment for comment, name in re.findall(r"# (.*)\nshape:(\S+)", text)}
    results = defaultdict(set)
    for result in report.objects(None, SH.result):
        comment = comments[str(report.value(result, SH.sourceShape))]
        results[comment].add((report.value(result, SH.focusNode), report.value(result, SH.value)))
    return results


def assert_same(graph, found, results):
    """A count is reported by its entity, a missing mirror from either end, and all else by its fact."""
    for checked in found:
        constraint = checked.constraint
        kind = constraint.kind
        theirs = results.pop(f"{sentence(constraint, graph)} {tally(checked)}", set())
        ours = set()
        for head, relation, tail in checked.violations.tolist():
            pair = iri(graph.entities.keys[head]), iri(graph.entities.keys[tail])
            is_turned = kind == "inverse_of" and graph.relations.keys[relation] == constraint.other
            is_from_tail = kind in ("one_head", "head_type") or (kind != "one_tail" and bool(constraint.tails))
            ours.add(pair[::-1] if is_turned != is_from_tail else pair)
        if kind in ("one_tail", "one_head", "irreflexive"):
            assert {focus for focus, _ in theirs} == {focus for focus, _ in ours}, constraint
        elif constraint.types and not (constraint.heads or constraint.tails):
            assert {value for _, value in theirs} == {value for _, value in ours}, constraint
        elif kind == "symmetric":
            assert set(map(frozenset, theirs)) == set(map(frozenset, ours)), constraint
        else:
            assert theirs == ours, constraint
    assert not results


@settings(max_examples=20)
@given(typed_graphs())
def test_pyshacl_finds_the_same_violations_of_every_form(graph):
    found = [check(graph, constraint) for constraint in (*EVERY_FORM, *TURNED)]
    assert_same(graph, found, reported(as_rdf(graph), shapes_text(graph, found)))


@pytest.mark.parametrize(
    "names",
    [
        ["r0", "r1", "A", "B", "C"],
        ["works for", "works_for", 'a "b" > c', "é\n# x.", "-"],
        ["http://x.org/a#p", "http://y.org/q.", "http://x.org/a#A", "urn:isbn:1", "http://x.org/ü"],
    ],
)
@settings(max_examples=2)
@given(graph=typed_graphs())
def test_any_names_are_read_back_as_they_were_written(tmp_path_factory, names, graph):
    new = dict(zip(["r0", "r1", "A", "B", "C", ""], [*names, ""], strict=True))
    types = ["|".join(new[name] for name in own.split("|")) for own in graph.entities.types]
    graph = replace(graph, entities=replace(graph.entities, types=types), relations=Names("relation", names[:2]))
    forms = []
    for form in EVERY_FORM:
        fields = {
            name: tuple(sorted(map(new.get, getattr(form, name)))) for name in ("types", "heads", "tails", "broader")
        }
        forms.append(replace(form, relation=new[form.relation], other=new[form.other], **fields))
    found = [check(graph, form) for form in forms]
    path = tmp_path_factory.mktemp("shapes") / "shapes.ttl"
    path.write_text(shapes_text(graph, found), encoding="utf-8")
    assert list(read_constraints(path, graph.entities, graph.relations, Reading())) == sorted(forms)
    assert len(rdflib.Graph().parse(path)) > len(forms)


def test_a_user_can_validate_a_table_with_the_two_files_that_kgpath_writes(tmp_path):
    facts = company()
    facts.loc[facts["head"] == "person 9", "head_type"] = ""
    facts.loc[facts["tail"] == "person 9", "tail_type"] = ""
    kgpath.preview(facts, out=tmp_path / "graph.ttl")
    kgpath.constraints(facts, out=tmp_path / "shapes.ttl")
    graph = kgpath.load(facts).graph
    results = reported(rdflib.Graph().parse(tmp_path / "graph.ttl"), (tmp_path / "shapes.ttl").read_text())
    assert len(results) == len(FAULTS)
    assert_same(graph, mined(graph), results)
