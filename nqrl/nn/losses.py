"""The losses of `nqrl.functional`, as the parts of an agent.

Each takes a prediction, [batch] actions and a target of [batch, J] points y with weights w.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from nqrl import functional
from nqrl.functional.projections import slice_means
from nqrl.nn.heads import Prediction
from nqrl.nn.law import Law

_SHAPE_WEIGHT = 3.2  # of the atoms' mean quantile loss, beside the cross-entropy of the mean
_MEAN_WEIGHT = 0.025  # of the mean's squared error, for each atom


@dataclass(frozen=True)
class Fit:
    """How far each row is from its target."""

    loss: Tensor
    """[batch]. An update descends its mean, weighted by the batch's `weight`."""
    priority: Tensor
    """[batch] values of at least 0, by which prioritized replay draws these rows again."""
    logs: Mapping[str, Tensor] = field(default_factory=dict)
    """Tensors of any shape. TensorBoard gets their means as train/<name>."""


def quantile_loss(
    prediction: Prediction,
    action: Tensor,
    target: Law,
    kappa: float = 1.0,
    *,
    exact_mean: bool = False,
) -> Fit:
    """Quantile regression (Dabney et al., 2018), of the [batch, K] atoms of the actions.

    The loss and the priority are `nqrl.functional.quantile_loss`, with the Huber width `kappa`.
    For a `Rescaled` head they are in its running unit, and the loss trains its mean too.

    `exact_mean` is for any other head of fixed levels. That loss then moves the atoms only about
    their mean Q, and gains K (Q − Σⱼ wⱼ yⱼ)² / 4, which weighs a small error as `kappa` 1 does.
    """
    law = prediction.law(action)
    if "standard" in law.extras or not exact_mean:
        return quantile_fit(law, target, kappa)
    if law.levels is not None and law.levels.dim() > 1:
        raise TypeError("exact_mean needs a head whose levels are the same in every row")
    value = law.mean()
    shape = replace(law, atoms=law.atoms + (value.detach() - value)[:, None])
    fit = quantile_fit(shape, target, kappa)
    return replace(fit, loss=fit.loss + law.atoms.shape[-1] / 4 * (value - target.mean()).square())


def quantile_fit(law: Law, target: Law, kappa: float) -> Fit:
    """Of [batch, K] atoms, and of what a `Rescaled` head has put in their `extras`."""
    if law.levels is None:
        raise TypeError("quantile_loss needs a head whose Law has levels")
    atoms, points, extras, count = law.atoms, target.atoms, law.extras, law.atoms.shape[-1]
    if "standard" in extras:
        atoms, points = extras["standard"], (points - extras["shift"]) / extras["scale"]
    loss = functional.quantile_loss(atoms, law.levels, points, target.weights, kappa)
    priority = loss.detach()
    if "grid" in extras:
        mass = _projection_of_equal_mean(target, extras["grid"])
        loss = loss * (_SHAPE_WEIGHT / count) - (mass * extras["log_weights"]).sum(-1)
    if "correction" in extras:  # [batch, N], where the atoms pool N equal critics
        critics = extras["correction"].shape[-1]
        means = (atoms.detach() * law.weights).view(len(atoms), critics, -1).sum(-1)
        missed = functional.mean(points, target.weights)[:, None].sub(means, alpha=critics)
        error = mse_loss(extras["correction"], missed, reduction="none")
        loss = loss.add(error.sum(-1), alpha=_MEAN_WEIGHT * count / critics)
    return Fit(loss, priority)


def _projection_of_equal_mean(target: Law, grid: Tensor) -> Tensor:
    """[batch, K] weights on the grid. A tail beyond an end is cut there, which shifts the mean, so
    weight then moves to that end until the mean is the target's again.
    """
    mass = functional.categorical_projection(target.atoms, grid, target.weights)
    ends, mean = slice(None, None, len(grid) - 1), (mass @ grid)[:, None]
    moved = ((target.mean()[:, None] - mean) / (grid[ends] - mean)).nan_to_num().clamp(0, 1)
    mass = mass * (1 - moved.sum(-1, keepdim=True))
    mass[:, ends] += moved
    return mass


