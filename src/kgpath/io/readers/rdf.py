"""RDF in any of its syntaxes, through pyoxigraph."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from kgpath.io import limits
from kgpath.io.attributes.quantities import is_quantity
from kgpath.io.dates.written import WrittenDates
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.readers.owl import OWL, REIFIES, interpreted
from kgpath.io.readers.rdf_dates import OCCURRENCE, dated_triples
from kgpath.io.reading import Reading
from kgpath.io.report import Report, Triple, counted
from kgpath.io.roles.words import TEXT_NAMES, is_code, local_name, word
from kgpath.io.source import RDF_TYPE, Property
from kgpath.io.tables.column import Column, clean
from kgpath.io.tables.content import stem_of, suffix_of
from kgpath.io.tables.text import utf8
from kgpath.numerics.arrays import stable_hash
from kgpath.support.errors import InputError

SUFFIXES = (".nt", ".nq", ".ttl", ".trig", ".n3", ".jsonld", ".ru")

JSON_LD = rb'(\[\s*)?\{\s*"@(context|graph|id)"'
TURTLE = rb"((#|```)[^\n]*+\s++){0,100}((@prefix|PREFIX) \S*: +<|(<\w+:[^<>\s]+> ){2}[^\n]+ \.\r?\n)"
"""How their files start, whatever they are called."""

# The properties that give a display name, best first.
LABELS = (
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
)
_BASE = "kgpath:///"
"""Relative IRIs are resolved against this, and lose it again."""

_OWN_NAMES = "urn:kgpath:"
"""A name that is no IRI is written after this, percent-encoded."""

GIVEN_TYPE = "urn:kgpath-terms:GivenType"
"""The class of the types that kgpath writes from a table of nodes. Having one is no fact of the graph."""

_NUMERIC = re.compile(r".*XMLSchema#(decimal|double|float)")
_IMPLIES = "http://www.w3.org/2000/10/swap/log#implies"
_N3_TOKEN = re.compile(rb'("""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|<[^<>\s]*>|#[^\n]*)|\?(\w+)', re.DOTALL)


