"""Adam as one call of torch's fused kernel.

`torch.optim.Adam` ends in the same call, after Python that costs a small network a tenth of its
update, and it imports torch's compiler, which takes seconds.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

Row = tuple[Tensor, Tensor, Tensor, Tensor]  # a parameter, its gradient, and its two moments


class Adam:
    """The part of `torch.optim.Optimizer` that a learner uses."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], lr: float, eps: float, decay: float = 0
    ) -> None:
        self._parameters, self._eps, self._decay = list(parameters), eps, decay
        first = self._parameters[0]
        # A tensor, so that a graph sees it change. CUDA's kernel reads it as float32.
        rate = first.new_tensor(lr, dtype=torch.float32 if first.is_cuda else torch.float64)
        self.param_groups = [{"lr": rate}]
        self._moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in self._parameters]
        self._steps = torch.zeros((), device=first.device)

    @torch.no_grad()
    def step(self) -> None:
        """A parameter without a gradient stays as it is, but all share one count of steps."""
        pairs = zip(self._parameters, self._moments, strict=True)
        self._steps.add_(1)
        self._move([(p, p.grad, *moments) for p, moments in pairs if p.grad is not None])

    def _move(self, rows: list[Row]) -> None:
        parameters, gradients, means, squares = zip(*rows, strict=True)
        torch._fused_adam_(
            parameters,
            gradients,
            means,
            squares,
            [],
            [self._steps] * len(rows),
            lr=self.param_groups[0]["lr"],
            beta1=0.9,
            beta2=0.999,
            weight_decay=self._decay,
            eps=self._eps,
            amsgrad=False,
            maximize=False,
        )

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "moments": self._moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps.copy_(state["steps"])
        for mine, saved in zip(self._moments, state["moments"], strict=True):
            for moment, value in zip(mine, saved, strict=True):
                moment.copy_(value)
