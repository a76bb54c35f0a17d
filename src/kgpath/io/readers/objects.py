"""Graphs that are already in memory, as PyG or PyKEEN objects."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from kgpath.io.naming import typed_key
from kgpath.io.readers.named_facts import NamedFacts, Parts
from kgpath.io.source import Property
from kgpath.io.tables.column import Column
from kgpath.numerics.arrays import Ints, Mask, distinct
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_WIDEST = 4096
"""Columns of `x`. Sentence vectors have fewer, and wider ones are usually one-hot."""

_SPLIT_PREFIXES = {"train": "train", "val": "valid", "valid": "valid", "test": "test"}


def read_object(source: Any) -> Parts:
    """The facts of a PyG `Data` or `HeteroData`, or of a PyKEEN factory or data set."""
    if _is(source, "torch_geometric.data", "HeteroData"):
        return _hetero_data(source)
    if _is(source, "torch_geometric.data", "Data"):
        return _data(source)
    if _is(source, "pykeen.triples", "CoreTriplesFactory"):
        return [("train", _factory(source))]
    if _is(source, "pykeen.datasets.base", "Dataset"):
        factories = {"train": source.training, "valid": source.validation, "test": source.testing}
        return [(split, _factory(factory)) for split, factory in factories.items() if factory is not None]
    raise InputError(
        f"Cannot read a graph from a {type(source).__name__}. Give a path, a DataFrame, a PyG Data or "
        "HeteroData, or a PyKEEN triples factory or data set."
    )


def count_edge_times(source: Any) -> int:
    """How many edges of a PyG object have a time."""
    stores = source.edge_stores if _is(source, "torch_geometric.data.data", "BaseData") else []
    return sum(
        store.num_edges
        for store in stores
        if any(key in store and store.is_edge_attr(key) for key in ("time", "edge_time"))
    )


def _is(source: Any, module: str, name: str) -> bool:
    """An object's library is already imported, so the test need not pay for an import."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _ids(values: Any, name: str, shape: tuple[int, ...]) -> Ints:
    """A tensor of ids as an array. In `shape`, -1 stands for any size."""
    ids = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    fits = ids.ndim == len(shape) and all(want in (-1, size) for want, size in zip(shape, ids.shape, strict=True))
    if not fits or (ids.size and (ids.dtype.kind not in "iub" or ids.min() < 0)):
        wanted = ", ".join("E" if size < 0 else str(size) for size in shape)
        raise InputError(f"`{name}` is missing or malformed. Give it whole numbers from 0, of shape [{wanted}].")
    return ids.astype(np.int64)


def _column(names: Sequence[Any], ids: Ints, kind: str) -> Column:
    """Ids into `names`. Names without a fact stay, as they do in the object."""
    column = Column.of(names)
    if ids.max(initial=-1) >= len(column):
        raise InputError(f"The graph uses {kind} {ids.max()} but has only {len(column)}. Correct the count.")
    if "" in column.values:
        raise InputError(f"One {kind} of the graph has an empty name. Give each one a name.")
    return replace(column, codes=column.codes[ids])


def _facts(entities: Sequence[Any], relations: Sequence[Any], rows: Ints) -> NamedFacts:
    ends = _column(entities, rows[:, ::2], "entity")
    relation = _column(relations, rows[:, 1], "relation").take(np.arange(len(rows)))
    return NamedFacts(replace(ends, codes=ends.codes[:, 0]), relation, replace(ends, codes=ends.codes[:, 1]))


def _factory(factory: Any) -> NamedFacts:
    def names(labels: dict[int, str], count: int) -> list[str]:
        return [labels.get(i, str(i)) for i in range(max(count, max(labels, default=0) + 1))]

    entities = names(getattr(factory, "entity_id_to_label", {}), factory.num_entities)
    relations = names(getattr(factory, "relation_id_to_label", {}), factory.real_num_relations)
    return _facts(entities, relations, _ids(factory.mapped_triples, "mapped_triples", (-1, 3)))


def _edges(store: Any, prefix: str = "") -> Ints:
    head, tail = _ids(store.get(f"{prefix}edge_index"), f"{prefix}edge_index", (2, -1))
    relation = _ids(store.get(f"{prefix}edge_type"), f"{prefix}edge_type", (len(head),))
    return np.stack([head, relation, tail], axis=1)


