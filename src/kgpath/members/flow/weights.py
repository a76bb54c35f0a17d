"""The network's weights, which the tensor search and the kernels both read."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kgpath.numerics.alignment import aligned_zeros
from kgpath.numerics.arrays import stable_hash
from kgpath.numerics.simd import rows, squares
from kgpath.support.stored import Arrays

Table = TypeVar("Table")

INVERSE = 1
"""A span is akin to the query if `span type ^ query type` is 0, for the same type, or this."""


class Weights(NamedTuple, Generic[Table]):
    """The learned tables, for T edge types, L layers and width D. No table has a row for an entity.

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
    """A table's axes, and what it starts from: its shared part's mean, and the spreads of its two parts."""

    axes: str
    mean: float = 0.0
    shared: float = 0.0
    by_type: float = 0.0


# Gates start near 1, and matrices near 1 / sqrt(32), for the default width. The rest are round numbers.
LAYOUTS = Weights(
    signature=Layout("TD", by_type=0.5),
    degree=Layout("1D", shared=0.3),
    start=Layout("TD", shared=0.5, by_type=0.8),
    entry=Layout("TD", mean=0.5, by_type=0.1),
    transform=Layout("LDD", shared=0.18),
    shift=Layout("LD"),
    film=Layout("LTD", mean=1, by_type=0.1),
    focus=Layout("LTD", by_type=0.1),
    key=Layout("LTD", by_type=0.02),
    kin_key=Layout("L2D"),
    size_key=Layout("LD"),
    relation=Layout("LTD", by_type=0.7),
    kin_relation=Layout("L2D", shared=0.3),
    by_mass=Layout("LD", shared=0.3),
    by_count=Layout("LD", shared=0.3),
    arrived=Layout("LD", shared=0.3),
    hidden=Layout("1DD", shared=0.18),
    hidden_shift=Layout("TD", by_type=0.1),
    output=Layout("1D", shared=0.1),
    prior=Layout("TD", by_type=0.05),
    prior_by_entity=Layout("TD"),
)


def initial_weights(edge_types: int, depth: int, width: int, seed: int) -> tuple[Arrays, Arrays]:
    """By name: every table's part that all edge types share, and the part by edge type of those that have one."""
    sizes = {"T": edge_types, "L": depth, "D": width, "1": 1, "2": 2}
    rng = np.random.default_rng(stable_hash(seed, "flow"))

    def drawn(axes: str, mean: float, spread: float) -> np.ndarray:
        return rng.normal(mean, spread, [sizes[axis] for axis in axes]).astype(np.float32)

    layouts = LAYOUTS._asdict().items()
    shared = {name: drawn(layout.axes.replace("T", "1"), layout.mean, layout.shared) for name, layout in layouts}
    by_type = {name: drawn(layout.axes, 0, layout.by_type) for name, layout in layouts if "T" in layout.axes}
    return shared, by_type


def parts_of(weights: Weights[np.ndarray], edge_types: int) -> tuple[Arrays, Arrays]:
    """The same two parts of given tables. Edge types share the mean row, and one without a row has only that."""
    shared = weights._asdict()
    deviations = {}
    for name, layout in LAYOUTS._asdict().items():
        if "T" in layout.axes:
            table = shared[name]
            shared[name] = table.sum(-2, keepdims=True) / max(table.shape[-2], 1)
            deviations[name] = table - shared[name]
    by_type = for_edge_types(weights._replace(**deviations), edge_types)._asdict()
    return shared, {name: by_type[name] for name in deviations}


def summed_parts(shared: Arrays, by_type: Arrays) -> Weights[np.ndarray]:
    """The tables, as the sums of their two parts."""
    return Weights(*(shared[name] + by_type.get(name, 0) for name in Weights._fields))


def for_edge_types(weights: Weights[np.ndarray], count: int) -> Weights[np.ndarray]:
    """With rows for exactly that many edge types. Further ones get zeros, since kernels check no bounds."""
    if count == len(weights.signature):
        return weights
    kept = min(count, len(weights.signature))
    tables = weights._asdict()
    for name, layout in LAYOUTS._asdict().items():
        if "T" in layout.axes:
            # Not `np.pad`, since zeros that are never written take no memory.
            resized = aligned_zeros((*tables[name].shape[:-2], count, tables[name].shape[-1]))
            resized[..., :kept, :] = tables[name][..., :kept, :]
            tables[name] = resized
    return Weights(**tables)
