"""The convolutions that turn an image into features.

- `nature` is DQN's (Mnih et al., 2015), and `small` data-efficient Rainbow's (van Hasselt et al.,
  2019). A small image, such as MinAtar's, gets a single 3 × 3 convolution in their place.
- `impala` is the residual network of Espeholt et al., 2018, with the options of Clark et al., 2025.
- `slim` and `pyramid` are cheap ones for a CPU, which see the changes between frames. The pyramid
  pools after each convolution, so what it learns in one place on the screen holds in the others.
  `multiscale` is a pyramid whose last two maps are both read, which also tells where things are.
- `pooled` pools likewise for a small board of cells, with a single convolution.
"""

from collections import OrderedDict
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nqrl.accel.boards import BoardConv2d, PooledConv2d
from nqrl.accel.frames import Pixels, SparseStage, SparseStem
from nqrl.errors import InputError
from nqrl.specs import LARGE_SIDE, Leaf

PYRAMIDS = ("pyramid", "multiscale")
OF_MOTION = ("slim", *PYRAMIDS)
_IMPALA = (16, 32, 32)  # the filters of each stage
_PLAIN_LAYERS: dict[type, int] = {SparseStem: 2, SparseStage: 3}  # how many each stands for


@dataclass(frozen=True)
class Convolutions:
    """The config keys that choose them."""

    backbone: str = "auto"
    impala_width: int = 1
    impala_pool: int | None = None
    spectral_norm: bool = False


class Image(nn.Module):
    def __init__(self, leaf: Leaf, config: Convolutions) -> None:
        super().__init__()
        self.leaf, self.shape = leaf, leaf.image_shape
        self.convolutions = _convolutions(leaf, config)
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        first = next(self.convolutions.children())
        takes_booleans = isinstance(first, BoardConv2d | PooledConv2d) and leaf.scale == 1
        is_raw = isinstance(first, SparseStem) or (takes_booleans and leaf.dtype == "bool")
        self.pixels = None if is_raw else Pixels(leaf.scale)
        with torch.no_grad():
            blank = torch.zeros(1, *leaf.shape, dtype=getattr(torch, leaf.dtype))
            self.features: int = self(blank, torch.float32).numel()

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = (x.movedim(-1, -3) if self.leaf.channels_last else x).reshape(-1, *self.shape)
        if self.pixels:
            x = self.pixels(x, dtype)
        return _flat(self.convolutions(x))


def _convolutions(leaf: Leaf, config: Convolutions) -> nn.Module:
    backbone, channels = config.backbone, leaf.image_shape[0]
    if backbone in OF_MOTION and not (leaf.is_large_image and leaf.dtype == "uint8"):
        raise InputError(
            f"the {backbone} backbone is for frames of bytes, with sides of {LARGE_SIDE} or more: "
            "use --backbone auto"
        )
    if backbone == "pooled" and leaf.is_large_image:
        raise InputError(
            f"the pooled backbone is for boards with a side under {LARGE_SIDE}: "
            "use --backbone multiscale"
        )
    match backbone:
        case "pooled":
            return _Pooled(channels)
        case "impala":
            return _impala(channels, config)
        case _ if not leaf.is_large_image:
            return nn.Sequential(BoardConv2d(channels, 16), nn.ReLU(True))
        case "pyramid" | "multiscale":
            stem = _for_motion(SparseStem(channels, 16, leaf.scale))
            stages = (_for_motion(SparseStage(*sizes)) for sizes in ((16, 32), (32, 48), (48, 96)))
            kind = nn.Sequential if backbone == "pyramid" else _Scales
            return _numbered(stem, *stages, kind=kind)
        case "slim":
            stem = _for_motion(SparseStem(channels, 16, leaf.scale))
            return _numbered(stem, _for_motion(nn.Conv2d(16, 32, 4, 2)), nn.ReLU(True))
        case "small":
            first, second = nn.Conv2d(channels, 32, 5, 5), nn.Conv2d(32, 64, 5, 5)
            return nn.Sequential(first, nn.ReLU(True), second, nn.ReLU(True))
    return _nature(leaf)


