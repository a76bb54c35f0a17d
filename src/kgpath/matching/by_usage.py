"""What two relations' facts say of whether they are one."""

import numpy as np
from scipy.sparse import csr_array, vstack

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.matching.comparison import Comparison
from kgpath.matching.records import Records
from kgpath.matching.rows import binary, cosines, dots, one_hot
from kgpath.matching.twin_scale import TYPICAL, TwinScale
from kgpath.numerics.arrays import Floats, Ints, Mask

_WELL_KNOWN = 20
"""With this many facts each, how two relations are used can show that they are one, whatever their names."""

_FEW_FACTS = 3
"""So few may all be facts of another relation by chance."""

_STRICTNESS = 4
"""A relation counts as giving one answer by this power of its share of distinct entities. A round number."""

_BY_CHANCE = 2
"""Two samples of one relation often differ by up to this many times what they do on average."""

_END_NAMES = ("heads", "tails")


class UsageComparer:
    """Compares the R records of relations, whose facts have the (head, tail) `ends`, `[F, 2]`.

    Its tables have a row for each record, and then one for each record turned round.
    """

    def __init__(self, graph: KnowledgeGraph, records: Records, ends: Ints) -> None:
        self._each_type = one_hot(np.arange(graph.num_edge_types), graph.num_edge_types)
        self._edge_types = binary(one_hot(graph.head, graph.num_entities).T @ self._each_type[graph.edge_type])
        self._records = records
        self._sizes = np.tile(records.sizes, 2)
        heads, tails = (records.counts(entities, graph.num_entities) for entities in ends.T)
        self._ends = vstack([heads, tails], format="csr"), vstack([tails, heads], format="csr")
        distinct, links = np.unique(np.concatenate([ends, ends[:, ::-1]]), axis=0, return_inverse=True)
        both_ways = [records.counts(of_facts, len(distinct)) for of_facts in np.split(links, 2)]
        self._links = vstack(both_ways, format="csr")

    def keys(self) -> list[csr_array]:
        """For blocking, in either direction: the pairs of entities that each record joins, and those entities."""
        count = len(self._records.words)
        return [table[:count] + table[count:] for table in (self._links, self._ends[0])]

    def are_well_known(self, pairs: Ints) -> Mask:
        return self._sizes[pairs].min(1) >= _WELL_KNOWN

    def comparisons(self, pairs: Ints, is_turned: Mask) -> list[Comparison]:
        """Of pairs `[N, 2]`, whose second may be turned round."""
        scale = TwinScale(self._records, pairs)
        rows = self._rows(pairs, is_turned)
        repeated = dots(self._links, self._links, rows)
        common_ends = np.array([cosines(table, self._records.count, rows) for table in self._ends])
        singleness = np.array([self._singleness(table, rows) for table in self._ends])
        overlaps = np.array([scale.overlap(common**2) for common in common_ends])
        # Where an entity has one answer, it has it under one name. So at that end, twins have no entity in common.
        fits = np.maximum(overlaps, TYPICAL * singleness.prod(2) * (common_ends == 0))
        conflicts = singleness.max(2) * [self._other_answers(table, rows, repeated) for table in self._ends]
        differences = np.array([self._difference(table, rows, pairs) for table in self._ends])

        def both_ends(row: int) -> str:
            if common_ends[:, row].all():
                return "they have both heads and tails in common"
            return f"their {_END_NAMES[common_ends[:, row].argmin()]} have one such fact each, and none has both"

        def conflict(row: int) -> str:
            return f"some {_END_NAMES[conflicts[:, row].argmax()]} have both, each time with another entity"

        def kinds(row: int) -> str:
            return f"their {_END_NAMES[differences[:, row].argmax()]} differ in what other facts they have"

        return [
            Comparison(overlaps.max(0), 1.5, lambda row: "they have entities in common"),
            Comparison(fits.min(0), 1.5, both_ends),
            Comparison(scale.lack(fits.max(0)), -2, lambda row: "they concern different entities"),
            Comparison(conflicts.max(0), -2, conflict),
            Comparison(np.log((differences.max(0) / _BY_CHANCE).clip(1)), -3, kinds),
        ]

    def repetitions(self, pairs: Ints, is_turned: Mask) -> list[Comparison]:
        """By the facts that both have. Twins have none, so these keep their weights, which are round numbers."""
        rows = self._rows(pairs, is_turned)
        sizes = self._sizes[rows]
        repeated = dots(self._links, self._links, rows)
        share_of_both = repeated / (sizes.sum(1) - repeated + 1)
        share_of_smaller = repeated / (sizes.min(1) + _FEW_FACTS)
        imbalance = 1 - sizes.min(1) / sizes.max(1).clip(1)

        def repeats(row: int) -> str:
            how = ", the other way round" if is_turned[row] else ""
            return f"{share_of_both[row]:.0%} of their facts join the same two entities{how}"

        return [
            Comparison(share_of_both**3, 14, repeats),
            Comparison(share_of_smaller**2 * imbalance, -6, lambda row: "one seems to be a special case of the other"),
        ]

    def _rows(self, pairs: Ints, is_turned: Mask) -> Ints:
        """The pairs' rows in its tables, `[N, 2]`."""
        return pairs + np.outer(is_turned, [0, len(self._records.words)])

    def _singleness(self, ends: csr_array, rows: Ints) -> Floats:
        """Near 1 if a relation gives each entity at that end one answer, and near 0 if many have two, `[N, 2]`."""
        distinct_share = np.diff(ends.indptr) / (self._sizes + 1)
        return distinct_share[rows] ** _STRICTNESS

    def _other_answers(self, ends: csr_array, rows: Ints, repeated: Floats) -> Floats:
        """Of the entities that have both relations, the share with different answers, times the log of their number."""
        has_end = binary(ends)
        with_both = dots(has_end, has_end, rows)
        return (with_both - repeated).clip(0) / (with_both + 1) * np.log1p(with_both)

    def _difference(self, ends: csr_array, rows: Ints, pairs: Ints) -> Floats:
        """How far the entities at one end differ in their other edge types, where chance gives about 1, `[N]`.

        It is the squared distance between the two relations' mean profiles, over that of two samples of one relation.
        """
        counts = np.diff(ends.indptr).clip(1)
        means = csr_array(binary(ends) @ self._edge_types / counts[:, None])
        squares = means.power(2).sum(1)[rows]
        totals = means.sum(1)[rows]
        distance = squares.sum(1) - 2 * dots(means, means, rows)
        variances = totals - squares
        # The two relations' own edge types would tell any two apart.
        first, second = self._records.origin[pairs].T
        for relations, is_counted in ((first, first != second), (second, np.ones(len(pairs), bool))):
            for edge_types in (2 * relations, 2 * relations + 1):
                shares = [dots(means, self._each_type, np.column_stack([at, edge_types])) for at in rows.T]
                distance -= is_counted * (shares[0] - shares[1]) ** 2
                variances -= np.column_stack([is_counted * share * (1 - share) for share in shares])
        sizes = counts[rows]
        # As if two more entities were wholly unlike, or a few alike ones would make any difference seem large.
        pooled = ((variances * sizes).sum(1) + totals.sum(1)) / sizes.sum(1)
        return distance / (pooled * (1 / sizes).sum(1)).clip(1e-9)
