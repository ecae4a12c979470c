"""What replay hands to an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class Batch:
    """n-step transitions. Tensors are [batch] unless stated."""

    observation: tuple[Tensor, ...]  # [batch, ...] for each leaf; pass it to a network as it is
    action: Tensor
    reward: Tensor  # the discounted sum of the m ≤ n rewards before the episode stopped
    discount: Tensor  # γᵐ, or 0 after a termination
    next_observation: tuple[Tensor, ...]  # m steps later; meaningless where the discount is 0
    mask: Tensor | None  # [batch, actions] allowed actions; None where all always are
    next_mask: Tensor | None
    weight: Tensor  # of each row's loss
    index: Tensor  # each row's serial number in replay

    def __getitem__(self, rows: slice) -> "Batch":
        return self._map(lambda tensor: tensor[rows])

    def to(self, device: torch.device) -> "Batch":
        """From the host to a GPU goes through pinned memory, so that nothing waits for it."""
        if self.action.device.type == device.type:
            return self
        return self._map(lambda tensor: tensor.pin_memory().to(device, non_blocking=True))

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(change, value))
            return None if value is None else change(value)

        return Batch(**{name: changed(value) for name, value in vars(self).items()})
