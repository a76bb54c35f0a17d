"""The ranking loss of everything that torch trains: the flow network, the embeddings and the text towers."""

from torch import Tensor
from torch.nn.functional import softplus


def softmax_losses(answers: Tensor, negatives: Tensor) -> Tensor:
    """The cross-entropy of picking each answer from among itself and its row's negatives, `[B, A]`.

    That is log(1 + sum_n exp(s_n - s_a)), for the logits of `answers` `[B, A]` and of `negatives` `[B, K]`.
    """
    return softplus(negatives.logsumexp(1, keepdim=True) - answers)
