"""A convolution for boards such as MinAtar's, whose cells are mostly empty.

On a CPU only the occupied cells are visited, in the pass and in its gradient. Such a cell adds its
channel's *stamp*, the mirrored 3 × 3 weights, to the places around it.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy import uintp  # as an index it needs no test for being negative, so its loop vectorises
from torch import Tensor, nn

from nqrl.accel.kernels import operator, serves
from nqrl.specs import Array


class BoardConv2d(nn.Conv2d):
    """It is 3 × 3, with a stride of 1, and takes booleans."""

    def __init__(self, channels: int, filters: int, padding: int = 0) -> None:
        super().__init__(channels, filters, 3, padding=padding)

    def forward(self, x: Tensor) -> Tensor:
        if not serves(x) or torch.is_autocast_enabled("cpu"):
            return super().forward(x.float())
        cells = x.permute(0, 2, 3, 1)
        return _Stamping.apply(cells, self.weight, self.bias, self.padding[0]).permute(0, 3, 1, 2)


class _Stamping(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, cells: Tensor, weight: Tensor, bias: Tensor, padding: int) -> Tensor:
        context.save_for_backward(cells)
        return stamped(cells, weight, bias, padding)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, None]:
        weight = stamps_gradient(*context.saved_tensors, gradient.contiguous())
        return None, weight.permute(0, 3, 1, 2), gradient.sum((0, 1, 2)), None


@operator("(Tensor cells, Tensor weight, Tensor bias, int padding) -> Tensor")
def stamped(cells: Tensor, weight: Tensor, bias: Tensor, padding: int) -> Tensor:
    """The [batch, height, width, filters] sums of [batch, height, width, channels] cells."""
    height, width = (side + 2 * padding - 2 for side in cells.shape[1:3])
    sums = torch.empty(len(cells), height, width, len(bias))
    sums.flatten(1).numpy()[:] = np.tile(bias.numpy(force=True), height * width)
    stamps = weight.numpy(force=True)[:, :, ::-1, ::-1].transpose(1, 2, 3, 0).flatten()
    places, parts, lengths = _lines(cells, sums)
    _add(sums.numpy().reshape(-1), places, stamps, parts, lengths)
    return sums


@operator("(Tensor cells, Tensor gradient) -> Tensor")
def stamps_gradient(cells: Tensor, gradient: Tensor) -> Tensor:
    """The weight's, [filters, 3, 3, channels], from that of the sums."""
    stamps = np.zeros((cells.shape[-1], 3, 3, gradient.shape[-1]), np.float32)
    places, parts, lengths = _lines(cells, gradient)
    _add(stamps.reshape(-1), parts, gradient.numpy(force=True).reshape(-1), places, lengths)
    return torch.from_numpy(stamps[:, ::-1, ::-1].transpose(3, 1, 2, 0).copy())


def _lines(cells: Tensor, sums: Tensor) -> Array:
    """For each line of each stamp: its start in the sums, its start in the stamps, its length."""
    return _clipped(np.flatnonzero(cells.numpy()), tuple(cells.shape), tuple(sums.shape)).T


@njit(cache=True, nogil=True)
def _clipped(occupied: Array, cells: tuple[int, ...], sums: tuple[int, ...]) -> Array:
    (_, tall, wide, channels), (_, height, width, filters) = cells, sums
    lines, count, reach = np.empty((3 * len(occupied), 3), np.int64), 0, (width - wide) // 2 - 1
    for index in occupied:
        cell, channel = divmod(index, channels)
        row, cell = divmod(cell, tall * wide)
        top, left = cell // wide + reach, cell % wide + reach
        first, last = max(left, 0), min(left + 3, width)
        for y in range(max(top, 0), min(top + 3, height)):
            lines[count, 0] = ((row * height + y) * width + first) * filters
            lines[count, 1] = (9 * channel + 3 * (y - top) + first - left) * filters
            lines[count, 2] = (last - first) * filters
            count += 1
    return lines[:count]


@njit(cache=True, nogil=True)
def _add(totals: Array, places: Array, terms: Array, starts: Array, lengths: Array) -> None:
    for line in range(len(lengths)):
        place, start = uintp(places[line]), uintp(starts[line])
        for i in range(uintp(lengths[line])):
            totals[place + i] += terms[start + i]
