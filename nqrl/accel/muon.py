"""Muon (Jordan et al., 2024) for the convolutions' filters, and Adam for the other parameters.

A layer's gradient is mostly that of a few common patterns, such as the background. Muon sets all
the singular values of its running mean to about 1, so a rare pattern is learned as fast as they
are. `torch.optim.Muon` takes no filters, and computes in bfloat16, which many CPUs lack.
Unlike the authors' code, this one takes the running mean as it is, with no Nesterov term.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from nqrl.accel.adam import Adam, Row

_MOMENTUM = 0.95
_SPREAD = 0.2  # a step's root mean square over the rate, about as in Adam (Liu et al., 2025)
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(Adam):
    """Those of the parameters that are `filters` learn at `multiple` times the rate of the rest."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float,
        eps: float,
        filters: Iterable[Tensor],
        multiple: float,
    ) -> None:
        super().__init__(parameters, lr, eps)
        self._filters, self._multiple = set(filters), multiple

    def _move(self, rows: list[Row]) -> None:
        if others := [row for row in rows if row[0] not in self._filters]:
            super()._move(others)
        for row in (row for row in rows if row[0] in self._filters):
            weight, gradient, mean, _ = (each.movedim(1, 3) for each in row)  # in memory order
            matrix = mean.lerp_(gradient, 1 - _MOMENTUM).flatten(1)
            move = orthogonalized(matrix).mul_(self.param_groups[0]["lr"])
            size = self._multiple * _SPREAD * max(matrix.shape) ** 0.5
            weight.sub_(move.reshape(weight.shape), alpha=size)


def orthogonalized(matrix: Tensor) -> Tensor:
    """With its singular values brought to between 0.6 and 1.3, by five Newton–Schulz steps.

    Those under a 500th of the matrix's norm stay smaller.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    x = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
