"""The convolutions of a stack of frames as one CPU operator, and their gradient as another.

They are a first layer and any number of stages, as in `sparse`. This module lays the weights out
for those kernels, and shares a batch among threads.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nqrl.accel import sparse
from nqrl.accel.kernels import differentiable, operator, serves
from nqrl.accel.sparse import CELL, FIRST_RUN, RUN
from nqrl.specs import Array

Result = TypeVar("Result")

_LEAST_ROWS = 8  # of a thread's share


def takes(frames: Tensor, layers: nn.Module) -> bool:
    """Layers that have a hook, such as one that counts dormant units, must really be called."""
    if not serves(frames) or frames.dtype != torch.uint8 or frames.shape[-1] % CELL:
        return False
    hooked = (
        each._forward_hooks or each._forward_pre_hooks or each._backward_hooks
        for each in layers.modules()
    )
    return not any(hooked) and next(layers.parameters()).dtype == torch.float32


def convolve(frames: Tensor, scale: float, gain: int, parameters: Sequence[Tensor]) -> Tensor:
    """[batch, filters, height, width] in float32, from [batch, frames, height, width] bytes.

    The first layer sees `scale` × the newest frame, after `scale` × `gain` × each change between
    frames. `parameters` has each convolution's weight and then its bias.
    """
    return _Convolving.apply(frames.contiguous(), scale, gain, *parameters).permute(0, 3, 1, 2)


def for_changes(weight: Tensor) -> Tensor:
    """The weight that makes of the changes and the newest frame what this one makes of frames."""
    running = weight.cumsum(1)  # a frame is the newest less all the changes since
    return torch.cat([-running[:, :-1], running[:, -1:]], 1)


def _plainly(frames: Tensor, scale: float, gain: int, parameters: Sequence[Tensor]) -> Tensor:
    """The last of `frame_layers`, by torch."""
    x = scale * torch.cat([gain * frames.float().diff(dim=1), frames[:, -1:]], 1)
    first, *stages = zip(parameters[::2], parameters[1::2], strict=True)
    x = functional.conv2d(x, *first, stride=CELL).relu()
    for stage in stages:
        x = functional.max_pool2d(functional.conv2d(x, *stage, padding=1), 3, 2, 1).relu()
    return x.permute(0, 2, 3, 1)


class _Convolving(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, frames: Tensor, scale: float, gain: int, *weights: Tensor) -> Tensor:
        made = frame_layers(frames, scale, gain, list(weights))
        context.save_for_backward(frames, *weights, *made)
        context.numbers, context.count = (scale, gain), len(weights)
        return made[-1]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        frames, *saved = context.saved_tensors
        weights, made = saved[: context.count], saved[context.count :]
        scale, gain = context.numbers
        if torch.is_grad_enabled():
            plain = _plainly(frames, scale, gain, weights)
            return None, None, None, *differentiable(plain, weights, gradient)
        return None, None, None, *frame_gradient(frames, scale, gain, weights, made, gradient)


@operator("(Tensor frames, float scale, int gain, Tensor[] parameters) -> Tensor[]")
def frame_layers(frames: Tensor, scale: float, gain: int, parameters: list[Tensor]) -> list[Tensor]:
    """The first layer's result, and then each stage's winners and its result."""
    first, *stages = (weight.numpy(force=True) for weight in parameters[::2])
    biases = [bias.numpy(force=True) for bias in parameters[1::2]]
    height, width = (side // CELL - 1 for side in frames.shape[2:])
    made = [torch.empty(len(frames), height, width, len(first))]
    for weight in stages:
        height, width = (height + 1) // 2, (width + 1) // 2
        made += [torch.empty(len(frames), height, width, len(weight)) for _ in range(2)]
    cells = first.reshape(len(first), -1, 2, CELL, 2, CELL).transpose(4, 1, 3, 5, 2, 0)
    first = _in_runs(cells * np.float32(scale), FIRST_RUN)
    stages = [_in_runs(weight.transpose(3, 1, 2, 0), RUN) for weight in stages]
    pixels, *layers = (each.numpy() for each in (frames, *made))

    def work(rows: slice) -> None:
        sparse.first_layer(pixels[rows], gain, first, biases[0], layers[0][rows])
        for index, weight in enumerate(stages):
            images, winners, result = (each[rows] for each in layers[2 * index : 2 * index + 3])
            sparse.stage(images, weight, biases[index + 1], result, winners)

    _shared(work, len(frames))
    return made


@operator(
    "(Tensor frames, float scale, int gain, Tensor[] parameters, Tensor[] made, Tensor gradient)"
    " -> Tensor[]"
)
def frame_gradient(
    frames: Tensor,
    scale: float,
    gain: int,
    parameters: list[Tensor],
    made: list[Tensor],
    gradient: Tensor,
) -> list[Tensor]:
    """Of each parameter, from what `frame_layers` made and the gradient of its last result."""
    pixels, last, *layers = (x.numpy(force=True) for x in (frames, gradient.contiguous(), *made))
    stages = [x.detach().movedim(1, 3).contiguous().numpy() for x in parameters[2::2]]
    filters = len(parameters[0])
    runs = (2 * filters // FIRST_RUN, -1, FIRST_RUN)

    def work(rows: slice) -> list[Tensor]:
        totals = [torch.zeros(each.numel()) for each in parameters]
        (first, bias, *others), pulls = [each.numpy() for each in totals], last[rows]
        for index in reversed(range(len(stages))):
            images, winners, result = (each[rows] for each in layers[2 * index : 2 * index + 3])
            own = others[2 * index : 2 * index + 2]
            pulls = sparse.stage_gradient(images, stages[index], result, winners, pulls, *own)
        result = layers[0][rows]
        sparse.first_layer_gradient(pixels[rows], gain, result, pulls, first.reshape(runs), bias)
        return totals

    totals = [sum(parts[1:], parts[0]) for parts in zip(*_shared(work, len(frames)), strict=True)]
    cells = totals[0].view(runs).transpose(0, 1).reshape(2, -1, CELL, CELL, 2, filters).flip(4)
    totals[0] = cells.permute(5, 4, 2, 0, 3, 1).reshape(-1) * scale
    for index in range(0, len(totals), 2):  # each is channels-last
        totals[index] = totals[index].view_as(parameters[index].movedim(1, 3)).movedim(3, 1)
    return totals


def _in_runs(weight: Array, run: int) -> Array:
    """From [a window's values…, the filter's rows, filters], as [runs, a window's values, run].

    The rows are reversed, as an image's row meets the last of them in the earliest sum.
    """
    rows, filters = weight.shape[-2:]
    runs = weight[..., ::-1, :].reshape(-1, rows * filters // run, run).swapaxes(0, 1)
    copy = torch.empty(runs.shape).numpy()  # which starts on a cache line, unlike NumPy's
    copy[...] = runs
    return copy


def _shared(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """The work on each thread's share of the rows. There are as many threads as torch has."""
    count = max(min(torch.get_num_threads(), rows // _LEAST_ROWS), 1)
    own, *others = (slice(i * rows // count, (i + 1) * rows // count) for i in range(count))
    jobs = [_threads(os.getpid()).submit(work, share) for share in others]
    return [work(own), *(job.result() for job in jobs)]


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor()
