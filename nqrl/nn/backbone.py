"""The trunk that every agent shares: observations in, features out."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor, nn

from nqrl.interface import Leaf

# Each convolution as (filters, kernel, stride).
_NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_MINATAR = ((16, 3, 1),)
_NATURE_MIN_SIDE = 36  # a smaller image would vanish in its strides


class Backbone(nn.Module):
    """An encoder for each leaf of the observation, then dense layers over them all."""

    def __init__(self, leaves: Sequence[Leaf], hidden: Sequence[int], layer_norm: bool) -> None:
        super().__init__()
        encoders = [_ENCODERS[leaf.kind](leaf) for leaf in leaves]
        self.encoders = nn.ModuleList(encoders)
        self.dense = nn.Sequential()
        self.features = sum(encoder.features for encoder in encoders)
        for width in hidden:
            self.dense.append(nn.Linear(self.features, width))
            if layer_norm:
                self.dense.append(nn.LayerNorm(width))
            self.dense.append(nn.ReLU(inplace=True))
            self.features = width

    def forward(self, observation: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
        """[batch, features]. Pixels are cast straight to `dtype`, the one in use."""
        parts = [encode(x, dtype) for encode, x in zip(self.encoders, observation, strict=True)]
        return self.dense(parts[0] if len(parts) == 1 else torch.cat(parts, 1))


def uses_nature_cnn(leaf: Leaf) -> bool:
    return leaf.kind == "image" and min(_image_shape(leaf)[1:]) >= _NATURE_MIN_SIDE


def _image_shape(leaf: Leaf) -> tuple[int, ...]:
    """(channels, height, width)"""
    return (leaf.shape[2], *leaf.shape[:2]) if leaf.channels_last else (1, *leaf.shape)[-3:]


class _Image(nn.Module):
    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.leaf = leaf
        self.convolutions = nn.Sequential()
        channels, *sides = self.shape = _image_shape(leaf)
        for filters, kernel, stride in _NATURE if uses_nature_cnn(leaf) else _MINATAR:
            self.convolutions.append(nn.Conv2d(channels, filters, kernel, stride))
            self.convolutions.append(nn.ReLU(inplace=True))
            channels, sides = filters, [(side - kernel) // stride + 1 for side in sides]
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.features = channels * prod(sides)

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = x.permute(0, 3, 1, 2) if self.leaf.channels_last else x.view(-1, *self.shape)
        x = x.to(dtype, memory_format=torch.channels_last, copy=True).mul_(self.leaf.scale)
        return self.convolutions(x).permute(0, 2, 3, 1).flatten(1)  # in memory order: no copy


class _Vector(nn.Module):
    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.scale = leaf.scale
        self.features = prod(leaf.shape)

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x.reshape(-1, self.features).to(dtype) * self.scale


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
        hot = x.reshape(len(x), -1) + self.offsets
        return x.new_zeros((len(x), self.features), dtype=dtype).scatter_(1, hot, 1)


_ENCODERS: dict[str, type[_Image | _Vector | _Category]] = {
    "image": _Image,
    "vector": _Vector,
    "category": _Category,
}
