"""Any head of quantiles, made to learn in a running unit and to keep the mean."""

from collections.abc import Callable

import torch
from torch import Tensor

from nqrl import functional
from nqrl.nn.grid import EvenGridHead, MeanGridHead
from nqrl.nn.heads import Head
from nqrl.nn.law import Law
from nqrl.nn.layers import PerAction
from nqrl.nn.unit import RunningUnit

_GRID_POINTS = 32
_CORRECTION_UNIT = 0.02  # of the scale: a squared loss is noisy, so it moves in small steps


class Rescaled(RunningUnit, Head):
    """The atoms z of another `head`, as returns in the rewards' unit:

        θ = μ + σ z

    μ and σ follow the targets' mean and spread, so that z is about 1 in size whatever the rewards
    are paid in. `quantile_loss` and `huber_loss` read z, μ and σ from the law's `extras`.
    """

    share = 0.5  # a larger unit makes each step of the weights too coarse to rank close actions

    def __init__(self, features: int, actions: int, head: Callable[[int, int], Head]) -> None:
        super().__init__()
        self.inner = head(features, actions)

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        return self.in_rewards(self.inner(features, action), features, action)

    def in_rewards(self, law: Law, features: Tensor, action: Tensor | None) -> Law:
        """A law of the inner head's, at these features and actions, as this head gives it."""
        extras = {**law.extras, "standard": law.atoms, "shift": self.shift, "scale": self.scale}
        offset, more = self._offset(law, features, action)
        return Law(offset.addcmul(self.scale, law.atoms), law.weights, law.levels, extras | more)

    def _offset(
        self, law: Law, features: Tensor, action: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """What is added to σ z, and the extras by which the loss trains it."""
        return self.shift, {}

    def mean(self, features: Tensor) -> Tensor:
        return torch.addcmul(self.shift, self.scale, self.inner.mean(features))

    def unit(self) -> Tensor:
        return self.scale

    def expect_clipped_rewards(self) -> None:
        """Before it learns. Their unit is known, and a smaller one would be slower."""
        self.scale.fill_(1)

    def transform(self, ratio: Tensor, offset: Tensor) -> None:
        self.inner.transform(ratio, offset)


class CrossEntropyMean(Rescaled):
    """A `Rescaled` head whose atoms are shifted to a mean Q that is learned apart:

        θ = Q + σ (z − E z)

    Quantiles miss a part of the mean where outcomes are rare. Q is the mean of softmax weights on
    a grid, which `quantile_loss` trains by cross-entropy. That is unbiased, as least squares is,
    and learns sooner from images (Farebrother et al., 2024).
    """

    def __init__(self, features: int, actions: int, head: Callable[[int, int], Head]) -> None:
        super().__init__(features, actions, head)
        self.categorical = MeanGridHead(features, actions, _GRID_POINTS)

    def expect_clipped_rewards(self) -> None:
        super().expect_clipped_rewards()
        self.categorical = EvenGridHead(*self.categorical.logits.shape[:2])

    def _offset(
        self, law: Law, features: Tensor, action: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        on_grid, grid = self.categorical(features, action), self.categorical.grid
        mean = self.categorical.held(on_grid.weights @ grid)
        offset = mean - self.scale * functional.mean(law.atoms, law.weights)
        return offset[..., None], {**on_grid.extras, "grid": grid}

    def mean(self, features: Tensor) -> Tensor:
        return self.categorical.mean(features)

    def adapt(self, target: Law) -> None:
        super().adapt(target)
        self.categorical.adapt(target)

    def end_round(self) -> None:
        self.categorical.end_round()


class LeastSquaresMean(Rescaled):
    """A `Rescaled` head with a correction c, which learns the part of the mean that z misses:

        θ = μ + σ (z + c)

    It is for a critic, whose mean an actor climbs, and so must be smooth in the action.
    """

    def __init__(self, features: int, actions: int, head: Callable[[int, int], Head]) -> None:
        super().__init__(features, actions, head)
        self.correction = PerAction(features, actions, 1)

    def _offset(
        self, law: Law, features: Tensor, action: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        correction = self.correction(features, action) * _CORRECTION_UNIT
        return self.shift.addcmul(self.scale, correction), {"correction": correction}

    def mean(self, features: Tensor) -> Tensor:
        correction = self.correction(features).squeeze(-1)
        standard = self.inner.mean(features).add(correction, alpha=_CORRECTION_UNIT)
        return torch.addcmul(self.shift, self.scale, standard)

    def transform(self, ratio: Tensor, offset: Tensor) -> None:
        super().transform(ratio, offset)
        self.correction.transform(ratio)
