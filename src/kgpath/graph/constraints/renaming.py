"""Constraints in a graph whose names were merged."""

from dataclasses import replace

from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.constraints.entity_types import RDF_TYPE
from kgpath.graph.names import Names

_TURNED: dict[Kind, Kind] = {
    "one_tail": "one_head",
    "one_head": "one_tail",
    "head_type": "tail_type",
    "tail_type": "head_type",
}


def renamed(constraint: Constraint, entities: Names, relations: Names) -> Constraint | None:
    """The same by the keys that were kept, and turned round if its relation was. A name that is unknown stays.

    It is None if no constraint says that of the merged relations, as when a relation was merged with its inverse.
    """

    def kept(types: tuple[str, ...]) -> tuple[str, ...]:
        aliases = entities.aliases if RDF_TYPE in relations.ids else {}
        return tuple(sorted({entities.keys[aliases[key]] if key in aliases else key for key in types}))

    def merged_into(key: str) -> str:
        return relations.keys[relations.aliases[key]] if key in relations.aliases else key

    is_turned = constraint.relation in relations.inverses
    is_opposed = bool(constraint.other) and is_turned != (constraint.other in relations.inverses)
    constraint = replace(
        constraint,
        relation=merged_into(constraint.relation),
        other=merged_into(constraint.other),
        types=kept(constraint.types),
        heads=kept(constraint.tails if is_turned else constraint.heads),
        tails=kept(constraint.heads if is_turned else constraint.tails),
        broader=kept(constraint.broader),
        kind=_TURNED.get(constraint.kind, constraint.kind) if is_turned else constraint.kind,
    )
    if constraint.other != constraint.relation:
        return None if is_opposed else constraint
    if constraint.kind == "inverse_of":
        return None if is_opposed else replace(constraint, kind="symmetric", other="")
    return replace(constraint, kind="asymmetric", other="") if is_opposed else None
