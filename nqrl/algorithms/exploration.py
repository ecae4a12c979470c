"""When an ε-greedy agent plays at random, and for how long."""

from typing import Any

import numpy as np
import torch

from nqrl.specs import Array


class Repeats:
    """Random actions that are held for several steps (Dabney, Ostrovski and Barreto, 2021).

    One lasts n ≤ `longest` steps, with a chance in proportion to 1/n. They start just so often
    that ε is still the share of random steps.
    """

    def __init__(self, longest: int, slots: int, actions: int) -> None:
        chances = 1 / np.arange(1, longest + 1)
        self._cdf, self._mean = chances.cumsum() / chances.sum(), longest / chances.sum()
        self._left, self._scores = np.zeros(slots, np.int64), np.zeros((slots, actions))

    def draw(self, epsilon: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Which [slots] play at random, and [slots, actions] random scores for them."""
        chance = epsilon / (epsilon + self._mean * (1 - epsilon))
        starts = (rng.random(len(self._left)) < chance) & (self._left == 0)
        if count := starts.sum():
            self._left[starts] = 1 + self._cdf[:-1].searchsorted(rng.random(count))
            self._scores[starts] = rng.random((count, self._scores.shape[1]))
        self._left[epsilon == 0] = 0  # no action of the warmup is held beyond it
        at_random = self._left > 0
        self._left -= at_random
        return at_random, self._scores.copy()

    def state_dict(self) -> dict[str, Any]:
        return {"left": torch.tensor(self._left), "scores": torch.tensor(self._scores)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._left[:], self._scores[:] = state["left"].numpy(), state["scores"].numpy()


def single_steps(
    epsilon: Array | float, shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[Array, Array]:
    """As `Repeats.draw`, but each step is drawn afresh. `shape` is [slots, actions]."""
    return rng.random(shape[0]) < epsilon, rng.random(shape)
