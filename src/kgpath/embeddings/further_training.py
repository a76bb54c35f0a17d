"""Teaching a trained model the facts that its graph has gained, while it keeps the others."""

import math
import time

import numpy as np
import torch

from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.loop import SharedNegativesLoop
from kgpath.embeddings.models import build_model
from kgpath.embeddings.settings import FURTHER_PASSES
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.numerics.arrays import Ints, at_most
from kgpath.numerics.torch_tools import choose_device, old_objects_frozen, seeded, to_arrays, to_tensors

_REHEARSED = 1
"""For each added fact, that many of all facts are taught too, so that the model keeps them. A round number."""


def train_further(
    earlier: Embedding, old_ids: Ints, facts: Ints, added: Ints, relations: int, device: str
) -> Embedding:
    """The model of all the `facts` `[N, 3]`, of which those `added` are new to the `earlier` one.

    Args:
        old_ids: The id that each entity had, or -1, `[entities]`.
    """
    started = time.monotonic()
    settings = earlier.settings
    edges = torch.from_numpy(with_inverses(facts)).to(choose_device(device))
    with seeded("embeddings", settings.seed), torch.enable_grad(), old_objects_frozen():
        model = build_model(earlier.name, int(edges[:, 0].max()) + 1, relations, settings)
        model.load_state_dict(to_tensors(earlier.laid_over(to_arrays(model.state_dict()), old_ids)))
        model = model.to(edges.device)
        if len(added):
            rehearsed = at_most(facts, _REHEARSED * len(added), np.random.default_rng(len(facts)))
            taught = with_inverses(np.concatenate([added, rehearsed]))
            passes = FURTHER_PASSES * settings.passes(len(edges))
            steps = math.ceil(passes * max(len(taught) / settings.batch_size, 1))
            loop = SharedNegativesLoop(model, edges, steps, settings)
            loop.train_on(edges.new_tensor(taught), edges.new_tensor(with_inverses(added)), settings.steps(len(edges)))
    return Embedding(earlier.name, settings, to_arrays(model.state_dict()), time.monotonic() - started)