def _data(data: Any) -> Parts:
    store = data.to_dict()
    # PyG's data sets give a split as tensors of its own or as masks over the edges.
    splits = {
        use: _edges(store, f"{prefix}_") for prefix, use in _SPLIT_PREFIXES.items() if f"{prefix}_edge_type" in store
    }
    if "train" not in splits:
        edges = _edges(store)
        over_edges = {name: store[name] for name in store if name.endswith("_mask") and data.is_edge_attr(name)}
        splits |= {use: edges[rows] for use, rows in _masks(over_edges, len(edges)).items()}
    rows = np.concatenate(list(splits.values()))
    # Without `num_nodes` or `x`, PyG would warn and count the nodes of `edge_index` alone.
    count = data.num_nodes if store.keys() & {"num_nodes", "x"} else rows[:, ::2].max(initial=0) + 1
    entities = store.get("node_names", range(count))
    relations = store["relation_names"] if "relation_names" in store else _numbered_relations(splits["train"], rows)
    parts = [(use, _facts(entities, relations, facts)) for use, facts in splits.items()]
    return _with_features(parts, [(Column.of(entities).tolist(), store["x"])] if "x" in store else [])


def _with_features(parts: Parts, features: list[tuple[list[str], Any]]) -> Parts:
    """The `x` of some groups of entities as their vectors. Each group has dimensions of its own."""
    usable = [(keys, x) for keys, x in features if x.dim() == 2 and len(x) == len(keys) and not x.is_sparse]
    if not features or not parts:
        return parts
    if len(usable) < len(features) or sum(x.shape[1] for _, x in usable) > _WIDEST:
        notice(f"`x` is not used. It must be dense, with a row for each node and at most {_WIDEST:,} columns.")
        return parts
    vectors = block_diag(*(np.nan_to_num(x.detach().cpu().float().numpy(), posinf=0, neginf=0) for _, x in usable))
    given = Property("x", "vector", "x", [key for keys, _ in usable for key in keys], vectors)
    return [(parts[0][0], replace(parts[0][1], properties=[given])), *parts[1:]]


def _numbered_relations(train: Ints, rows: Ints) -> list[str]:
    """Numbers as names. Inverses numbered in one of the two usual ways are named so that they are folded."""
    count = int(rows[:, 1].max(initial=0)) + 1
    ids = np.arange(count)
    for partner in (ids ^ 1, (ids + count // 2) % count) if count % 2 == 0 else ():
        mirrored = np.stack([train[:, 2], partner[train[:, 1]], train[:, 0]], axis=1)
        if np.array_equal(distinct(train), distinct(mirrored)):
            return [str(i) if i < other else f"{other}_inv" for i, other in enumerate(partner)]
    return [str(i) for i in ids]


def _hetero_data(data: Any) -> Parts:
    edges = {key: _ids(store.get("edge_index"), "edge_index", (2, -1)) for key, store in data.edge_items()}
    uses = Counter(relation for _, relation, _ in edges)
    nodes = {kind: store.to_dict() for kind, store in data.node_items()}

    def end(kind: str, ids: Ints) -> Column:
        used, codes = np.unique(ids, return_inverse=True)
        names = nodes.get(kind, {}).get("node_names")
        labels = None if names is None else _column(names, used, kind).tolist()
        return Column([typed_key(kind, str(i)) for i in used], codes, labels, [kind] * len(used))

    parts = []
    for (source, name, target), (head, tail) in edges.items():
        store = data[source, name, target].to_dict()
        if uses[name] > 1:
            # A reversed edge type takes the types of its original, so that the two still match.
            name += f":{target}:{source}" if name.startswith("rev_") else f":{source}:{target}"
        for use, rows in _masks(store, len(head)).items():
            if rows.any():
                relation = Column.constant(name, rows.sum())
                parts.append((use, NamedFacts(end(source, head[rows]), relation, end(target, tail[rows]))))
    features = {kind: store["x"] for kind, store in nodes.items() if "x" in store}
    return _with_features(
        parts, [([typed_key(kind, str(i)) for i in range(len(x))], x) for kind, x in features.items()]
    )


def _masks(store: dict[str, Any], count: int) -> dict[str, Mask]:
    """The edges of each split, by the masks among `store`. What no mask holds out is for training."""
    names = {f"{prefix}_mask": use for prefix, use in _SPLIT_PREFIXES.items() if use != "train"}
    held = {use: _ids(store[name], name, (count,)) > 0 for name, use in names.items() if name in store}
    return held | {"train": ~np.any([np.zeros(count, bool), *held.values()], axis=0)}
