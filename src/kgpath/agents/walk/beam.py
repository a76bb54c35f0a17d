"""Answering queries by beam search, for agents that do not see the target."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgpath.agents.walk.edge_table import rank_in_run
from kgpath.agents.walk.environment import Environment
from kgpath.agents.walk.interface import Agent
from kgpath.agents.walk.paths import NO_STEP
from kgpath.agents.walk.rollout import policy_step


class Answers(NamedTuple):
    """`[M]` each, sorted by query and then by entity."""

    query: Tensor
    entity: Tensor
    probability: Tensor


@torch.no_grad()
def beam_search(agent: Agent, environment: Environment, queries: Tensor) -> Answers:
    """The entities that each query's walks end on, with the probability of all those walks or of the best.

    `queries` `[Q, 3]` holds the head, the edge type, and a tail whose edge is hidden (or -1). The last step
    is not pruned: every option of the surviving walks counts. As in training, it offers no edge to an answer
    that the graph already has.
    """
    agent.eval()
    settings = environment.settings
    query = torch.arange(len(queries), device=queries.device)
    nodes = queries[:, 0]
    last = torch.full_like(query, NO_STEP)
    memory = None
    score = torch.zeros(len(query), device=queries.device)
    for step in range(settings.max_steps):
        is_final = step == settings.max_steps - 1
        options, log_probs, memory = policy_step(agent, environment, queries[query], nodes, last, memory, is_final)
        assert options.tail is not None
        score = score[options.owner] + log_probs
        query = query[options.owner]
        nodes = options.tail
        if not is_final:
            kept = _best_of_each(query, score, settings.beam_width)
            query = query[kept]
            score = score[kept]
            nodes = nodes[kept]
            last = options.edge_type[kept]
            memory = None if memory is None else memory[options.owner[kept]]
    # A floor keeps a reached entity above an unreached one where the probability underflows.
    probability = score.exp().clamp_min(torch.finfo(score.dtype).tiny)
    reduce = "sum" if settings.beam_score == "total" else "amax"
    size = environment.table.num_nodes
    keys, group = (query * size + nodes).unique(return_inverse=True)
    return Answers(keys // size, keys % size, score.new_zeros(len(keys)).scatter_reduce_(0, group, probability, reduce))


def _best_of_each(query: Tensor, score: Tensor, width: int) -> Tensor:
    """The positions of each query's `width` best walks, by query and then by falling score."""
    by_score = score.argsort(descending=True, stable=True)
    sorted_query, by_query = query[by_score].sort(stable=True)
    return by_score[by_query[rank_in_run(sorted_query) < width]]
