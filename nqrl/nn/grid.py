"""C51's head, on grids that follow the returns."""

import math

import torch
from torch import Tensor

from nqrl.nn.heads import CategoricalHead
from nqrl.nn.law import Law
from nqrl.nn.unit import NO_UNIT

_ADAPTATION = 1e-2  # the share of each running mean that is taken from each batch
_NEGLIGIBLE = 1e-3  # a target's atom that is lighter need not lie on the grid
_FINEST = 1e-3  # the least width, as a share of the range
_UNSEEN = 1e-2  # the weight that a point beyond the old grid starts with, as a share of its end's
_LEAK = 1e-3  # the share of a mean's excess over the targets that is kept, to order the actions
_STRETCH = 1.5  # an even grid's new end, over the farthest target


class AdaptiveGridHead(CategoricalHead):
    """Softmax weights on `atoms` points that are dense where most targets are, and reach them all:

        zₖ = centre + width × sinh(tₖ)        for evenly spaced t

    The centre and the width are the targets' running mean and mean absolute deviation. Far from
    the centre the points thin out geometrically, so a huge reward costs little resolution. The
    grid is laid anew between rounds when it no longer fits, and the weights are carried over.
    """

    statistics: Tensor  # the centre, the width, and the lowest and the highest target so far
    laid_for: Tensor  # the centre and the width of the present grid
    usual: Tensor  # [K]: the running mean of the weights that it predicted as it learned

    margin = 0.3  # in asinh, so that the ends lie about a third beyond the farthest targets
    least_margin = 0.0  # with less left, the grid is laid anew

    def __init__(self, features: int, actions: int, atoms: int) -> None:
        super().__init__(features, actions, atoms, (-NO_UNIT, NO_UNIT))
        self.register_buffer("grid", self.grid)  # here it is saved
        self.register_buffer("statistics", torch.zeros(4))
        self.register_buffer("laid_for", torch.tensor([0, NO_UNIT]))
        self.register_buffer("usual", torch.full([atoms], 1 / atoms))
        self._times_laid = 0  # which tells two copies' grids apart, with no wait for a GPU

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        law = super().forward(features, action)
        if self.training and action is not None and law.weights.requires_grad:
            self.usual.lerp_(law.weights.detach().mean(0), _ADAPTATION)
        return law

    def unit(self) -> Tensor:
        return self.laid_for[1]

    @torch.no_grad()
    def adapt(self, target: Law) -> None:
        centre, width, low, high = self.statistics
        error = (target.atoms - centre) * target.weights
        reached = target.atoms.where(target.weights > _NEGLIGIBLE, centre)
        low.clamp_(max=reached.amin())
        high.clamp_(min=reached.amax())
        centre.add_(error.sum(), alpha=_ADAPTATION / len(error))
        width.lerp_(error.abs().sum() / len(error), _ADAPTATION)

    @torch.no_grad()
    def end_round(self) -> None:
        numbers = torch.cat([self.statistics, self.laid_for, self.grid[[0, -1]]]).tolist()
        centre, width, low, high, old_centre, old_width, first, last = numbers
        width = max(width, _FINEST * (high - low), 1e-4 * abs(centre))  # float32 must part them
        if not NO_UNIT < width < math.inf:
            return
        start, stop, first, last = (
            math.asinh((end - centre) / width) for end in (low, high, first, last)
        )
        fits = 0.5 < width / old_width < 2 and abs(centre - old_centre) < width
        if fits and min(start - first, last - stop) >= self.least_margin:
            return
        steps = torch.linspace(start - self.margin, stop + self.margin, len(self.grid))
        self._regrid((centre + width * steps.sinh()).to(self.grid))
        self.laid_for.copy_(torch.tensor([centre, width]))

    @torch.no_grad()
    def take_statistics(self, other: "AdaptiveGridHead") -> None:
        """Move to the other's grid. Only then can the two's weights be averaged."""
        if self._times_laid != other._times_laid:
            self._regrid(other.grid)
            self.laid_for.copy_(other.laid_for)
            self._times_laid = other._times_laid

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self._times_laid)

    def set_extra_state(self, state: Tensor) -> None:
        self._times_laid = int(state)

    def _regrid(self, grid: Tensor) -> None:
        """A new point gets the weight of the old cells that its own overlaps.

        The logarithm of that sum is not linear in the old logits. It is made so around the `usual`
        weights, at which it is exact, as it is wherever a new cell lies within an old one.
        """
        old, new = _cell_edges(self.grid.double()), _cell_edges(grid.double())
        overlap = new[1:, None].minimum(old[1:]) - new[:-1, None].maximum(old[:-1])  # [new, old]
        usual = self.usual.double().clamp(min=1e-12)
        mass = overlap.clamp(min=0) / old.diff() * usual
        # So that a new point beyond the old ends has a negligible weight, times its distance too.
        for end, distance in ((0, old[0] - new[1:]), (-1, new[:-1] - old[-1])):
            unseen = _UNSEEN * usual[end] / (1 + distance.abs() / new.diff().min())
            mass[:, end] += unseen * (distance >= 0)
        if not self._times_laid:  # nothing was known before the first reward, so all start even
            mass, usual = torch.ones_like(mass), torch.ones_like(usual)
        total = mass.sum(1)
        mixture = mass / total[:, None]
        self.logits.mix(mixture.float(), (total.log() - mixture @ usual.log()).float())
        self.usual.copy_(total / total.sum())
        self.grid.copy_(grid)
        self._times_laid += 1


class MeanGridHead(AdaptiveGridHead):
    """A grid that serves only to learn a mean, and so follows the targets' means alone.

    Targets are made of predictions, so two loops could widen it without end. A grid that reached
    their tails would make the mean noisy, which widens the tails. And a mean that strayed into the
    margin would become a target beyond it, so the mean is held within the targets so far.
    """

    # Near an end, a mean can err only inward, and bootstrapping adds such errors up.
    margin, least_margin = 1.0, 0.6

    def adapt(self, target: Law) -> None:
        means = target.mean()[:, None]
        super().adapt(Law(means, torch.ones_like(means)))

    def mean(self, features: Tensor) -> Tensor:
        return self.held(super().mean(features))

    def held(self, mean: Tensor) -> Tensor:
        return mean.clamp(self.statistics[2], self.statistics[3]).lerp(mean, _LEAK)


class EvenGridHead(MeanGridHead):
    """For rewards of about 1: C51's 51 even points from −10 to 10, until a mean lies beyond them.

    That end then moves out. On Breakout, a finer grid that followed the returns overestimated.
    """

    def __init__(self, features: int, actions: int) -> None:
        super().__init__(features, actions, 51)
        self.grid.copy_(torch.linspace(-10, 10, len(self.grid)))
        self.laid_for[1], self._times_laid = 1, 1

    def held(self, mean: Tensor) -> Tensor:
        """As it is, since this grid is given, and has no margin to stray into."""
        return mean

    @torch.no_grad()
    def end_round(self) -> None:
        low, high, first, last = torch.cat([self.statistics[2:], self.grid[[0, -1]]]).tolist()
        if math.isfinite(high - low) and (low < first or last < high):
            first = _STRETCH * low if low < first else first
            last = _STRETCH * high if last < high else last
            self._regrid(torch.linspace(first, last, len(self.grid)).to(self.grid))


def _cell_edges(grid: Tensor) -> Tensor:
    """[K + 1]: halfway between neighbouring points, and as far beyond the two ends."""
    half = grid.diff() / 2
    return torch.cat([grid[:1] - half[:1], grid[:-1] + half, grid[-1:] + half[-1:]])
