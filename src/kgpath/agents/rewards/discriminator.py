"""DIVINE's discriminator, and its loss."""

import torch
from torch import Tensor, nn


class Discriminator(nn.Module):
    """Scores packages of N path vectors (equations 5 and 6).

        D(p) = sigmoid(W2 ReLU(W1 ReLU(Conv(p))))

    There is one 3 by 5 filter, and the score is the mean of the D outputs.
    """

    def __init__(self, package: int, dim: int, hidden: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 1, (3, 5), padding="same")
        self.head = nn.Sequential(nn.Linear(package * dim, hidden), nn.ReLU(), nn.Linear(hidden, dim), nn.Sigmoid())
        for layer in (self.conv, self.head[0], self.head[2]):
            assert isinstance(layer, nn.Conv2d | nn.Linear)
            # Torch's default shrinks the signal at every layer, and plain SGD would barely move it.
            nn.init.kaiming_normal_(layer.weight)
        # The one filter starts with a bias of 0 and a positive sum, so that it is blind to neither paths nor noise.
        self.conv.weight.data *= self.conv.weight.data.sum().sign()
        self.conv.bias = nn.Parameter(torch.zeros(1))

    def forward(self, packages: Tensor) -> Tensor:
        """`[B, N, D]` to `[B]`, between 0 and 1."""
        return self.head(self.conv(packages[:, None]).relu().flatten(1)).mean(1)

    def losses(self, generated: Tensor, expert: Tensor) -> tuple[Tensor, Tensor]:
        """WGAN-GP's critic loss and its unweighted gradient penalty (equation 9), for `[B, N, D]` each."""
        share = torch.rand(len(expert), 1, 1, device=expert.device)
        between = torch.lerp(generated, expert, share).requires_grad_()
        (gradient,) = torch.autograd.grad(self(between).sum(), between, create_graph=True)
        critic_loss = self(generated).mean() - self(expert).mean()
        penalty = (gradient.flatten(1).norm(dim=1) - 1).square().mean()
        return critic_loss, penalty
