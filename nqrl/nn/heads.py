"""Heads turn a backbone's features into a law of the return for each action."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from nqrl.nn.law import Law


class Head(nn.Module, ABC):
    """Built as `head(features, actions)`. It always runs in float32."""

    @abstractmethod
    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        """Every action's law, [batch, actions, K], or that of `action` alone, [batch, K]."""

    def mean(self, features: Tensor) -> Tensor:
        """[batch, actions]. Override it where the mean is cheaper than the law."""
        return self(features).mean()


@dataclass(frozen=True)
class Prediction:
    """A network's view of a batch of observations. It computes only what it is asked for."""

    head: Head
    features: Tensor  # [batch, features]

    def mean(self) -> Tensor:
        """[batch, actions]"""
        return self.head.mean(self.features)

    def law(self, action: Tensor | None = None) -> Law:
        """Every action's law, [batch, actions, K], or that of `action` alone, [batch, K]."""
        return self.head(self.features, action)


def of_action(values: Tensor, action: Tensor | None) -> Tensor:
    """From [batch, actions, K] values, each row's action: [batch, K]. None keeps them all."""
    if action is None:
        return values
    return values.gather(1, action.view(-1, 1, 1).expand(-1, 1, values.shape[2])).squeeze(1)


class _FixedLevels(Head):
    """K equally weighted atoms, at the levels (2k − 1) / 2K."""

    levels: Tensor
    weights: Tensor

    def __init__(self, actions: int, quantiles: int) -> None:
        super().__init__()
        self.shape = (actions, quantiles)
        levels = (torch.arange(quantiles) + 0.5) / quantiles
        self.register_buffer("levels", levels, persistent=False)
        self.register_buffer("weights", torch.full_like(levels, 1 / quantiles), persistent=False)


class QuantileHead(_FixedLevels):
    """Free quantiles: one output for each action and level. They may cross."""

    def __init__(self, features: int, actions: int, quantiles: int) -> None:
        super().__init__(actions, quantiles)
        self.atoms = nn.Linear(features, actions * quantiles)

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        atoms = of_action(self.atoms(features).view(-1, *self.shape), action)
        return Law(atoms, self.weights, self.levels)


class NonCrossingHead(_FixedLevels):
    """Quantiles that cannot cross: a value, plus a centred running sum of gaps that are ≥ 0.

    The law's mean is the value, so acting never computes the gaps. The first gap cancels in
    the centring; it is kept so that one quantile is no special case.
    """

    def __init__(
        self, features: int, actions: int, quantiles: int, gaps: Literal["elu", "relu"] = "elu"
    ) -> None:
        super().__init__(actions, quantiles)
        self.relu = gaps == "relu"
        self.value = nn.Linear(features, actions)
        self.gaps = nn.Linear(features, actions * quantiles)

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        value = of_action(self.value(features).unsqueeze(-1), action)
        raw = of_action(self.gaps(features).view(-1, *self.shape), action)
        gaps = functional.relu(raw) if self.relu else functional.elu(raw) + 1
        # Each gap is scaled by 1/K, so the law starts about 1 wide and not K wide.
        rise = (gaps * self.weights).cumsum(-1)
        if rise.is_cuda:  # a parallel sum rounds each total differently, so one can dip
            rise = rise + (rise.detach().cummax(-1).values - rise.detach())
        return Law(value + (rise - rise.mean(-1, keepdim=True)), self.weights, self.levels)

    def mean(self, features: Tensor) -> Tensor:
        return self.value(features)
