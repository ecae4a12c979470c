"""The length of replay's sums of rewards, raised when values are overestimated.

A backup that picks the best of several noisy values adds a little to them, and a return holds
one such choice for every n steps. Longer sums remove that excess, but their variance slows
learning, so they wait until there is one. Early in a run they never shorten, as it would come back.
Later they hold back a good policy, so they stay long only where the excess is large.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from nqrl.data.batch import Batch
from nqrl.data.store import Store

_EVERY = 4096  # steps between two measurements, each of which reads twice that span
_EARLY = 500_000  # steps from the first that is read
_FOLLOWED = 100  # steps of rewards with which a value is compared
_PARTS, _ROWS = 3, 128  # more rows at once would spill a screen's maps from the cache
_NEWEST = 0.25  # a measurement's weight in the running means
_TOLERATED_EARLY, _TOLERATED_LATE, _COUNTED = 0.08, 0.2, 0.4  # as shares of the values' size
_GAIN = 4  # steps of n for each measurement, at an excess as large as the values


class Lengthening:
    """It moves n between `least` and `most`, by the excess of values over what followed them.

    `values` gives a batch's [batch] predicted means, and those of its targets. Steps before the
    serial number `first` are not read, as their many random actions would pass for an excess.
    """

    def __init__(
        self, least: int, most: int, first: int, values: Callable[[Batch], tuple[Tensor, Tensor]]
    ) -> None:
        self._least, self._most, self._first, self._values = least, most, first, values
        self._n, self._excess, self._size, self._period = float(least), 0.0, 0.0, 0

    @property
    def excess(self) -> float:
        """By how much recent values were too high, as a share of their size."""
        return self._excess / self._size if self._size else 0.0

    def n(self, store: Store, gamma: float) -> int:
        """For the next rows. When a measurement is due, it waits for a GPU."""
        stop = store.written - _FOLLOWED * store.width
        start = stop - 2 * _EVERY
        if start >= self._first and store.written // _EVERY != self._period:
            self._period = store.written // _EVERY
            serials = np.linspace(max(start, store.oldest), max(stop, store.oldest), _PARTS * _ROWS)
            parts = np.split(serials.astype(np.int64), _PARTS)
            self._measure([store.transitions(part, gamma, _FOLLOWED) for part in parts])
            excess = min(self.excess, _COUNTED)
            if store.written <= self._first + _EARLY:
                beyond = max(excess - _TOLERATED_EARLY, 0)
            else:
                beyond = excess - _TOLERATED_LATE
            self._n = min(max(self._n + _GAIN * beyond, self._least), self._most)
        return round(self._n)

    def _measure(self, batches: list[Batch]) -> None:
        pairs = [self._values(batch) for batch in batches]
        excess = sum((predicted - target).mean() for predicted, target in pairs) / len(pairs)
        size = sum(predicted.abs().mean() for predicted, _ in pairs) / len(pairs)
        self._excess += _NEWEST * (float(excess) - self._excess)
        self._size += _NEWEST * (float(size) - self._size)

    def state_dict(self) -> dict[str, Any]:
        return {"n": self._n, "excess": self._excess, "size": self._size, "period": self._period}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._n, self._period = saved["n"], saved["period"]
        self._excess, self._size = saved["excess"], saved["size"]