def atomic_loss(prediction: Prediction, action: Tensor, target: Law) -> Fit:
    """Moves each atom of an `AtomicHead` to the mean of its slice (Achab, 2020), a W2 projection.

    The loss is that of `nqrl.functional.atomic_loss`, and the priority is the atoms' mean absolute
    error. Both are in the head's running unit.
    """
    law = prediction.law(action)
    if "boundaries" not in law.extras:
        raise TypeError("atomic_loss needs a head whose Law has boundaries")
    scale, count = law.extras["scale"], law.atoms.shape[-1]
    means, check_loss = slice_means(
        target.atoms, target.weights, law.extras["boundaries"], law.weights
    )
    error = (law.atoms - means.detach()) / scale
    weighted = error * law.weights
    loss = (weighted * error).sum(-1) * (count / 2) + check_loss / scale
    return Fit(loss, weighted.detach().abs().sum(-1))


def categorical_loss(prediction: Prediction, action: Tensor, target: Law) -> Fit:
    """C51's cross-entropy (Bellemare et al., 2017), with the target projected on the grid:

        −Σₖ mₖ ln pₖ

    p are the [batch, K] weights of the actions on a rising grid, and m is the target's
    `categorical_projection`. The loss is [batch], and the priority is KL(m ‖ p).
    """
    law = prediction.law(action)
    if "log_weights" not in law.extras or "standard" in law.extras:
        raise TypeError("categorical_loss needs a head whose Law has log_weights")
    grid = law.atoms[0]
    mass = functional.categorical_projection(target.atoms, grid, target.weights)
    loss = -(mass * law.extras["log_weights"]).sum(-1)
    divergence = (loss.detach() + mass.xlogy(mass).sum(-1)).clamp(min=0)
    beyond = (grid[0] - target.atoms).maximum(target.atoms - grid[-1])
    off_grid = (beyond > 1e-3 * (grid[1] - grid[0])) * target.weights
    return Fit(loss, divergence, {"off_grid": off_grid.sum(-1)})


def huber_loss(prediction: Prediction, action: Tensor, target: Law, kappa: float = 1.0) -> Fit:
    """DQN's loss (Mnih et al., 2015), of the error δ = Q(x, a) − Σⱼ wⱼ yⱼ between the two means:

        δ² / 2 where |δ| ≤ κ, and κ (|δ| − κ/2) beyond

    A `kappa` of 0 makes it δ² / 2 throughout. `action` is [batch], and y and w are the target's
    [batch, J] atoms and weights. The loss is [batch], and the priority is |δ|. For a `Rescaled`
    head, δ is in its running unit.
    """
    law, goal = prediction.law(action), target.mean()
    value = law.mean()
    if "standard" in law.extras:
        value, goal = value / law.extras["scale"], goal / law.extras["scale"]
    loss = torch.nn.functional.huber_loss(value, goal, reduction="none", delta=kappa or 1e30)
    return Fit(loss, (value.detach() - goal).abs())


@torch.no_grad()
def absolute_error(prediction: Prediction, action: Tensor, target: Law) -> Tensor:
    """[batch]: the mean of |y − θ| over the pairs of a target's point and a predicted atom.

    It is in the head's running unit, if there is one.
    """
    law, unit = prediction.law(action), prediction.head.unit()
    errors = (target.atoms[:, None] - law.atoms[..., None]).abs()  # [batch, K, J]
    error = ((errors * target.weights.unsqueeze(-2)).sum(-1) * law.weights).sum(-1)
    return error if unit is None else error / unit


def conservative_penalty(
    prediction: Prediction, action: Tensor, mask: Tensor | None, unit: Tensor | None = None
) -> Tensor:
    """CQL's (Kumar et al., 2020) ln Σ_b exp Q(x, b) − Q(x, a), [batch], over the allowed actions b.

    It lowers the values of actions that are not in the log. Q is measured in the `unit`.
    """
    values = prediction.mean() if unit is None else prediction.mean() / unit
    allowed = values if mask is None else values.masked_fill(~mask, -torch.inf)
    return cross_entropy(allowed, action, reduction="none")