def _nature(leaf: Leaf) -> nn.Sequential:
    """Four channels of bytes are taken for a stack of frames, in which little moves."""
    channels = leaf.image_shape[0]
    if channels == 4 and leaf.dtype == "uint8":
        stem: list[nn.Module] = [SparseStem(channels, 32, leaf.scale, motion=False)]
    else:
        stem = [nn.Conv2d(channels, 32, 8, 4), nn.ReLU(True)]
    second, third = nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)
    return _numbered(*stem, second, nn.ReLU(True), third, nn.ReLU(True))


def _numbered(*layers: nn.Module, kind: type[nn.Sequential] = nn.Sequential) -> nn.Sequential:
    """A sparse layer takes up the numbers of all the plain layers that it stands for.

    So a parameter's name in a checkpoint is the same, however its convolution is computed.
    """
    named, number = OrderedDict[str, nn.Module](), 0
    for layer in layers:
        named[str(number)] = layer
        number += _PLAIN_LAYERS.get(type(layer), 1)
    return kind(named)


def _for_motion(convolution: nn.Conv2d) -> nn.Conv2d:
    """With new weights, as torch's own biases would drown the few pixels that move."""
    nn.init.kaiming_normal_(convolution.weight)
    nn.init.zeros_(convolution.get_parameter("bias"))
    return convolution


class _Scales(nn.Sequential):
    """The maps of its last two layers, side by side."""

    def forward(self, x: Tensor) -> Tensor:
        """[batch, features, 1, 1]. Each is normalised, since each layer magnifies under Muon."""
        *earlier, last = self
        for layer in earlier:
            x = layer(x)
        maps = [_flat(x), _flat(last(x))]
        features = torch.cat([functional.layer_norm(each, each.shape[1:]) for each in maps], 1)
        return features[:, :, None, None]


def _flat(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1)  # in memory order: no copy


class _Pooled(nn.Module):
    """Each 3 × 3 pattern's strongest match in each ninth of the board, and in all of it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = convolution = PooledConv2d(channels, 32)
        spread = (8 / (9 * channels)) ** 0.5  # wide, as most cells are empty
        nn.init.normal_(convolution.weight, std=spread)
        nn.init.zeros_(convolution.get_parameter("bias"))

    def forward(self, x: Tensor) -> Tensor:
        """[batch, features, 1, 1]. The whole board's weighs as much as the nine parts together."""
        parts = self.convolution(x).relu()
        whole = 3 * functional.max_pool2d(parts, 3)
        return torch.cat([_flat(parts), _flat(whole)], 1)[:, :, None, None]


def _impala(channels: int, config: Convolutions) -> nn.Sequential:
    layers = nn.Sequential()
    for filters in (config.impala_width * each for each in _IMPALA):
        layers.extend([nn.Conv2d(channels, filters, 3, padding=1), nn.MaxPool2d(3, 2, 1)])
        layers.extend(_Residual(filters, config.spectral_norm) for _ in range(2))
        channels = filters
    layers.append(nn.ReLU())
    return layers.append(nn.AdaptiveMaxPool2d(config.impala_pool)) if config.impala_pool else layers


class _Residual(nn.Module):
    def __init__(self, filters: int, spectral_norm: bool) -> None:
        super().__init__()
        kind = SpectralConv2d if spectral_norm else nn.Conv2d
        self.first, self.second = (kind(filters, filters, 3, padding=1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x.relu()).relu_())


class SpectralConv2d(nn.Conv2d):
    """A convolution whose weights are divided by their top singular value (Miyato et al., 2018).

    Each pass that learns refines that estimate by one power iteration. torch's own version does
    so in every pass of a network in training mode, which would include acting.
    """

    left: Tensor  # [filters], the top left singular vector

    def __init__(self, channels: int, filters: int, kernel: int, padding: int) -> None:
        super().__init__(channels, filters, kernel, padding=padding)
        top = torch.linalg.svd(self.weight.detach().flatten(1), full_matrices=False).U[:, 0]
        self.register_buffer("left", top.clone())

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            matrix = self.weight.flatten(1)
            if torch.is_grad_enabled():
                known = matrix.detach()
                self.left.copy_(functional.normalize(known @ (self.left @ known), dim=0))
            # An average of networks holds an average of unit vectors, which is shorter.
            weight = self.weight / (functional.normalize(self.left.clone(), dim=0) @ matrix).norm()
        return functional.conv2d(x, weight, self.bias, padding=self.padding)
