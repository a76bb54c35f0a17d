"""One rule about a relation's facts, as a value."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

Kind = Literal[
    "one_tail",
    "one_head",
    "head_type",
    "tail_type",
    "symmetric",
    "inverse_of",
    "acyclic",
    "asymmetric",
    "irreflexive",
    "disjoint_with",
    "ends_before_start",
]

BACKWARDS: Kind = "ends_before_start"
"""What no dated fact may do. It is neither mined nor declared."""

KINDS: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind != BACKWARDS)

MIRRORING: tuple[Kind, ...] = ("symmetric", "inverse_of")
"""The kinds that ask for another fact. What breaks one is more often a missing fact than a wrong one."""

CONFLICTING: tuple[Kind, ...] = ("one_tail", "one_head", "acyclic", "asymmetric", "disjoint_with")
"""The kinds that several facts break together, and so only if they hold at the same time."""


@dataclass(frozen=True, order=True)
class Constraint:
    """It names relations and types by their keys, so it holds in any graph that has those.

        kind            a fact (head, relation, tail) breaks it if
        one_tail        its head has more than `most` tails
        one_head        its tail has more than `most` heads
        head_type       its head has none of the `types`
        tail_type       its tail has none of the `types`
        symmetric       (tail, relation, head) is missing
        inverse_of      (tail, other, head) is missing; and the same for a fact of `other`
        acyclic         the relation leads from its tail back to its head
        asymmetric      (tail, relation, head) is a fact too, as it is of a loop
        irreflexive     its head is its tail
        disjoint_with   (head, other, tail) is a fact too, which then breaks it as well

    Attributes:
        heads: If there are any, only facts whose head has one of these types are counted and checked.
        tails: The same for the tail. So `one_tail` with the `tails` ("Country",) allows one country.
        allows_untyped: Whether a `head_type` or `tail_type` lets an entity of unknown type pass.
        broader: Types that leave it unknown whether an entity has one of the `types`, such as their superclasses.
    """

    relation: str
    kind: Kind
    other: str = ""
    types: tuple[str, ...] = ()
    heads: tuple[str, ...] = ()
    tails: tuple[str, ...] = ()
    most: int = 1
    allows_untyped: bool = False
    broader: tuple[str, ...] = ()

    @property
    def relations(self) -> tuple[str, ...]:
        """The keys of the one or two relations that it names."""
        return (self.relation, self.other) if self.other else (self.relation,)

    def to_json(self) -> dict[str, Any]:
        """What `from_json` reads."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Constraint":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        return cls(**fields)
