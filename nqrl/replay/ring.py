"""Named tensors in a ring."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nqrl.interface import Array

Layout = Mapping[str, tuple[tuple[int, ...], str]]  # each field's shape and dtype, for one item


def item_bytes(layout: Layout) -> int:
    return sum(int(np.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


class Ring:
    """Items get serial numbers and never change. Only the newest `capacity` are kept."""

    def __init__(self, layout: Layout, capacity: int, device: torch.device) -> None:
        self.capacity = capacity
        self.written = 0
        self.fields = {
            name: torch.empty((capacity, *shape), dtype=getattr(torch, dtype), device=device)
            for name, (shape, dtype) in layout.items()
        }

    def append(self, items: Mapping[str, Array]) -> Array:
        """Store at most `capacity` items, and return their serial numbers."""
        count = len(next(iter(items.values())))
        start = self.written % self.capacity
        fits = min(count, self.capacity - start)
        for name, field in self.fields.items():
            values = torch.from_numpy(items[name])
            field[start : start + fits].copy_(values[:fits], non_blocking=True)
            if fits < count:
                field[: count - fits].copy_(values[fits:], non_blocking=True)
        self.written += count
        return np.arange(self.written - count, self.written)

    def take(self, serials: Tensor) -> dict[str, Tensor]:
        slots = serials % self.capacity
        return {name: field.index_select(0, slots) for name, field in self.fields.items()}

    def state_dict(self) -> dict[str, Any]:
        """As in torch, the tensors are views and not copies."""
        filled = {name: field[: self.written] for name, field in self.fields.items()}
        return {"written": self.written, "fields": filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.written = state["written"]
        for name, field in self.fields.items():
            field[: self.written].copy_(state["fields"][name])
