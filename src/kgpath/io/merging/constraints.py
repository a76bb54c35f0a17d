"""Declared constraints, reworded for the relations and the classes that were merged."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.names import Names
from kgpath.io.reading import Reading
from kgpath.io.source import RDF_TYPE
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_TURNED: dict[Kind, Kind] = {
    "one_tail": "one_head",
    "one_head": "one_tail",
    "head_type": "tail_type",
    "tail_type": "head_type",
}


def declared_in(file: object, entities: Names, relations: Names, reading: Reading) -> tuple[Constraint, ...]:
    """The constraints of a file, which may speak of relations that were merged away."""
    from kgpath.io.shapes import read_constraints

    if not isinstance(file, str | Path):
        raise InputError(f"{argument('constraints')} takes one file of SHACL shapes or OWL characteristics.")
    labels = dict(zip(relations.keys, relations.labels or [""] * len(relations), strict=True))
    labels.update(zip(relations.merged.keys, relations.merged.labels, strict=True))
    unmerged = Names("relation", list(labels), list(labels.values())) if relations.merged else relations
    return reworded(read_constraints(file, entities, unmerged, reading), entities, relations)


def reworded(constraints: tuple[Constraint, ...], entities: Names, relations: Names) -> tuple[Constraint, ...]:
    """The constraints by the keys that were kept, sorted. One that can no longer be stated is dropped."""
    if not constraints or not (entities.merged or relations.merged):
        return constraints
    kept = relations.kept_keys
    # Only in RDF is a type an entity.
    classes = {key: entities.keys[i] for key, _, i, _ in entities.merged} if RDF_TYPE in relations.ids else {}

    def types(keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({classes.get(key, key) for key in keys}))

    found = set()
    for old in constraints:
        relation, is_inverse = kept.get(old.relation, (old.relation, False))
        other, is_other_inverse = kept.get(old.other, (old.other, False))
        new = replace(old, relation=relation, other=other, types=types(old.types), broader=types(old.broader))
        new = replace(new, heads=types(old.heads), tails=types(old.tails))
        if is_inverse:
            new = replace(new, kind=_TURNED.get(new.kind, new.kind), heads=new.tails, tails=new.heads)
        is_crossed = bool(other) and is_inverse != is_other_inverse
        if other == relation and (old.kind, is_crossed) in (("inverse_of", False), ("disjoint_with", True)):
            found.add(replace(new, kind="asymmetric" if is_crossed else "symmetric", other=""))
        elif other != relation and not is_crossed:
            found.add(new)
        elif other != relation or old.kind != "inverse_of":  # inverses that are merged as such obey it
            notice(f"Once they are merged, {old.relation!r} cannot be {old.kind} {old.other!r}, so that is dropped.")
    return tuple(sorted(found))
