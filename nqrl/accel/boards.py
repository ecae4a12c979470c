"""A convolution and its max pooling in one CPU pass, for boards whose cells are mostly empty.

Only the occupied cells are visited. Such a cell adds its channel's *stamp*, the mirrored 3 × 3
weights, to the sums around it. A board's sums are pooled while they are still in the cache.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy import uintp  # as an index it needs no test for being negative, so its loop vectorises
from torch import Tensor, nn
from torch.nn import functional

from nqrl.accel.kernels import operator, serves
from nqrl.specs import Array

_PARTS = 3  # along each side of a board


class PooledConv2d(nn.Conv2d):
    """A padded 3 × 3 convolution, of which it gives each filter's maximum in each ninth."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(channels, filters, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        """[batch, filters, 3, 3]. Boards of booleans take the faster path."""
        if x.dtype == torch.bool and serves(x) and not torch.is_autocast_enabled("cpu"):
            return _Stamping.apply(x, self.weight, self.bias).permute(0, 3, 1, 2)
        x = x.float() if x.dtype == torch.bool else x
        return functional.adaptive_max_pool2d(super().forward(x), _PARTS)


class _Stamping(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, boards: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        maxima, places = pooled_stamps(boards, weight, bias)
        context.save_for_backward(boards, places)
        return maxima

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        boards, places = context.saved_tensors
        return None, stamps_gradient(boards, places, gradient), gradient.sum((0, 1, 2))


@operator("(Tensor boards, Tensor weight, Tensor bias) -> (Tensor, Tensor)")
def pooled_stamps(boards: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """The [batch, 3, 3, filters] maxima, and the place of each among its board's sums."""
    shape = (len(boards), _PARTS, _PARTS, len(bias))
    maxima, places = np.empty(shape, np.float32), np.empty(shape, np.int32)
    stamps = weight.numpy(force=True)[:, :, ::-1, ::-1].transpose(1, 2, 3, 0).flatten()
    _forward(_channels_last(boards), stamps, bias.numpy(force=True), maxima, places)
    return torch.from_numpy(maxima), torch.from_numpy(places)


@operator("(Tensor boards, Tensor places, Tensor gradient) -> Tensor")
def stamps_gradient(boards: Tensor, places: Tensor, gradient: Tensor) -> Tensor:
    """The weight's, [filters, channels, 3, 3], from that of the maxima."""
    stamps = np.zeros((boards.shape[1], 3, 3, gradient.shape[-1]), np.float32)
    pulls = np.ascontiguousarray(gradient.numpy(force=True))
    _backward(_channels_last(boards), stamps.reshape(-1), pulls, places.numpy())
    weight = stamps[:, ::-1, ::-1].transpose(3, 1, 2, 0).copy()
    return torch.from_numpy(weight.transpose(0, 3, 1, 2))


def _channels_last(boards: Tensor) -> Array:
    return np.ascontiguousarray(boards.numpy().transpose(0, 2, 3, 1))


@njit(cache=True, nogil=True)
def _forward(boards: Array, stamps: Array, bias: Array, maxima: Array, places: Array) -> None:
    """Pooling down the columns first makes for fewer and longer loops."""
    (_, height, width, _), filters = boards.shape, len(bias)
    sums = np.empty((height, width * filters), np.float32)
    numbers = np.arange(sums.size).astype(np.int32).reshape(sums.shape)
    band, band_places = np.empty_like(sums[0]), np.empty_like(numbers[0])
    columns, column_places = band.reshape(width, -1), band_places.reshape(width, -1)
    for row in range(len(boards)):
        _stamp(boards[row], stamps, _zeroed(sums), filters, False)
        for i in range(_PARTS):
            _pool(sums, numbers, i, band, band_places)
            for j in range(_PARTS):
                _pool(columns, column_places, j, maxima[row, i, j], places[row, i, j])
                for k in range(filters):
                    maxima[row, i, j, k] += bias[k]


@njit(cache=True, nogil=True)
def _backward(boards: Array, stamps: Array, pulls: Array, places: Array) -> None:
    (_, height, width, _), filters = boards.shape, pulls.shape[-1]
    sums = np.empty(height * width * filters, np.float32)
    for row in range(len(boards)):
        flat, pull, place = _zeroed(sums), pulls[row].reshape(-1), places[row].reshape(-1)
        for k in range(len(pull)):
            flat[uintp(place[k])] += pull[k]
        _stamp(boards[row], stamps, flat, filters, True)


@njit(inline="always")
def _zeroed(sums: Array) -> Array:
    flat = sums.reshape(-1)
    for k in range(len(flat)):
        flat[k] = 0
    return flat


@njit(inline="always")
def _pool(values: Array, numbers: Array, part: int, best: Array, places: Array) -> None:
    """Each column's maximum over one part of the rows, and the number that stands in its place."""
    first, end = part * len(values) // _PARTS, -(-(part + 1) * len(values) // _PARTS)
    for k in range(len(best)):
        best[k], places[k] = values[uintp(first), k], numbers[uintp(first), k]
    for line in range(uintp(first + 1), uintp(end)):
        for k in range(len(best)):
            value, number, so_far, place = values[line, k], numbers[line, k], best[k], places[k]
            best[k], places[k] = max(value, so_far), number if value > so_far else place


@njit(inline="always")
def _stamp(board: Array, stamps: Array, sums: Array, filters: int, backward: bool) -> None:
    """Add each occupied cell's stamp to the sums around it, or those sums to its stamp."""
    (height, width, channels), cells = board.shape, board.reshape(-1)
    totals, terms = (stamps, sums) if backward else (sums, stamps)
    for index in range(len(cells)):
        if cells[index]:
            cell, channel = divmod(index, channels)
            y, x = divmod(cell, width)
            first, end = max(x - 1, 0), min(x + 2, width)
            for line in range(max(y - 1, 0), min(y + 2, height)):
                place = uintp((line * width + first) * filters)
                part = uintp((9 * channel + 3 * (line - y + 1) + first - x + 1) * filters)
                total, term = (part, place) if backward else (place, part)
                for k in range(uintp((end - first) * filters)):
                    totals[total + k] += terms[term + k]
