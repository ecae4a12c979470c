"""The trunk that every agent shares: observations in, features out."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor, nn

from nqrl.errors import InputError
from nqrl.interface import Leaf
from nqrl.nn.dense import Dense

# Each convolution as (filters, kernel, stride).
_NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_DATA_EFFICIENT = ((32, 5, 5), (64, 5, 5))
_MINATAR = ((16, 3, 1),)
_IMPALA = (16, 32, 32)  # the filters of each stage
_LARGE_SIDE = 36  # a smaller image would vanish in the Nature CNN's strides


class Backbone(nn.Module):
    """An encoder for each leaf of the observation, then dense layers over them all."""

    def __init__(
        self, leaves: Sequence[Leaf], hidden: Sequence[int], layer_norm: bool, kind: str = "auto"
    ) -> None:
        super().__init__()
        if kind != "auto" and not any(leaf.kind == "image" for leaf in leaves):
            raise InputError(f"the {kind} backbone is for images, and here are none: use auto")
        encoders = [_encoder(leaf, kind) for leaf in leaves]
        self.encoders = nn.ModuleList(encoders)
        self.dense = nn.Sequential()
        features = sum(encoder.features for encoder in encoders)
        for width in hidden:
            self.dense.append(Dense(features, width))
            if layer_norm:
                self.dense.append(nn.LayerNorm(width))
            self.dense.append(nn.ReLU(inplace=True))
            features = width

    def forward(self, observation: Sequence[Tensor]) -> Tensor:
        """[batch, features]. Under autocast, pixels are cast straight to its dtype."""
        device = observation[0].device.type
        mixed = torch.is_autocast_enabled(device)
        dtype = torch.get_autocast_dtype(device) if mixed else torch.float32
        parts = [encode(x, dtype) for encode, x in zip(self.encoders, observation, strict=True)]
        return self.dense(parts[0] if len(parts) == 1 else torch.cat(parts, 1))


class OwnBackbone(nn.Module):
    """A user's module. It is in training mode only in the pass that learns, as batch norm needs."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Sequence[Tensor]) -> Tensor:
        return self.module.train(torch.is_grad_enabled())(*observation)


def is_large_image(leaf: Leaf) -> bool:
    return leaf.kind == "image" and min(_image_shape(leaf)[1:]) >= _LARGE_SIDE


def _encoder(leaf: Leaf, kind: str) -> "_Image | _Vector | _Category":
    if leaf.kind != "image":
        return _Vector(leaf) if leaf.kind == "vector" else _Category(leaf)
    channels, layers = _image_shape(leaf)[0], nn.Sequential()
    if kind == "impala":
        for filters in _IMPALA:
            layers.extend([nn.Conv2d(channels, filters, 3, padding=1), nn.MaxPool2d(3, 2, 1)])
            layers.extend([_Residual(filters), _Residual(filters)])
            channels = filters
        return _Image(leaf, layers.append(nn.ReLU()))
    large = _DATA_EFFICIENT if kind == "small" else _NATURE
    for filters, kernel, stride in large if is_large_image(leaf) else _MINATAR:
        layers.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU(inplace=True)])
        channels = filters
    return _Image(leaf, layers)


def _image_shape(leaf: Leaf) -> tuple[int, ...]:
    """(channels, height, width). A stack of frames has the channels of them all."""
    sides = leaf.shape[-3:-1] if leaf.channels_last else leaf.shape[-2:]
    return prod(leaf.shape) // prod(sides), *sides


class _Residual(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(filters, filters, 3, padding=1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x.relu()).relu_())


class _Image(nn.Module):
    def __init__(self, leaf: Leaf, convolutions: nn.Sequential) -> None:
        super().__init__()
        self.leaf, self.shape, self.convolutions = leaf, _image_shape(leaf), convolutions
        self.scale = torch.tensor(leaf.scale)  # a graph would round a plain number to bfloat16
        convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.features: int = convolutions(torch.zeros(1, *self.shape)).numel()

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = (x.movedim(-1, -3) if self.leaf.channels_last else x).reshape(len(x), *self.shape)
        if x.is_cpu and x.dtype == torch.uint8 and self.shape[0] == 4 and x.is_contiguous():
            x = _interleaved(x)
        x = x.to(dtype, memory_format=torch.channels_last, copy=True).mul_(self.scale)
        return self.convolutions(x).permute(0, 2, 3, 1).flatten(1)  # in memory order: no copy


def _interleaved(frames: Tensor) -> Tensor:
    """[batch, 4, height, width] bytes, laid out channels-last.

    On a CPU torch transposes a byte at a time. Packing each pixel into an int32 is vectorised.
    """
    packed = frames[:, 0].int()
    for index in (1, 2, 3):
        packed.add_(frames[:, index].int(), alpha=256**index)
    return packed.unsqueeze(-1).view(torch.uint8).permute(0, 3, 1, 2)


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
