"""Weighted rows, and their split into parts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nqrl import arrays
from nqrl.errors import InputError
from nqrl.interface import Array

_MOST_COUNTED = 10**9 - 1  # NumPy's limit, for a draw without replacement


@dataclass(frozen=True)
class Sample:
    """Sorted, with equal rows joined, so that order is moot, and a weight of 2 is a repeat."""

    x: Array  # [rows, features]
    y: Array
    arm: Array  # the treatment's number
    weight: Array
    count: Array  # how many observations a row stands for

    @classmethod
    def of(cls, x: Array, y: Array, arm: Array, weight: Array) -> Self:
        arrays.refuse(weight < 0, "sample_weight", "is negative: give 0 or more")
        if not weight.any():
            raise InputError("sample_weight is zero in every row: give some a weight")
        repeats = not (weight % 1).any() and weight.sum() <= _MOST_COUNTED
        table, weight = np.column_stack([x, y, arm])[weight > 0] + 0.0, weight[weight > 0]
        whole_rows = np.ascontiguousarray(table).view(f"V{table[0].nbytes}").ravel()
        _, first, group = np.unique(whole_rows, return_index=True, return_inverse=True)
        counts = np.bincount(group, weight if repeats else None).astype(np.int64)
        x, y, arm = table[first, :-2], table[first, -2], table[first, -1].astype(np.int64)
        return cls(x, y, arm, np.bincount(group, weight), counts)

    def __len__(self) -> int:
        return int(self.count.sum())

    def split(self, size: int, rng: np.random.Generator) -> tuple[Self, Self]:
        """The rest, and `size` observations drawn from it."""
        drawn = rng.multivariate_hypergeometric(self.count, size)
        return self._part(self.count - drawn), self._part(drawn)

    def epoch(self, rng: np.random.Generator) -> Array:
        """Shuffled row numbers, each as often as its weight says: of equal weights, once."""
        size, edges = min(len(self), max(len(self.y), 8192)), self.weight.cumsum()
        places = (np.arange(size) + rng.random()) * (edges[-1] / size)
        return rng.permutation(edges[:-1].searchsorted(places, "right"))

    def _part(self, count: Array) -> Self:
        kept, weight = count > 0, self.weight * count / self.count
        return type(self)(self.x[kept], self.y[kept], self.arm[kept], weight[kept], count[kept])
