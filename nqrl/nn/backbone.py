"""The trunk that every agent shares: observations in, features out."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from nqrl.accel.dense import Dense
from nqrl.accel.frames import SparseStage, SparseStem, autocast_dtype
from nqrl.errors import InputError
from nqrl.nn.images import Convolutions, Image
from nqrl.scaling import FARTHEST, centre_and_scale
from nqrl.specs import SITUATION, Array, Leaf

_AUTO = Convolutions()
_LEAST_VARIANCE = 1e-12
_FROZEN = 2**62  # a count of batches that marks the statistics as final
_ROUNDING = 2e-7  # the spread, as a share of its mean, that float32 alone gives a constant
_STEADY = 1e-3  # a number that spreads by less than this share of its mean hardly varies


def dense_layers(features: int, hidden: Sequence[int], layer_norm: bool) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, width in pairwise([features, *hidden]):
        layers.append(Dense(inputs, width))
        if layer_norm:
            layers.append(nn.LayerNorm(width))
        layers.append(nn.ReLU(inplace=True))
    return layers


class Backbone(nn.Module):
    """An encoder for each leaf of the observation, then dense layers over them all."""

    def __init__(
        self,
        leaves: Sequence[Leaf],
        hidden: Sequence[int],
        layer_norm: bool,
        images: Convolutions = _AUTO,
        standardize: bool = False,
    ) -> None:
        super().__init__()
        kind = images.backbone
        if kind != "auto" and not any(leaf.kind == "image" for leaf in leaves):
            raise InputError(f"the {kind} backbone is for images, and here are none: use auto")
        encoders = [_encoder(leaf, images, standardize) for leaf in leaves]
        self.encoders = nn.ModuleList(encoders)
        self.dense = dense_layers(sum(x.features for x in encoders), hidden, layer_norm)

    def forward(self, observation: Sequence[Tensor]) -> Tensor:
        """[batch, features]. Under autocast, pixels are cast straight to its dtype."""
        dtype = autocast_dtype(observation[0], torch.float32)
        parts = [encode(x, dtype) for encode, x in zip(self.encoders, observation, strict=True)]
        return self.dense(parts[0] if len(parts) == 1 else torch.cat(parts, 1))


class OwnBackbone(nn.Module):
    """A user's module. It is in training mode only in the pass that learns, as batch norm needs."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Sequence[Tensor]) -> Tensor:
        return self.module.train(torch.is_grad_enabled())(*observation)

    def filters(self) -> list[Tensor]:
        """Muon's: those of its sparse layers, if it has a layer norm to undo their growth."""
        layers = list(self.modules())
        if not any(isinstance(layer, nn.LayerNorm) for layer in layers):
            return []
        return [layer.weight for layer in layers if isinstance(layer, SparseStem | SparseStage)]


def _encoder(leaf: Leaf, images: Convolutions, standardize: bool) -> "Image | _Vector | _Category":
    if leaf.kind == "image":
        return Image(leaf, images)
    if leaf.kind == "category":
        return _Category(leaf)
    return Standardized(leaf) if standardize or leaf is SITUATION else _Vector(leaf)


class _Vector(nn.Module):
    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.scale = leaf.scale
        self.features = prod(leaf.shape)

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x.reshape(-1, self.features).to(dtype) * self.scale


class Statistics(NamedTuple):
    """Of each number of a vector. No outlier decides them."""

    mean: Tensor
    variance: Tensor
    quartiles: Tensor  # [2, numbers]: the lower and the upper

    @classmethod
    def of(cls, rows: Array, scale: float) -> Self:
        """From [rows, ...] observations, which the network multiplies by `scale`."""
        x = rows.reshape(len(rows), -1).astype(float) * scale
        mean, spread = centre_and_scale(x, np.ones(len(x)))
        parts = mean, np.where(np.ptp(x, 0) > 0, spread**2, 0), np.quantile(x, [0.25, 0.75], 0)
        return cls(*(torch.from_numpy(part).float() for part in parts))


class Standardized(_Vector):
    """Its statistics are those of all the batches that it has learned from.

    Nothing has been learned of a number that never varied, so a change in it is ignored.
    """

    mean: Tensor
    variance: Tensor
    batches: Tensor

    def __init__(self, leaf: Leaf) -> None:
        super().__init__(leaf)
        self.register_buffer("mean", torch.zeros(self.features))
        self.register_buffer("variance", torch.ones(self.features))
        self.register_buffer("batches", torch.zeros((), dtype=torch.int64))

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = super().forward(x, torch.float32)
        if self.training and torch.is_grad_enabled():
            share = (self.batches < _FROZEN) / self.batches.add_(1)
            mean = (x - x[0]).mean(0).add_(x[0])  # which is exact for a constant
            between = (1 - share) * (mean - self.mean).square()
            self.variance.lerp_((x - mean).square().mean(0) + between, share)
            self.mean.lerp_(mean, share)
        spread = self.variance.clamp(min=_LEAST_VARIANCE).sqrt()
        z = (x - self.mean) / spread
        near = z.clamp(-FARTHEST, FARTHEST)
        varied = spread > self.mean.abs().mul_(_ROUNDING).add_(_LEAST_VARIANCE**0.5)
        return near.where(varied | (near == z), 0).to(dtype)

    def fit(self, statistics: Statistics, freeze: bool) -> None:
        """Take the statistics of the numbers that are now on another scale.

        The weights after this encoder rely on the others. Under `freeze` no later batch changes
        any, so an encoder that has yet to learn takes them all.
        """
        mean, variance, quartiles = (part.to(self.mean.device) for part in statistics)
        far = ((quartiles - self.mean).square() > (FARTHEST / 2) ** 2 * self.variance).any(0)
        shrunk = (variance > 0) & (variance * FARTHEST**4 < self.variance)
        grown = variance > FARTHEST**4 * self.variance
        taken = far | shrunk | grown
        if freeze:
            taken |= self.batches == 0
            self.batches.fill_(_FROZEN)
        self.mean.copy_(mean.where(taken, self.mean))
        self.variance.copy_(variance.where(taken, self.variance))

    def take_statistics(self, other: "Standardized") -> None:
        """Those of the numbers that hardly vary, which are not to be averaged.

        A float32 average stalls short of its goal, and their tiny spread would magnify that gap.
        """
        steady = other.variance < (_STEADY * other.mean).square()
        self.mean.copy_(other.mean.where(steady, self.mean))
        self.variance.copy_(other.variance.where(steady, self.variance))


class _Category(nn.Module):
    """One-hot vectors, side by side."""

    offsets: Tensor

    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        sizes = torch.tensor(leaf.sizes)
        offsets = sizes.cumsum(0) - sizes - torch.tensor(leaf.starts)
        self.register_buffer("offsets", offsets, persistent=False)
        self.features = sum(leaf.sizes)

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        hot = x.reshape(-1, len(self.offsets)) + self.offsets
        return x.new_zeros((x.shape[0], self.features), dtype=dtype).scatter_(1, hot, 1)
