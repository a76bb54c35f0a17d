"""From walks to the relation paths that they found."""

from collections import Counter
from collections.abc import Iterable

import torch

from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.environment import Environment, RelationEnvironment
from kgpath.agents.walk.interface import Rollout
from kgpath.agents.walk.paths import NO_STEP, Paths
from kgpath.graph.knowledge_graph import RelationPath


def found_paths(rollouts: Iterable[Rollout], environment: Environment, *, homing: bool) -> Counter[RelationPath]:
    """How many walks arrived by each relation path, with loops cut.

    With `homing`, a walk that chooses relations also arrives when its relation has the target among its tails.
    """
    found: Counter[RelationPath] = Counter()
    for rollout in rollouts:
        if homing and isinstance(environment, RelationEnvironment):
            arrived = homed(rollout, environment.table)
        else:
            arrived = rollout.walks.take(rollout.success)
        paths = arrived.without_loops()
        found.update(paths.take(paths.lengths <= environment.settings.max_path_length).frequencies())
    return found


def homed(rollout: Rollout, table: EdgeTable) -> Paths:
    """The walks that took a relation which could have led to the target, each ended there at the first such step."""
    nodes, edge_types = rollout.walks
    target = rollout.queries[rollout.query_index, 2:]
    could_arrive = table.has(nodes[:, :-1], edge_types, target)
    has_arrived = torch.nn.functional.pad(could_arrive.cumsum(1), (1, 0)) > 0
    ended = Paths(target.where(has_arrived, nodes), edge_types.masked_fill(has_arrived[:, :-1], NO_STEP))
    return ended.take(has_arrived[:, -1])
