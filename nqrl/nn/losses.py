"""Losses move the predicted law of each row's action toward a target law."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from nqrl.nn import quantile_regression
from nqrl.nn.heads import Prediction
from nqrl.nn.law import Law


@dataclass(frozen=True)
class Fit:
    """How far each row is from its target."""

    loss: Tensor  # [batch]
    priority: Tensor  # [batch], at least 0
    logs: Mapping[str, Tensor] = field(default_factory=dict)  # means go to train/<name>


def quantile_loss(prediction: Prediction, action: Tensor, target: Law, kappa: float = 1.0) -> Fit:
    """Quantile regression, which projects in W1, with Huber smoothing of width `kappa`."""
    return quantile_fit(prediction.law(action), target, kappa)


def quantile_fit(law: Law, target: Law, kappa: float) -> Fit:
    """Of [batch, K] atoms. With a `kappa` of 0 it is the check loss, summed over the levels."""
    if law.levels is None:
        raise TypeError("quantile_loss needs a head whose law has levels")
    atoms = law.atoms.detach()
    loss, gradient = quantile_regression.fastest_form(atoms, law.levels, target, kappa)
    # The second term is zero. It hands the closed-form gradient to autograd.
    return Fit(loss + (gradient * (law.atoms - atoms)).sum(-1), loss)


def atomic_loss(prediction: Prediction, action: Tensor, target: Law) -> Fit:
    """Moves each atom of an `AtomicHead` to the mean of its slice, which projects in W2.

    Where boundary q is the quantile at τ, τq − E(q − y)₊ is on average the total of the lowest
    τ of the mass. The differences of those totals are the slices.
    """
    law = prediction.law(action)
    if "boundaries" not in law.extras:
        raise TypeError("atomic_loss needs a head whose law has boundaries")
    boundaries, scale, count = law.extras["boundaries"], law.extras["scale"], law.atoms.shape[-1]
    levels = torch.arange(1, count, device=action.device) / count
    mean = target.mean()[:, None]  # all is measured from here, or float32 would cancel
    shortfall = (boundaries[..., None] - target.atoms[:, None]).relu()  # [batch, N − 1, J]
    totals = levels * (boundaries - mean) - (shortfall * target.weights.unsqueeze(-2)).sum(-1)
    slices = mean + count * functional.pad(totals.detach(), (1, 1)).diff()
    error = (law.atoms - slices) / scale
    check_loss = -totals.sum(-1) / scale
    return Fit(error.square().sum(-1) / 2 + check_loss, error.detach().abs().mean(-1))


def categorical_loss(prediction: Prediction, action: Tensor, target: Law) -> Fit:
    """Cross-entropy against the target, with each point shared between its two neighbours."""
    law = prediction.law(action)
    if "log_weights" not in law.extras:
        raise TypeError("categorical_loss needs a head whose law has log_weights")
    grid, last = law.atoms[0], law.atoms.shape[-1] - 1
    free = (target.atoms - grid[0]) * (last / (grid[-1] - grid[0]))
    place = free.clamp(0, last)
    below = place.long().clamp(0, last - 1)
    moved = target.weights * (place - below)
    mass = torch.zeros_like(law.weights).scatter_add_(1, below, target.weights - moved)
    mass.scatter_add_(1, below + 1, moved)
    loss = -(mass * law.extras["log_weights"]).sum(-1)
    divergence = (loss.detach() + mass.xlogy(mass).sum(-1)).clamp(min=0)
    off_grid = (((free - place).abs() > 1e-3) * target.weights).sum(-1)
    return Fit(loss, divergence, {"off_grid": off_grid})


def huber_loss(prediction: Prediction, action: Tensor, target: Law, kappa: float = 1.0) -> Fit:
    """Of the means alone: squared up to an error of `kappa`, or throughout where that is 0."""
    value, goal = prediction.law(action).mean(), target.mean()
    loss = functional.huber_loss(value, goal, reduction="none", delta=kappa or 1e30)
    return Fit(loss, (value.detach() - goal).abs())


def conservative_penalty(prediction: Prediction, action: Tensor, mask: Tensor | None) -> Tensor:
    """[batch]: CQL's (Kumar et al., 2020), which lowers the values of actions not in the log."""
    values = prediction.mean()
    allowed = values if mask is None else values.masked_fill(~mask, -torch.inf)
    return functional.cross_entropy(allowed, action, reduction="none")
