"""The discrete law of a return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor


@dataclass(frozen=True)
class Law:
    """Weighted points along the last axis. The other tensors broadcast against `atoms`."""

    atoms: Tensor  # [..., K]
    weights: Tensor  # each law's sum to 1
    levels: Tensor | None = None  # the quantile level of each atom, where it has one
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # from a head to its own loss

    def mean(self) -> Tensor:
        return (self.atoms * self.weights).sum(-1)

    def backed_up(self, reward: Tensor, discount: Tensor) -> "Law":
        """The law of reward + discount × Z, for [batch] rewards and [batch, K] atoms."""
        return Law(reward[:, None] + discount[:, None] * self.atoms, self.weights)

    def crossing_rate(self) -> Tensor:
        """The share of neighbouring levels whose atoms are in the wrong order."""
        atoms = self.atoms
        if self.levels is not None:
            atoms = atoms.gather(-1, self.levels.argsort(-1).expand_as(atoms))
        crossed = atoms.diff(dim=-1) < 0
        return crossed.sum() / max(crossed.numel(), 1)
