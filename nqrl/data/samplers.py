"""Samplers choose which of the stored steps an algorithm learns from."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nqrl.data.batch import Batch
from nqrl.data.lengthening import Lengthening
from nqrl.data.priorities import Priorities
from nqrl.data.store import Store
from nqrl.specs import Array


class Sampler(ABC):
    """A way to draw batches from a `store`. Its attributes are saved as an algorithm's are."""

    keys: frozenset[str] = frozenset()
    """Those of `Replay.keys` that it follows. The others are refused."""

    def __init__(self, store: Store, gamma: float) -> None:
        self.store, self.gamma = store, gamma

    @abstractmethod
    def sample(self, size: int, beta: float = 1.0) -> Batch:
        """The rows for some updates, which ask for `size` in all.

        `beta` is the exponent of the weights that undo the bias of priorities.
        """

    def prioritize(self, index: Tensor, priority: Tensor) -> None:  # noqa: B027 - few have any
        """Set the priorities of the rows with these serial numbers."""

    def read(self, serials: Array) -> Batch:
        """The rows that start at these steps. By default they are single steps."""
        return self.store.transitions(serials, self.gamma)

    def spread(self, size: int) -> Batch:
        """Rows at even distances, oldest first. It draws no random numbers."""
        return self.read(self.store.oldest + np.arange(size) * len(self.store) // size)


class Replay(Sampler):
    """Rows of up to `n` steps, drawn uniformly, or by priority where `alpha` is given.

    With a `window` above 0, each also comes with that many single steps. Rows are drawn on the
    host, so a seed gives the same ones on any device.
    """

    keys = frozenset({"n_step", "prioritized", "priority_alpha", "priority_beta"})

    lengthening: Lengthening | None = None  # which sets `n` before each draw

    def __init__(
        self,
        store: Store,
        gamma: float,
        rng: np.random.Generator,
        n: int = 1,
        window: int = 0,
        alpha: float | None = None,
    ) -> None:
        super().__init__(store, gamma)
        self.rng, self.n, self.window = rng, n, window
        self.priorities = None if alpha is None else Priorities(store.capacity, alpha)
        self.known = (0, 0)  # the range of serial numbers that have a priority

    def sample(self, size: int, beta: float = 1.0) -> Batch:
        if self.lengthening:
            self.n = self.lengthening.n(self.store, self.gamma)
        oldest, written, capacity = self.store.oldest, self.store.written, self.store.capacity
        if not self.priorities:
            return self.read(self.rng.integers(oldest, written, size))
        self.priorities.retire(np.arange(max(self.known[0], written - capacity), oldest) % capacity)
        self.priorities.admit(np.arange(max(self.known[1], oldest), written) % capacity)
        self.known = oldest, written
        places, weights = self.priorities.draw(size, beta, self.rng)
        batch = self.read(oldest + (places - oldest) % capacity)
        weight = torch.from_numpy(weights).to(batch.weight.device, non_blocking=True)
        return replace(batch, weight=weight)

    def prioritize(self, index: Tensor, priority: Tensor) -> None:
        """Of those rows that are still there. It waits for a GPU."""
        if self.priorities:
            serials, values = index.cpu().numpy(), priority.cpu().numpy()
            live = serials >= self.store.oldest
            self.priorities.update(serials[live] % self.store.capacity, values[live])

    def read(self, serials: Array) -> Batch:
        return self.store.transitions(serials, self.gamma, self.n, self.window)
