"""The convolutions that turn an image into features.

- `nature` is DQN's (Mnih et al., 2015), and `small` data-efficient Rainbow's (van Hasselt et al.,
  2019). A small image, such as MinAtar's, gets a single 3 × 3 convolution in their place.
- `impala` is the residual network of Espeholt et al., 2018, with the options of Clark et al., 2025.
- `slim` and `pyramid` are cheap ones for a CPU, which see the changes between frames. The pyramid
  pools after each convolution, so what it learns in one place on the screen holds in the others.
- `pooled` does the same for a small board of cells, with a single convolution.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nqrl.accel import frames, kernels
from nqrl.accel.boards import BoardConv2d, PooledConv2d
from nqrl.errors import InputError
from nqrl.specs import LARGE_SIDE, Leaf

# Each convolution as (filters, kernel, stride).
_NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_PLANS = {
    "slim": ((16, 8, 4), (32, 4, 2)),
    "pyramid": ((16, 8, 4),),
    "small": ((32, 5, 5), (64, 5, 5)),
}
# The filters of each stage that pools.
_PYRAMID = (32, 48, 96)
_IMPALA = (16, 32, 32)
_MOTION_GAIN = 4


@dataclass(frozen=True)
class Convolutions:
    """The config keys that choose them."""

    backbone: str = "auto"
    impala_width: int = 1
    impala_pool: int | None = None
    spectral_norm: bool = False


class Image(nn.Module):
    def __init__(self, leaf: Leaf, chosen: Convolutions) -> None:
        super().__init__()
        self.leaf, self.shape = leaf, leaf.image_shape
        self.motion = chosen.backbone in ("slim", "pyramid")
        if self.motion and not (leaf.is_large_image and leaf.dtype == "uint8"):
            raise InputError(
                f"the {chosen.backbone} backbone is for frames of bytes, with sides of "
                f"{LARGE_SIDE} or more: use --backbone auto"
            )
        if chosen.backbone == "pooled" and leaf.is_large_image:
            raise InputError(
                f"the pooled backbone is for boards with a side under {LARGE_SIDE}: "
                "use --backbone pyramid"
            )
        # A tensor, since a graph would round a plain number to bfloat16.
        self.scale = torch.tensor(leaf.scale)
        if chosen.backbone == "pooled":
            self.convolutions: nn.Module = _Pooled(self.shape[0])
        elif chosen.backbone == "impala":
            self.convolutions = _impala(self.shape[0], chosen)
        elif leaf.is_large_image:
            self.convolutions = self._plain(chosen)
        else:
            self.convolutions = nn.Sequential(BoardConv2d(self.shape[0], 16), nn.ReLU(True))
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The layers that a CPU's sparse kernels compute, as they print. A user may change them.
        self._sparse, self.board = "", False  # for the pass below, so that it compiles nothing
        with torch.no_grad():
            blank = torch.zeros(1, *leaf.shape, dtype=getattr(torch, leaf.dtype))
            self.features: int = self(blank, torch.float32).numel()
        self.board = not leaf.is_large_image and chosen.backbone != "impala" and leaf.scale == 1
        nature = chosen.backbone in ("auto", "nature") and leaf.is_large_image
        if chosen.backbone == "pyramid" or (nature and self.shape[0] == 4):
            self._sparse = str(self.convolutions)

    def forward(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        x = (x.movedim(-1, -3) if self.leaf.channels_last else x).reshape(-1, *self.shape)
        return self._convolved(x, dtype).permute(0, 2, 3, 1).flatten(1)  # in memory order: no copy

    def _convolved(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        layers = self.convolutions
        if self.board and x.dtype == torch.bool:  # which its convolution takes as it is
            return layers(x)
        if self._sparse and frames.takes(x, layers) and self._sparse == str(layers):
            weight, *others = layers.parameters()
            if self.motion:
                return frames.convolve(x, self.leaf.scale, _MOTION_GAIN, [weight, *others])
            if dtype == torch.float32:  # the Nature CNN, of which only the first layer is sparse
                x = frames.convolve(x, self.leaf.scale, 1, [frames.for_changes(weight), others[0]])
                return nn.Sequential(*[*layers.children()][2:])(x)
        if kernels.serves(x) and x.dtype == torch.uint8 and self.shape[0] == 4:
            x = kernels.pixels(x, self.leaf.scale, _MOTION_GAIN * self.motion).to(dtype)
        else:
            x = _motion(x.short()) if self.motion else x
            x = x.to(dtype, memory_format=torch.channels_last, copy=True).mul_(self.scale)
        return layers(x)

    def _plain(self, chosen: Convolutions) -> nn.Sequential:
        channels, layers = self.shape[0], nn.Sequential()
        for filters, kernel, stride in _PLANS.get(chosen.backbone, _NATURE):
            layers.extend([self._convolution(channels, filters, kernel, stride), nn.ReLU(True)])
            channels = filters
        for filters in _PYRAMID if chosen.backbone == "pyramid" else ():
            convolution = self._convolution(channels, filters, 3, 1, padding=1)
            layers.extend([convolution, nn.MaxPool2d(3, 2, 1), nn.ReLU(True)])
            channels = filters
        return layers

    def _convolution(
        self, channels: int, filters: int, kernel: int, stride: int, padding: int = 0
    ) -> nn.Conv2d:
        convolution = nn.Conv2d(channels, filters, kernel, stride, padding)
        if self.motion:  # torch's own biases would drown the few pixels that move
            nn.init.kaiming_normal_(convolution.weight)
            nn.init.zeros_(convolution.get_parameter("bias"))
        return convolution


class _Pooled(nn.Module):
    """Each 3 × 3 pattern's strongest match in each ninth of the board, and in all of it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = convolution = PooledConv2d(channels, 32)
        spread = (8 / (9 * channels)) ** 0.5  # wide, as most cells are empty
        nn.init.normal_(convolution.weight, std=spread)
        nn.init.zeros_(convolution.get_parameter("bias"))

    def forward(self, x: Tensor) -> Tensor:
        """[batch, filters, 10, 1]. The whole board's weighs as much as the nine parts together."""
        parts = self.convolution(x).relu()
        whole = 3 * functional.max_pool2d(parts, 3)
        cells = [each.permute(0, 2, 3, 1).flatten(1, 2) for each in (parts, whole)]
        return torch.cat(cells, 1)[:, :, None].permute(0, 3, 1, 2)


def _impala(channels: int, chosen: Convolutions) -> nn.Sequential:
    layers = nn.Sequential()
    for filters in (chosen.impala_width * each for each in _IMPALA):
        layers.extend([nn.Conv2d(channels, filters, 3, padding=1), nn.MaxPool2d(3, 2, 1)])
        layers.extend(_Residual(filters, chosen.spectral_norm) for _ in range(2))
        channels = filters
    layers.append(nn.ReLU())
    return layers.append(nn.AdaptiveMaxPool2d(chosen.impala_pool)) if chosen.impala_pool else layers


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


def _motion(stack: Tensor) -> Tensor:
    """Each frame but the newest becomes its change to the next, magnified. Nothing is lost.

    What moves is a few faint pixels on a still screen, and takes a network long to find.
    """
    changes = stack.diff(dim=1).mul_(_MOTION_GAIN).unbind(1)
    return torch.stack([*changes, stack[:, -1]], -1).movedim(-1, 1)  # channels-last already
