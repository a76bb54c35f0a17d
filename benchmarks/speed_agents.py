"""Each agent's training steps a second, beside a plain version and beside its matrix products alone."""

import random
import time
from collections import defaultdict
from functools import cache, partial

import torch
from common import seconds
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

import kgpath
from kgpath.agents.walk.interface import Observation, Options
from kgpath.agents.walk.rollout import roll_out
from kgpath.agents.walk.trainer import train_agent
from kgpath.config.resolution import resolve
from kgpath.embeddings.cache import cached_embedding
from kgpath.numerics.torch_tools import threads
from kgpath.training.walker import Walker

PLAIN_SECONDS = 4
COUNTED_UPDATES = 10


def walker_for(data: kgpath.Dataset, relation: str, settings: dict) -> Walker:
    config, number = resolve(settings), data.relations.find(relation)
    embedding = cache(partial(cached_embedding, data=data, settings=config.embedding_settings, device="cpu"))
    return Walker(config, data.task(number).graph, data.train[data.train[:, 1] == number], embedding)


def train(walker: Walker, **changes: int) -> tuple[int, float]:
    """The steps walked and the seconds taken, with the rewards and the optimizer but without the set-up."""
    agent, rewards, settings = walker.agent(), walker.rewards(), walker.training.model_copy(update=changes)
    with threads(walker.config.walk.threads):
        started = time.perf_counter()
        history = train_agent(agent, rewards, walker.environment, walker.context.queries, settings, seed=0).history
    return history[-1]["steps"], time.perf_counter() - started


def flops_per_step(walker: Walker) -> float:
    """Of the agent's forward and backward passes. The reward for misses is overhead, so it is left out."""
    with FlopCounterMode(display=False) as counter:
        steps, _ = train(walker, updates=COUNTED_UPDATES)
    return counter.get_total_flops() / steps


def product_share(walker: Walker) -> float:
    """The share of training's time that its own matrix products take, at their true shapes."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        _, taken = train(walker, updates=COUNTED_UPDATES)
    products = (event for event in profile.key_averages() if event.key in ("aten::mm", "aten::addmm"))
    return sum(event.self_cpu_time_total for event in products) / 1e6 / taken


class Waits(TorchDispatchMode):
    """Counts the operations whose result the host needs, each of which would make it wait for a GPU."""

    NAMES = ("nonzero", "unique", "_local_scalar_dense", "repeat_interleave", "bincount", "masked_select")
    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        by_mask = (
            "aten.index" in str(func)
            and isinstance(args[1], list)
            and torch.bool in [i.dtype for i in args[1] if i is not None]
        )
        self.count += by_mask or any(name in str(func) for name in self.NAMES)
        return func(*args, **(kwargs or {}))


def waits_per_step(walker: Walker) -> float:
    """For one step of a whole batch of walks, whatever its size."""
    agent, queries = walker.agent(), walker.context.queries[: walker.training.queries]
    with Waits() as waits:
        rollout, _ = roll_out(agent, walker.environment, queries, walker.training.walks)
    return waits.count / rollout.active.shape[1]


def best_flops(count: int) -> float:
    """The rate of one large matrix product, which no mix of small ones can pass."""
    left, right = torch.randn(2, 1024, 1024)
    with threads(count):
        return 2 * 1024**3 / min(seconds(lambda: left @ right) for _ in range(10))


def plain_rate(walker: Walker) -> float:
    """The same network, trained one walk at a time over dictionaries, as the papers' own code does."""
    agent, graph, types = walker.agent().train(), walker.graph, walker.graph.num_edge_types
    edges = defaultdict(list)
    for head, edge_type, tail in zip(graph.head.tolist(), graph.edge_type.tolist(), graph.tail.tolist(), strict=True):
        edges[head].append((edge_type, tail))
    optimizer, queries = torch.optim.Adam(agent.parameters()), walker.context.queries.tolist()
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < PLAIN_SECONDS:
        node, query, target = random.choice(queries)
        last, memory, log_prob = types, None, 0
        for _ in range(walker.config.walk.max_steps):
            offered = [*edges[node][: walker.config.walk.hub_cap], (types, node)]
            kinds, tails = torch.tensor(offered).T if agent.chooses == "edges" else (torch.arange(types), None)
            observation = Observation(*torch.tensor([[node], [query], [last], [target]]))
            logits, memory = agent(observation, Options(torch.zeros_like(kinds), kinds, tails), memory)
            choice = torch.distributions.Categorical(logits=logits).sample()
            last, log_prob, steps = int(kinds[choice]), log_prob + logits.log_softmax(0)[choice], steps + 1
            if tails is None:
                node = random.choice([tail for kind, tail in edges[node] if kind == last] or [node])
            else:
                node = int(tails[choice])
            if node == target and agent.sees_target:
                break
        optimizer.zero_grad()
        (-log_prob * (1 if node == target else -0.05)).backward()
        optimizer.step()
    return steps / (time.perf_counter() - started)


def agents(data: kgpath.Dataset) -> dict:
    """REINFORCE at the default settings, whose networks have the papers' sizes. Teachers are off."""
    rows = {}
    for name, count in (("attnpath", 1), ("attnpath", 2), ("deeppath", 1), ("minerva", 1)):
        settings = {"agent": name, "walk.threads": count, "train.teacher_updates": 0, "train.teacher_after_miss": 0}
        walker = walker_for(data, "worksFor", settings)
        flops = flops_per_step(walker_for(data, "worksFor", settings | {"train.miss": "none"}))
        steps, taken = train(walker)
        with threads(count):
            plain = plain_rate(walker)
        ceiling = best_flops(count) / flops
        rows[name + ", 2 threads" * (count == 2)] = {
            "steps_per_second": round(steps / taken),
            "plain_steps_per_second": round(plain),
            "times_plain": round(steps / taken / plain, 1),
            "matrix_product_steps_per_second": round(ceiling),
            "share_of_matrix_product_rate": round(steps / taken / ceiling, 2),
            "share_of_time_in_matrix_products": round(product_share(walker), 2),
            "mflop_per_step": round(flops / 1e6, 2),
            "host_waits_per_batched_step": round(waits_per_step(walker), 1),
        }
    return rows
