"""Where replay fits. One that fits nowhere is refused at the start, not killed hours later."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from nqrl.data.store import transition_bytes
from nqrl.errors import InputError
from nqrl.specs import Interface

_SPARE = 0.5e9  # bytes left beside replay, for networks, emulators and batches
_PROCESS = 0.2e9  # bytes that each further run takes beside its replay
# What CUDA, its libraries and the networks take in each process, as measured on an H100.
_CUDA_ON_GPU, _CUDA_ON_HOST = 1.6e9, 1.2e9
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Need(NamedTuple):
    """What one run asks of a machine."""

    replay_bytes: int
    device: str  # as its config has it


def choose_replay_device(
    capacity: int, interface: Interface, device: torch.device, logged: bool = False
) -> torch.device:
    """The GPU where replay takes at most half of its free memory, else the host."""
    each = transition_bytes(interface)
    if device.type == "cuda" and capacity * each <= torch.cuda.mem_get_info()[0] / 2:
        return device
    if capacity * each > (free := _free()):
        fits = max(int(free / each), 0)
        advice = f"keep {fits // 2} rows" if logged else f"lower --replay-size to {fits}"
        raise InputError(
            f"a replay of {capacity:,} transitions needs {capacity * each / 1e9:,.1f} GB of "
            f"memory, and {max(free, 0) / 1e9:.1f} GB is free: "
            f"{advice} or less"
        )
    return torch.device("cpu")


def most_at_once(needs: Sequence[Need], wanted: int) -> int:
    """How many of these runs, up to `wanted`, this machine holds together, whichever they are."""
    on_gpu = any(need.device != "cpu" for need in needs) and torch.cuda.is_available()
    gpu, whole = float(torch.cuda.mem_get_info()[0] if on_gpu else 0), _free()
    host, count = whole + _PROCESS, 0
    for size, device in sorted(needs, reverse=True):
        if on_gpu and device != "cpu":
            gpu, host = gpu - _CUDA_ON_GPU, host - _CUDA_ON_HOST
            if gpu < 0:
                return max(count, 1)
            if size <= gpu / 2:
                gpu, size = gpu - size, 0
        if size <= whole:  # a larger one is refused as it starts, and takes nothing
            host, count = host - size - _PROCESS, count + 1
        if host < 0:
            return max(count - 1, 1)
        if count == wanted:
            break
    return wanted


def _free() -> float:
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(x - used for x in _limits())]) - _SPARE


def _limits() -> Iterator[int]:
    """Those that a container or a cluster's job sets, in either version of Linux's cgroups."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        file = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # not memory's controller, or "max"
                yield int((_GROUPS / controller / folder / file).read_text())
