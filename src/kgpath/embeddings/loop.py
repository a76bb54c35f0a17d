"""A PyKEEN training loop with negatives that the whole batch shares."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from pykeen.models import ERModel, TransR
from pykeen.training import TrainingLoop
from pykeen.triples import CoreTriplesFactory
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from kgpath.embeddings.optimizer import RowAdagradWithAdam
from kgpath.embeddings.scoring import entity_vectors, paired, shared, tail_scorer
from kgpath.embeddings.settings import SETTLED_STEP, EmbeddingSettings
from kgpath.numerics.softmax import softmax_losses
from kgpath.numerics.torch_tools import reseed

ROUNDS = 10
"""PyKEEN's epochs. Each is a tenth of the steps whatever the graph's size, and can end in a checkpoint."""

_LAST_RATE = 0.5
"""The share of their first values to which the learning rates fall. A round number, not tuned."""

_TRANSR_RUN = 64
"""How many edges in a row of a TransR batch share their relation. A round number, not tuned."""

# Scores are multiplied by these round numbers in the loss. TransD and TransR need most, as they clamp entities to the
# unit ball.
_SCALE = {"TransE": 3.0, "TransH": 3.0, "TransD": 10.0, "TransR": 10.0, "ConvE": 1.0}


class EdgeBatch(NamedTuple):
    """(head, edge type, tail) rows, `[B, 3]`, and the false tails that they share, `[K]`."""

    edges: Tensor
    negatives: Tensor


class SharedNegativesLoop(TrainingLoop[EdgeBatch]):
    """Trains each edge to pick its tail from among the batch's negatives, with a softmax loss.

    Half the negatives are uniform and half follow the frequency of tails. The learning rates fall
    to about half over the rounds.

    Attributes:
        taught: The edges that batches are made of. Negatives always come from all.
    """

    optimizer: RowAdagradWithAdam

    def __init__(self, model: ERModel, edges: Tensor, steps: int, settings: EmbeddingSettings) -> None:
        # The edges hold the inverses already, under the ids that PyKEEN would give them.
        self.factory = CoreTriplesFactory(edges.cpu(), model.num_entities, model.num_relations)
        super().__init__(model, self.factory, automatic_memory_optimization=False)
        self.optimizer = RowAdagradWithAdam(model.parameters(), lr=settings.lr, sparse_lr=settings.entity_lr)
        # PyKEEN rebuilds an optimizer that has no state yet, and cannot rebuild this one.
        self.optimizer.state[next(model.parameters())] = {}
        self.edges = edges
        self.taught = edges
        self.settings = settings
        # Frequent tails are drawn as negatives more often. Correcting half of that did best on validation facts.
        self.sampling_bias = 0.5 * (edges[:, 2].bincount() / len(edges) + 1 / model.num_entities).log()
        self.steps_per_round = math.ceil(steps / ROUNDS)

    def train_round(self, number: int, **options: Any) -> None:
        """Run round `number`, counted from 0. Its result depends on the weights and the seed alone."""
        reseed("embeddings", self.settings.seed, number)
        self.optimizer.scale_rates(1 - (1 - _LAST_RATE) * number / ROUNDS)
        self._epoch = number
        size = self.settings.batch_size
        self.train(self.factory, number + 1, size, continue_training=True, use_tqdm=False, **options)

    def train_on(self, taught: Tensor, added: Tensor, steps_before: int) -> None:
        """Teach some edges, after a training of `steps_before` steps on all but the `added` ones."""
        self.optimizer.scale_rates(_LAST_RATE)
        self._estimate_sums(added, steps_before)
        self.taught = taught
        for _ in range(ROUNDS):
            for batch in self.batches():
                self.optimizer.zero_grad()
                self._process_batch(batch).backward()
                self.optimizer.step()
                self.model.post_parameter_update()

    def _estimate_sums(self, added: Tensor, steps_before: int) -> None:
        """Adagrad's sums are not stored, and without them every row would take a beginner's long steps.

        So each is estimated from one batch's gradients, and from how often the earlier training met the row.
        """
        assert isinstance(self.model, ERModel)
        probe = next(self.batches())
        self._process_batch(probe).backward()
        edges = self.edges[:, 0].bincount(minlength=self.model.num_entities)
        edges -= added[:, 0].bincount(minlength=self.model.num_entities)
        for table in nn.ModuleList(self.model.entity_representations).parameters():
            assert table.grad is not None
            squares_of_a_step = table.grad._values().square().mean(1).sum()
            squares = steps_before * squares_of_a_step * edges / len(self.edges)
            self.optimizer.resume(table, squares / SETTLED_STEP**2)

    def batches(self) -> Iterator[EdgeBatch]:
        """One round's batches."""
        device = self.edges.device
        half = self.settings.negatives // 2
        waiting: list[Tensor] = []
        for _ in range(self.steps_per_round):
            waiting = waiting or list(self._shuffled().split(self.settings.batch_size))
            uniform = torch.randint(self.model.num_entities, (half,), device=device)
            frequent = self.edges[torch.randint(len(self.edges), (half,), device=device), 2]
            yield EdgeBatch(self.taught[waiting.pop()], torch.cat([uniform, frequent]))

    def _shuffled(self) -> Tensor:
        """The taught edges' positions in a random order, cut to whole batches where there is more than one."""
        order = torch.randperm(len(self.taught), device=self.edges.device)
        order = order[len(order) % min(self.settings.batch_size, len(order)) :]
        if isinstance(self.model, TransR):
            # TransR pays for every distinct relation in a batch, so its batches hold a few long runs.
            runs = order[self.taught[order, 1].argsort(stable=True)].split(_TRANSR_RUN)
            order = torch.cat([runs[i] for i in torch.randperm(len(runs))])
        return order

    def _create_training_data_loader(self, triples_factory: CoreTriplesFactory, **_: Any) -> DataLoader:
        return DataLoader(_RoundBatches(self), batch_size=None)

    @staticmethod
    def _get_batch_size(batch: EdgeBatch) -> int:
        return len(batch.edges)

    def _process_batch(self, batch: EdgeBatch, *_: Any, **__: Any) -> Tensor:
        assert isinstance(self.model, ERModel)
        head, edge_type, tail = batch.edges.T
        heads = entity_vectors(self.model, head)
        tails = entity_vectors(self.model, tail)
        scores = tail_scorer(self.model, heads, edge_type)
        answers = self._logits(scores(tails, paired), tail[:, None])
        negatives = self._logits(scores(entity_vectors(self.model, batch.negatives), shared), batch.negatives)
        # Unseen by autograd, which would copy them: a logit this low gets no gradient anyway.
        negatives.detach().masked_fill_(batch.negatives == tail[:, None], torch.finfo(negatives.dtype).min)
        return softmax_losses(answers, negatives).mean()

    def _logits(self, scores: Tensor, tails: Tensor) -> Tensor:
        """`scale * scores - bias`, in one pass."""
        return torch.add(-self.sampling_bias[tails], scores, alpha=_SCALE[type(self.model).__name__])

    def _slice_size_search(self, **_: Any) -> int:
        raise MemoryError("A batch does not fit in memory. Lower embeddings.batch_size.")


class _RoundBatches(IterableDataset):
    def __init__(self, loop: SharedNegativesLoop) -> None:
        self.loop = loop

    def __len__(self) -> int:
        return self.loop.steps_per_round

    def __iter__(self) -> Iterator[EdgeBatch]:
        return self.loop.batches()
