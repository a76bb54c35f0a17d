"""The network's training loss, whichever search made the scores."""

import torch
from torch import Tensor

from kgpath.graph.spans import NOTHING
from kgpath.members.flow.batch import BatchScores, QueryBatch
from kgpath.numerics.softmax import softmax_losses

LEAST_MASS = 1e-6
"""Added to the mass at an answer, so that one out of reach costs a constant. A round number, not tuned."""


def flow_loss(scores: BatchScores, batch: QueryBatch, guidance: float = 0.0) -> Tensor:
    """The sum over all answers of their softmax loss, and of `guidance` times -log(the mass that reached them).

    The second term is the exact form of what REINFORCE estimates by sampling walks, and it teaches the attention.
    """
    is_answer = torch.from_numpy(batch.answers != NOTHING).to(scores.answers.device)
    losses = softmax_losses(scores.answers, scores.negatives) - guidance * (scores.mass + LEAST_MASS).log()
    return (losses * is_answer).sum()
