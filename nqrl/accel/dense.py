"""A linear layer whose large float32 products go through oneDNN on an AMD CPU.

torch sends them to MKL, which takes twice as long on AMD processors. On Intel's, MKL is the faster.
Only AMD's have the SSE4a instructions, which tells the two apart.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nqrl.accel.kernels import serves

_SMALL = 2**23  # multiplications, up to which a backward in Python costs what oneDNN saves
_HELPS = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("sse4a", False)


class Dense(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        plain = not serves(x) or torch.is_autocast_enabled("cpu")
        fits = _HELPS and x.ndim == 2 and x.dtype == torch.float32 and not plain
        if fits and len(x) * self.weight.numel() > _SMALL:
            return _OneDnnLinear.apply(x, self.weight, self.bias)
        return super().forward(x)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _linear(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, weight = context.saved_tensors
        product = functional.linear if torch.is_grad_enabled() else _linear  # a second derivative
        onward = product(gradient, weight.T) if context.needs_input_grad[0] else None
        return onward, product(gradient.T, x.T), gradient.sum(0)
