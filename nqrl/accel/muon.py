"""Muon (Jordan et al., 2024) for a backbone's weights, and Adam for the other parameters.

A layer's gradient is mostly that of a few common patterns, such as the background. Muon sets all
the singular values of its running mean to about 1, so a rare pattern is learned as fast as they
are. `torch.optim.Muon` takes no filters, and computes in bfloat16, which many CPUs lack.
Unlike the authors' code, this one takes the running mean as it is, with no Nesterov term.
"""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from nqrl.accel.adam import Adam, Row

_MOMENTUM = 0.95
_SPREAD = 0.2  # a step's root mean square over the rate, about as in Adam (Liu et al., 2025)
_QUINTIC = (3.4445, -4.7750, 2.0315)
_BLOCK = 64  # rows of a dense layer that are orthogonalized together: the cost is their square


class Muon(Adam):
    """`multiples` has Muon's own weights, each with the multiple of `lr` at which it learns."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float,
        eps: float,
        multiples: Mapping[Tensor, float],
    ) -> None:
        super().__init__(parameters, lr, eps)
        self._multiples = multiples

    def _move(self, rows: list[Row]) -> None:
        if others := [row for row in rows if row[0] not in self._multiples]:
            super()._move(others)
        for row in (row for row in rows if row[0] in self._multiples):
            weight, gradient, mean, _ = (each.movedim(1, -1) for each in row)  # in memory order
            matrices = mean.lerp_(gradient, 1 - _MOMENTUM).flatten(1)[None]
            if weight.ndim == 2 and len(weight) % _BLOCK == 0:
                matrices = matrices.view(-1, _BLOCK, weight.shape[1])
            move = orthogonalized(matrices).mul_(self.param_groups[0]["lr"])
            size = self._multiples[row[0]] * _SPREAD * max(matrices.shape[1:]) ** 0.5
            weight.sub_(move.reshape(weight.shape), alpha=size)


def orthogonalized(matrices: Tensor) -> Tensor:
    """[count, rows, columns] matrices, with their singular values brought to between 0.6 and 1.3.

    It takes five Newton–Schulz steps, so those under a 500th of a matrix's norm stay smaller.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    norm = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_(min=1e-12)
    return _newton_schulz(_newton_schulz(matrices / norm, 2), 3)


def _newton_schulz(x: Tensor, steps: int) -> Tensor:
    """A step multiplies X by a polynomial of X Xᵀ, so several are gathered in that small square.

    Rounding can make one of its eigenvalues negative, which more than three steps would blow up.
    """
    linear, cubic, quintic = _QUINTIC
    gram = x @ x.mT
    constant = linear * torch.eye(gram.shape[1], device=x.device)

    def polynomial(gram: Tensor) -> Tensor:
        return torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic).add_(constant)

    product = factor = polynomial(gram)
    for _ in range(steps - 1):
        gram = factor @ gram @ factor
        factor = polynomial(gram)
        product = factor @ product
    return product @ x
