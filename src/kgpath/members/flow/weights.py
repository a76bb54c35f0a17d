"""The network's weights, which the tensor version and the kernels both read."""

from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from kgpath.numerics.arrays import stable_hash
from kgpath.numerics.simd import rows, squares
from kgpath.support.stored import Arrays

Table = TypeVar("Table")

INVERSE = 1
"""A span is akin to the query if `span type ^ query type` is 0, for the same type, or this."""


class Weights(NamedTuple, Generic[Table]):
    """For T edge types, L layers and width D. No table has a row for an entity.

    Attributes:
        signature: What an entity's span of each type adds to its signature, `[T, D]`.
        degree: What its log degree adds, `[1, D]`.
        start: Marks the query's entity, `[T, D]`.
        entry: Turns a signature into a first state, `[T, D]`.
        transform: `[L, D, D]`, with the bias `shift` `[L, D]`.
        film: The query's gate on what a frontier entity sends, `[L, T, D]`.
        focus: The query's share in the attention's logits, `[L, T, D]`.
        key: A span's type in those logits, `[L, T, D]`.
        kin_key: Added to the key of a span that is akin to the query, `[L, 2, D]`.
        size_key: Added to every key, times the span's log size, `[L, D]`.
        relation: A span's type in its message, `[L, T, D]`.
        kin_relation: Added to it for a span that is akin to the query, `[L, 2, D]`.
        by_mass: What an arrival's log mass adds to a state, `[L, D]`.
        by_count: What its log number of messages adds, `[L, D]`.
        arrived: What any arrival adds, `[L, D]`.
        hidden: The readout's first layer `[1, D, D]`, with the bias `hidden_shift` `[T, D]`.
        output: Its second layer, `[1, D]`.
        prior: Scores a signature, `[T, D]`.
        prior_by_entity: How the query's own signature changes that, `[T, D]`.
    """

    signature: Table
    degree: Table
    start: Table
    entry: Table
    transform: Table
    shift: Table
    film: Table
    focus: Table
    key: Table
    kin_key: Table
    size_key: Table
    relation: Table
    kin_relation: Table
    by_mass: Table
    by_count: Table
    arrived: Table
    hidden: Table
    hidden_shift: Table
    output: Table
    prior: Table
    prior_by_entity: Table


def for_kernels(weights: Weights[np.ndarray]) -> Weights[np.ndarray]:
    """The same memory, as vectors and matrices."""
    views = Weights(*map(rows, weights))
    return views._replace(transform=squares(weights.transform), hidden=squares(weights.hidden))


class Layout(NamedTuple):
    """A table's axes, and the mean and spread that it starts from.

    A table by edge type is trained as the sum of a row that all types share and a row of each one's own, so that
    a rare relation learns from the others.
    """

    axes: str
    mean: float = 0.0
    shared: float = 0.0
    own: float = 0.0


_LAYOUTS = Weights(
    signature=Layout("TD", own=0.5),
    degree=Layout("1D", shared=0.3),
    start=Layout("TD", shared=0.5, own=0.8),
    entry=Layout("TD", mean=0.5, own=0.1),
    transform=Layout("LDD", shared=0.18),
    shift=Layout("LD"),
    film=Layout("LTD", mean=1, own=0.1),
    focus=Layout("LTD", own=0.1),
    key=Layout("LTD", own=0.02),
    kin_key=Layout("L2D"),
    size_key=Layout("LD"),
    relation=Layout("LTD", own=0.7),
    kin_relation=Layout("L2D", shared=0.3),
    by_mass=Layout("LD", shared=0.3),
    by_count=Layout("LD", shared=0.3),
    arrived=Layout("LD", shared=0.3),
    hidden=Layout("1DD", shared=0.18),
    hidden_shift=Layout("TD", own=0.1),
    output=Layout("1D", shared=0.1),
    prior=Layout("TD", own=0.05),
    prior_by_entity=Layout("TD"),
)


def initial_weights(edge_types: int, depth: int, width: int, seed: int) -> tuple[Arrays, Arrays]:
    """By name, the shared part of every table, and the own part of those that go by edge type."""
    sizes, rng = (
        {"T": edge_types, "L": depth, "D": width, "1": 1, "2": 2},
        np.random.default_rng(stable_hash(seed, "flow")),
    )

    def drawn(axes: str, mean: float, spread: float) -> np.ndarray:
        return rng.normal(mean, spread, [sizes[axis] for axis in axes]).astype(np.float32)

    layouts = _LAYOUTS._asdict().items()
    shared = {name: drawn(one.axes.replace("T", "1"), one.mean, one.shared) for name, one in layouts}
    return shared, {name: drawn(one.axes, 0, one.own) for name, one in layouts if "T" in one.axes}


def joined(shared: Mapping[str, Any], own: Mapping[str, Any]) -> Weights:
    """The tables, from their two parts."""
    return Weights(*(shared[name] + own.get(name, 0) for name in Weights._fields))


def views(flat: np.ndarray, like: Mapping[str, np.ndarray]) -> Arrays:
    """Tables of the same names and shapes, in the memory of `flat`."""
    parts = np.split(flat, np.cumsum([table.size for table in like.values()])[:-1])
    return {name: part.reshape(table.shape) for part, (name, table) in zip(parts, like.items(), strict=True)}


def for_edge_types(weights: Weights[np.ndarray], count: int) -> Weights[np.ndarray]:
    """With zeros for any further edge types, since kernels check no bounds."""
    extra = max(0, count - len(weights.signature))
    return Weights(
        *(
            np.pad(table, [(0, extra * (axis == "T")) for axis in layout.axes])
            for table, layout in zip(weights, _LAYOUTS, strict=True)
        )
    )
