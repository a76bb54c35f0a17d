"""How a run's graph has changed, as its members are told when the run is updated."""

from typing import NamedTuple

from kgpath.numerics.arrays import Floats, Ints, Mask


class Change(NamedTuple):
    """From the data that a member was fitted to, to today's. Relations keep their ids, and new ones follow them.

    Attributes:
        old_ids: The id that each entity had, or -1 for a new one, `[entities]`.
        added: The new training facts, `[N, 3]`.
        share: The training facts that came or went, as a share of all.
        by_relation: The same share of each relation's, `[relations]`.
        backlog: The share since the last refresh, this change included.
        is_refresh: Whether that has grown enough for the work whose cost does not follow the change, such as counting.
        is_stale: Which relations have changed so much since their last fit that they get a new one, `[relations]`.
        is_all_stale: Whether the graph as a whole has, so that what the relations share gets one too.
    """

    old_ids: Ints
    added: Ints
    share: float
    by_relation: Floats
    backlog: float
    is_refresh: bool
    is_stale: Mask
    is_all_stale: bool
