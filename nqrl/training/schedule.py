"""What happens when. All of it follows from the step count, whatever the number of games."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nqrl.interface import Array


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Counts are absolute steps, so making a run longer does not change its past."""

    warmup: int
    update_every: int
    updates: int
    target_every: int
    lr: float
    lr_zero_at: int | None  # None keeps the rate constant
    epsilon_start: float
    epsilon_final: float
    epsilon_steps: int

    def epsilon(self, step: ArrayLike) -> Array:
        """The chance of a random action after this many steps."""
        fall = (self.warmup, self.warmup + self.epsilon_steps)
        return np.interp(np.asarray(step), fall, (self.epsilon_start, self.epsilon_final), left=1.0)

    def updates_due(self, step: int) -> int:
        """How many updates have been made once this many steps are done."""
        return max(step - self.warmup, 0) // self.update_every * self.updates

    def learning_rate(self, update: int) -> float:
        """Of the update with this index."""
        if self.lr_zero_at is None:
            return self.lr
        span = max(self.lr_zero_at - self.warmup, 1)
        return self.lr * max(1 - self._burst_start(update) / span, 0.0)

    def copies_before(self, update: int) -> bool:
        """Whether the target network is refreshed before the update with this index."""
        previous, current = self._burst_start(max(update - 1, 0)), self._burst_start(update)
        return crossed(previous, current, self.target_every)

    def _burst_start(self, update: int) -> int:
        """The steps between the first burst of updates and this update's."""
        return update // self.updates * self.update_every


def crossed(before: int, after: int, period: int) -> bool:
    """Whether going from one step count to the other reached a multiple of `period`."""
    return period > 0 and after // period > before // period
