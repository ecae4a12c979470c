"""Replay whose sums of rewards end before an action that the policy has since abandoned.

An action that was greedy when it was played may be far from it now. A sum across it would keep its
risks in the distribution of a policy that no longer takes them, for as long as replay holds it.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from nqrl import functional
from nqrl.algorithms.policy import best_action
from nqrl.algorithms.rules import Rule
from nqrl.data.batch import Batch
from nqrl.data.samplers import Replay
from nqrl.data.store import Store
from nqrl.nn import Prediction
from nqrl.specs import Array

_ALIKE = 0.25  # of the greedy action's spread: near ties change sides often, and do no harm
_REVIEWED = 1024  # steps at once
_DRAWN = 4 * _REVIEWED  # rows between two reviews


def is_abandoned(prediction: Prediction, batch: Batch, rule: Rule) -> Tensor:
    """[batch]: whether each row's action has a return unlike that of the greedy one.

    The distance between their means and spreads is a lower bound on W2 (Gelbrich, 1990).
    """
    law = prediction.law()
    moments = torch.stack([law.mean(), functional.variance(law.atoms, law.weights).sqrt()], -1)
    rows = torch.arange(len(moments), device=moments.device)
    greedy = moments[rows, best_action(rule(prediction), batch.mask)]
    return (moments[rows, batch.action] - greedy).norm(dim=-1) > _ALIKE * greedy[:, 1]


class ReviewedReplay(Replay):
    """It takes the stored steps in turn to `abandoned`, which marks those to end a sum before."""

    def __init__(
        self,
        store: Store,
        gamma: float,
        rng: np.random.Generator,
        n: int,
        alpha: float | None,
        abandoned: Callable[[Batch], Tensor],
    ) -> None:
        super().__init__(store, gamma, rng, n, alpha=alpha)
        self._abandoned = abandoned
        self.marked = np.full(store.capacity, -1)  # by serial number, so that a new step is not
        self.drawn = self.next_reviewed = 0

    def sample(self, size: int, beta: float = 1.0) -> Batch:
        self.drawn += size
        while self.drawn >= _DRAWN:
            self.drawn -= _DRAWN
            self._review()
        return super().sample(size, beta)

    def read(self, serials: Array) -> Batch:
        store = self.store
        later = store.real(serials)[:, None] + np.arange(1, self.n) * store.width  # [batch, n − 1]
        followed = (self.marked[later % store.capacity] != later).cumprod(1).sum(1)
        return store.transitions(serials, self.gamma, 1 + followed)

    def _review(self) -> None:
        """It waits for a GPU."""
        store = self.store
        start = max(self.next_reviewed, store.oldest)
        serials = np.arange(start, min(start + _REVIEWED, store.written))
        self.next_reviewed = start + _REVIEWED if start + _REVIEWED < store.written else 0
        abandoned = self._abandoned(store.transitions(serials, 1)).cpu().numpy()
        self.marked[serials % store.capacity] = np.where(abandoned, serials, -1)
