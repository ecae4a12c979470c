"""What happens when. All of it follows from the step count, whatever the number of games."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nqrl.specs import Array

_DROPPED_BY = 0.8  # of the run, which leaves the rest to unlearn what was dropped
_TIME_CONSTANTS = 5  # after which under 1% of an exponential fall is left


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Counts are absolute steps, so making a run longer does not change its past."""

    steps: int  # where the rate has fallen and beta has risen
    warmup: int
    update_every: int
    updates: int
    target_every: int
    average_over: int
    lr_schedule: str
    priority_beta: float
    bonus: float
    epsilon_start: float
    epsilon_final: float
    epsilon_steps: int
    epsilon_schedule: str
    replay_size: int
    cut_at_exploration: bool | str

    def epsilon(self, step: ArrayLike) -> Array:
        """The chance of a random action after this many steps."""
        if self.epsilon_schedule == "exponential":
            since = np.asarray(step) - self.warmup
            left = np.exp(-since.clip(0) / max(self.epsilon_steps, 1))
            falling = self.epsilon_final + (self.epsilon_start - self.epsilon_final) * left
            return np.where(since < 0, 1.0, falling)
        fall = (self.warmup, self.fallen)
        return np.interp(np.asarray(step), fall, (self.epsilon_start, self.epsilon_final), left=1.0)

    @property
    def fallen(self) -> int:
        """The step from which ε is at its final value, or all but there."""
        spans = _TIME_CONSTANTS if self.epsilon_schedule == "exponential" else 1
        return self.warmup + spans * self.epsilon_steps

    def cuts(self, step: int) -> bool:
        """Whether an exploring action at this step ends the sums of rewards before it.

        While ε is high, that leaves sums of one step, which carry a reward back slowly. So "late"
        spares those steps, provided that replay has dropped them well before the run ends.
        """
        if self.cut_at_exploration == "late":
            return step >= self.fallen or self.fallen + self.replay_size > _DROPPED_BY * self.steps
        return bool(self.cut_at_exploration)

    def updates_due(self, step: int) -> int:
        """How many updates have been made once this many steps are done."""
        return max(step - self.warmup, 0) // self.update_every * self.updates

    def step_of(self, update: int) -> int:
        """The step at which the update with this index falls due."""
        return self.warmup + self._burst_start(update) + self.update_every

    def lr_share(self, update: int) -> float:
        """The share of the learning rate that the update with this index uses."""
        done = self._done(update)
        shares = {
            "constant": 1,
            "linear": 1 - done,
            "cosine": (1 + math.cos(math.pi * done)) / 2,
            "cooldown": min(5 * (1 - done), 1),
        }
        return shares[self.lr_schedule]

    def average_share(self, updates: int, new: int) -> float:
        """How far the average moves for the last `new` updates. It spans at most a tenth of all."""
        return 1 - (1 - 1 / min(self.average_over, 1 + updates / 10)) ** new

    def beta(self, update: int) -> float:
        """The exponent of the importance weights."""
        return self.priority_beta + (1 - self.priority_beta) * self._done(update)

    def bonus_weight(self, step: int) -> float:
        """c √(ln t / t), as in Mavrin et al., 2019."""
        return self.bonus * math.sqrt(math.log(step + 1) / (step + 1))

    def copies_before(self, update: int) -> bool:
        """Whether the target network is refreshed before the update with this index."""
        previous, current = self._burst_start(max(update - 1, 0)), self._burst_start(update)
        return crossed(previous, current, self.target_every)

    def between_copies(self, updates: range, most: int) -> Iterator[range]:
        """The updates in runs of up to `most`, each under one target network."""
        start = updates.start
        for stop in range(start + 1, updates.stop + 1):
            if stop in (updates.stop, start + most) or self.copies_before(stop):
                yield range(start, stop)
                start = stop

    def _done(self, update: int) -> float:
        return min(self._burst_start(update) / max(self.steps - self.warmup, 1), 1)

    def _burst_start(self, update: int) -> int:
        """The steps between the first burst of updates and this update's."""
        return update // self.updates * self.update_every


def crossed(before: int, after: int, period: int) -> bool:
    """Whether going from one step count to the other reached a multiple of `period`."""
    return period > 0 and after // period > before // period
