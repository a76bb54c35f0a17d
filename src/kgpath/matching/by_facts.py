"""What two entities' facts say of whether they are one.

Twins divide their facts and lookalikes share them. So besides common neighbours, it counts what twins keep when they
have none: neighbours that know each other or have similar names, and relations that are worded alike.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.matching.comparison import Comparison
from kgpath.matching.records import Records
from kgpath.matching.rows import (
    binary,
    columns_of,
    common_columns,
    cosines,
    dots,
    one_hot,
    rare_in_common,
    rarest,
    term_table,
    tf_idf,
    uses,
    weighted,
)
from kgpath.matching.twin_scale import TwinScale
from kgpath.matching.words import spoken_names, words_of
from kgpath.numerics.arrays import Floats, Ints, highest
from kgpath.support.errors import some_of

_NEAREST = 10
"""A second step is taken only through an entity's most particular neighbours, and only to theirs."""

_COMMON_TYPES = 200
_FEWEST_USERS = 10
"""The edge types that say what kind of thing an entity is. A rarer one has met too few others."""

_OFTEN_TOGETHER = 20
"""Two edge types go together if more than about one in this many entities with the rarer has both."""

_SELDOM = 0.25
"""Two answers conflict if at most this share of a relation's entities has several."""


class FactComparer:
    """Compares pairs `[N, 2]` of entity records, whose facts are the edges of `graph`."""

    def __init__(self, graph: KnowledgeGraph, records: Records, neighbours: csr_array, pairs: Ints) -> None:
        self._graph = graph
        self._records = records
        self._neighbours = neighbours
        self._pairs = pairs
        self._count = records.count
        self._edge_types = records.counts(graph.edge_type, graph.num_edge_types)

    def comparisons(self) -> list[Comparison]:
        scale = TwinScale(self._records, self._pairs)
        are_linked = dots(self._neighbours, one_hot(self._records.origin, self._count), self._pairs)
        # A link makes each a neighbour of the other, which would pass for much else in common.
        is_unlinked = are_linked == 0
        common = scale.overlap(rare_in_common(self._neighbours, self._count, self._pairs))
        neighbours_names = self._neighbours @ self._records.stems[: self._count]
        similar_names = scale.overlap(self._cosines(neighbours_names) * is_unlinked)
        linked, close = (scale.overlap(paths * is_unlinked) for paths in self._longer_paths())
        similar_relations = scale.overlap(self._cosines(self._edge_types @ self._relation_words()))
        nearness = np.max([common, similar_names, linked, close, are_linked], axis=0)
        return [
            Comparison(common, 1, self._name_common_neighbours),
            Comparison(similar_names, 1, lambda row: "their neighbours have the same or similar names"),
            Comparison(linked, 1, lambda row: "neighbours of one have facts with neighbours of the other"),
            Comparison(close, 1, lambda row: "their neighbours have neighbours in common"),
            Comparison(similar_relations, 1, lambda row: "they have the same kinds of facts"),
            Comparison(scale.lack(similar_relations), -1, lambda row: "they have few kinds of facts in common"),
            Comparison(scale.lack(nearness), -1, lambda row: "their facts concern different parts of the graph"),
            Comparison(self._strangeness(), -2, lambda row: "they seem to be things of different kinds"),
            Comparison(np.sqrt(self._conflicts()), -1, self._name_conflict),
            Comparison(are_linked, -1.5, self._name_link),
        ]

    def _strangeness(self) -> Floats:
        """How seldom an entity has edge types of both. Twins may share none, as when one has the birthplace."""
        users = uses(self._edge_types, self._count)
        common = highest(users.astype(float), _COMMON_TYPES)
        has_type = binary(self._edge_types[:, common[users[common] >= _FEWEST_USERS]])
        together = (has_type[: self._count].T @ has_type[: self._count]).toarray()
        rarer = np.minimum.outer(together.diagonal(), together.diagonal())
        never_together = csr_array(np.exp(-_OFTEN_TOGETHER * together / rarer))
        shares = csr_array(has_type / np.diff(has_type.indptr).clip(1)[:, None])
        return dots(shares @ never_together, shares, self._pairs)

    def _cosines(self, table: csr_array) -> Floats:
        return cosines(table, self._count, self._pairs)

    @cached_property
    def _popularity(self) -> Ints:
        """How many entities have each as a neighbour, `[entities]`."""
        return uses(self._neighbours, self._count)

    def _longer_paths(self) -> tuple[Floats, Floats]:
        """How well paths of three steps, and of four, join each pair. None passes the entity that twins came from."""
        nearest = rarest(self._neighbours, self._popularity, _NEAREST)
        reached = (weighted(nearest, self._popularity.clip(1) ** -0.5) @ nearest[: self._count]).tocoo()
        reached.data[reached.col == self._records.origin[reached.row]] = 0
        reached.eliminate_zeros()
        two_steps = tf_idf(reached.tocsr(), self._count)
        one_step = tf_idf(self._neighbours, self._count)
        three = dots(two_steps, one_step, self._pairs) + dots(one_step, two_steps, self._pairs)
        return three, dots(two_steps, two_steps, self._pairs)

    def _relation_words(self) -> csr_array:
        """The words of each edge type, which differ by its direction, `[edge types, words]`."""
        names = map(words_of, spoken_names(self._graph.relations))
        return term_table([word + direction for word in name] for name in names for direction in "><")

    @cached_property
    def _singleness(self) -> Floats:
        """For each edge type, the log of how seldom an entity has several answers; or 0 if many have."""
        with_any = uses(self._edge_types, self._count)
        with_several = uses(csr_array(self._edge_types > 1), self._count)
        return np.log((with_any + 2) / (with_several + 2)) * (with_several < _SELDOM * with_any)

    def _conflicts(self) -> Floats:
        """The `_singleness` of the edge types that both have, each with an answer of its own."""
        graph = self._graph
        distinct, claims = np.unique(graph.edge_type * graph.num_entities + graph.tail, return_inverse=True)
        claimed = self._records.counts(claims, len(distinct))
        has_type = binary(self._edge_types)
        both_have = dots(weighted(has_type, self._singleness), has_type, self._pairs)
        agreeing = dots(weighted(claimed, self._singleness[distinct // graph.num_entities]), claimed, self._pairs)
        return (both_have - agreeing).clip(0).round(3)

    def _name_common_neighbours(self, row: int) -> str:
        common = common_columns(self._neighbours, *self._pairs[row])
        rarest_first = common[np.argsort(self._popularity[common], kind="stable")]
        return f"both have facts with {some_of(self._graph.entities[entity] for entity in rarest_first)}"

    def _name_conflict(self, row: int) -> str:
        graph = self._graph
        first, second = self._pairs[row]
        conflicts = []
        for edge_type in common_columns(self._edge_types, first, second).tolist():
            answers = [self._answers(entity, edge_type) for entity in (first, second)]
            if self._singleness[edge_type] and set(answers[0]).isdisjoint(answers[1]):
                named = " and ".join(graph.entities[own[0]] for own in answers)
                conflicts.append((self._singleness[edge_type], f"{graph.step_name(edge_type)} {named}"))
        return f"they differ where most have one answer: {some_of(text for _, text in sorted(conflicts)[::-1])}"

    def _answers(self, entity: int, edge_type: int) -> list[int]:
        edges = columns_of(self._records.facts, entity)
        return self._graph.tail[edges[self._graph.edge_type[edges] == edge_type]].tolist()

    def _name_link(self, row: int) -> str:
        edge_types, _ = self._graph.between(self._pairs[row][None])
        first, second = self._pairs[row].tolist()
        head, relation, tail = self._graph.fact_names(first, edge_types[0], second)
        return f"a fact links the two: {head} -{relation}-> {tail}"