def read_rdf(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    """The facts that a file asserts."""
    text = _rdf_text(path, content, reading)
    written = {label.decode() for label in re.findall(rb"_:[0-9a-f]+", text)}
    return statement_facts(str(path), _asserted_statements(path, text, reading), reading.report, written)


def read_statements(path: Path, content: bytes, reading: Reading) -> list[Triple]:
    """Each statement of a file as it stands, with resources by their keys and literals as text."""
    statements = _asserted_statements(path, _rdf_text(path, content, reading), reading)
    return [(term_text(head), term_text(relation), term_text(tail)) for head, relation, tail, *_ in statements]


def _rdf_text(path: Path, content: bytes, reading: Reading) -> bytes:
    """What the parser is given."""
    needs_pyoxigraph(f"Reading {path}")
    # The text is UTF-8 by now, whatever its XML declaration says.
    text = re.sub(rb"\A\s*<\?xml [^>]*>", b'<?xml version="1.0"?>', utf8(path, content, reading.encoding))
    if re.match(rb"(?s)\s*(<[?!].{0,4000}?)?<(\w+:)?Ontology\s", text) and b"<rdf:RDF" not in text[:8000]:
        raise InputError(
            f"{path} is OWL/XML, which is not RDF. Save it as RDF/XML or Turtle, as Protégé and ROBOT can."
        )
    if re.match(rb"\s*(Prefix|Ontology)(\(|: )", text):
        raise InputError(
            f"{path} is OWL's functional or Manchester syntax. Save it as RDF/XML or Turtle, as ROBOT can."
        )
    if suffix_of(path) == ".ru":
        text = re.sub(rb"(?is)\A\s*INSERT DATA \{(.*)\}\s*\Z", rb"\1", text)
    if suffix_of(path) == ".n3":
        # The parser gives no variables, so they become blank nodes. Only rules use them.
        text = _N3_TOKEN.sub(lambda token: token[1] or b"_:variable-" + token[2], text)
    return text


def _asserted_statements(path: Path, text: bytes, reading: Reading) -> Iterator[Any]:
    statements = _statements(path, text, reading)
    return _asserted(path, list(statements), reading.report) if suffix_of(path) == ".n3" else statements


def _asserted(path: Path, quads: list[Any], report: Report) -> Iterator[Any]:
    """N3's statements outside braces, other than those about what is inside."""
    formulas = {quad.graph_name for quad in quads if str(quad.graph_name).startswith("_:")}
    kept = [quad for quad in quads if formulas.isdisjoint(quad) and quad.predicate.value != _IMPLIES]
    count = len(quads) - len(kept)
    text = f"Left out {counted(count, 'statement')} of {path} in rules or formulas, which assert nothing."
    report.drop("formulas", count, text)
    return iter(kept)


def statement_facts(
    origin: str, statements: Iterable[Sequence[Any]], report: Report, written: set[str] | None = None
) -> NamedFacts:
    """The statements between resources. Labels become display names, and `rdf:type` also gives types.

    Args:
        written: The labels of blank nodes that the source has itself, if the parser makes up others.
    """
    from pyoxigraph import BlankNode, Literal, NamedNode

    stated: list[Triple] = []
    of_owl: list[Triple] = []
    labels = defaultdict(list)
    literals = defaultdict(list)
    occurrences: dict[str, dict[str, str]] = defaultdict(dict)
    left_out = 0
    for count, (subject, predicate, thing, *_) in enumerate(statements, 1):
        limits.FACTS.check(origin, count)
        if isinstance(subject, NamedNode) and subject.value.startswith(OCCURRENCE):
            occurrences[subject.value][predicate.value] = term_text(thing)
        elif predicate.value == REIFIES:
            stated.append((_key(subject), REIFIES, ""))
        elif not isinstance(subject, NamedNode | BlankNode) or not isinstance(thing, NamedNode | BlankNode | Literal):
            left_out += 1
        elif not isinstance(thing, Literal):
            stated.append((_key(subject), _key(predicate), _key(thing)))
        elif predicate.value.startswith(OWL):
            of_owl.append((_key(subject), predicate.value, thing.value))
            left_out += 1
        elif predicate.value in LABELS:
            labels[_key(subject)].append((_is_foreign(thing), LABELS.index(predicate.value), clean(thing.value)))
        else:
            literals[local_name(predicate.value)].append((_key(subject), _is_foreign(thing), term_text(thing)))

    triples, false, helpers = interpreted(stated, of_owl)
    text = f"Restrictions, axioms and reified statements in {origin} give only the facts that they assert or deny."
    report.drop("statements that spell out OWL", max(len(stated) - len(triples), 0), text)
    text = f"Took {counted(len(false), 'negative assertion')} of {origin} as false facts."
    report.drop("false facts", len(false), text)
    renamed = {} if written is None else _anonymous(stem_of(Path(origin)), written, triples)
    properties = []
    for name, rows in literals.items():
        found = _property(origin, name, [(renamed.get(key, key), *rest) for key, *rest in rows if key not in helpers])
        if found:
            properties.append(found)
        else:
            left_out += len(rows)
    text = f"Left out {counted(left_out, 'statement')} of {origin} that are about OWL itself, or about a triple."
    report.drop("literals", left_out, text)
    best_labels = {renamed.get(key, key): min(choices)[2] for key, choices in labels.items()}
    triples = [(renamed.get(head, head), relation, renamed.get(tail, tail)) for head, relation, tail in triples]
    facts = _labelled(origin, triples, dated_triples(occurrences), best_labels)
    return replace(facts, refuted=NamedFacts.of(false) if false else None, properties=properties)


def _is_foreign(literal: Any) -> bool:
    return (literal.language or "en").split("-")[0] != "en"


def _labelled(
    origin: str, triples: list[Triple], dated: list[tuple[Triple, dict[str, str]]], labels: dict[str, str]
) -> NamedFacts:
    """The facts, `dated` or not, with display names and with the types that `rdf:type` gives."""
    given = {head for head, relation, tail in triples if tail == GIVEN_TYPE and relation == RDF_TYPE}
    types = defaultdict(list)
    for head, relation, tail in triples:
        if relation == RDF_TYPE and tail != GIVEN_TYPE:
            types[head].append(tail if tail in given else labels.get(tail) or local_name(tail))
    if given:
        given.add(GIVEN_TYPE)
        triples = [triple for triple in triples if triple[1] != RDF_TYPE or triple[2] not in given]

    def entities(column: Column) -> Column:
        kinds = ["|".join(types.get(key, ())) for key in column.values]
        return replace(column, labels=[labels.get(key, "") for key in column.values], types=kinds)

    dates = None
    if dated:
        with_dates = {triple for triple, _ in dated}
        rows: list[tuple[Triple, dict[str, str]]] = [
            (triple, {}) for triple in triples if triple not in with_dates
        ] + dated
        triples = [triple for triple, _ in rows]
        dates = WrittenDates.of(origin, [written for _, written in rows])
    facts = NamedFacts.of(triples)
    relations = replace(facts.relation, labels=[labels.get(key) or local_name(key) for key in facts.relation.values])
    unlinked = labels.keys() - {*facts.head.values, *facts.tail.values, *relations.values}
    nodes = [(key, labels[key], "") for key in sorted(unlinked)]
    return NamedFacts(entities(facts.head), relations, entities(facts.tail), dates=dates, nodes=nodes)


def term_text(term: Any) -> str:
    """A resource's id or a literal's text; "" for no term, or a triple."""
    if not hasattr(term, "value"):
        return ""
    if not hasattr(term, "datatype"):
        return _key(term)
    with suppress(ValueError):
        if _NUMERIC.fullmatch(term.datatype.value):
            return repr(float(term.value)).removesuffix(".0")  # so that 1.200 cannot be taken for 1200
    return clean(term.value)


def _property(origin: str, name: str, rows: list[Any]) -> Property | None:
    """From (subject, whether it is in another language than English, literal), if there is any."""
    if not rows:
        return None
    english = {key for key, foreign, _ in rows if not foreign}
    keys, _, values = zip(*(row for row in rows if not row[1] or row[0] not in english), strict=True)
    if word(name) in TEXT_NAMES or name == "IAO_0000115":  # OBO's definition
        return Property(origin, "description", name, keys, values)
    is_number = not is_code(name) and is_quantity(name, values)
    return Property(origin, "number" if is_number else "string", name, keys, values)


def needs_pyoxigraph(work: str) -> None:
    try:
        import pyoxigraph  # noqa: F401
    except ImportError:
        raise InputError(f"{work} needs pyoxigraph. Install kgpath with its `rdf` extra.") from None


def as_term(key: str, may_be_blank: bool = True) -> Any:
    """The RDF term that is read back as `key`."""
    from pyoxigraph import BlankNode, NamedNode

    with suppress(ValueError):
        # N-Triples allows a colon in a blank node's label, but Turtle does not.
        is_blank = may_be_blank and key.startswith("_:") and ":" not in key[2:]
        term = BlankNode(key[2:]) if is_blank else NamedNode(key)
        if _key(term) == key:
            return term
    return NamedNode(_OWN_NAMES + quote(key, safe=""))


def _statements(path: Path, text: bytes, reading: Reading) -> Iterator[Any]:
    """After an error, the parser goes on with the next statement; but not in XML or JSON."""
    from pyoxigraph import RdfFormat, parse

    is_xml = re.match(rb"\s*<(\?xml|!|rdf:RDF)", text)
    suffix = suffix_of(path)
    if suffix not in SUFFIXES[:-1]:
        suffix = ".jsonld" if re.match(rb"\s*" + JSON_LD, text) else ".ttl"
    syntax = RdfFormat.RDF_XML if is_xml else RdfFormat.from_extension(suffix[1:])
    assert syntax is not None
    statements = parse(text, syntax, base_iri=_BASE)
    faults: dict[int, str] = {}
    while not faults or reading.skip_bad_rows:
        try:
            yield next(statements)
        except StopIteration:
            break
        except (SyntaxError, MemoryError) as error:
            reason = re.sub(r"^Parser error [^:]*: ", "", str(getattr(error, "msg", error)))[:200]
            line = getattr(error, "lineno", None) or 1
            faults.setdefault(line, f"line {line} is not valid {syntax.name} ({reason})")
            if is_xml or suffix == ".jsonld" or isinstance(error, MemoryError):
                raise InputError(f"{path} is not valid {syntax.name} ({reason}). Correct it.") from None
    if faults:
        reading.refuse_or_skip(path, len(faults), faults[min(faults)])


def _key(term: Any) -> str:
    text = str(term)
    if term.value.startswith(_OWN_NAMES):
        return unquote(term.value.removeprefix(_OWN_NAMES))
    return clean(text if text.startswith("_:") else term.value.removeprefix(_BASE) or term.value)


def _anonymous(stem: str, written: set[str], triples: list[Triple]) -> dict[str, str]:
    """Steady names for Turtle's `[]` nodes, which the parser names at random, from their statements."""
    nodes = {node for triple in triples for node in triple[::2] if re.fullmatch("_:[0-9a-f]+", node)} - written
    around = defaultdict(list)
    for triple in triples:
        for side in (0, 2):
            if triple[side] in nodes:
                around[triple[side]].append((side, *("" if term in nodes else term for term in triple)))
    names = {}
    uses = Counter[int]()
    for node, statements in around.items():
        digest = stable_hash(stem, *sorted(statements))
        uses[digest] += 1
        names[node] = f"_:{digest:x}-{uses[digest]}"
    return names
