"""Risk measures of laws. Each drops the last axis, and takes atoms in any order."""

from torch import Tensor

from nqrl.nn.law import Law

_TIE = 1e-6  # between a level and a running sum of float32 weights


def variance(law: Law) -> Tensor:
    return ((law.atoms - law.mean().unsqueeze(-1)).square() * law.weights).sum(-1)


def quantile(law: Law, level: float) -> Tensor:
    """The smallest atom at which the CDF reaches `level`."""
    atoms, weights = _sorted(law)
    index = (weights.cumsum(-1)[..., :-1] < level - _TIE).sum(-1, keepdim=True)
    return atoms.gather(-1, index).squeeze(-1)


def cvar(law: Law, level: float) -> Tensor:
    """The mean of the worst `level` of the mass."""
    atoms, weights = _sorted(law)
    room = (level - (weights.cumsum(-1) - weights)).clamp(min=0)
    return (atoms * weights.minimum(room)).sum(-1) / level


def upper_spread(law: Law) -> Tensor:
    """The root of the variance above the median, halved as in Mavrin et al., 2019."""
    excess = (law.atoms - quantile(law, 0.5).unsqueeze(-1)).clamp(min=0)
    return ((excess.square() * law.weights).sum(-1) / 2).sqrt()


def _sorted(law: Law) -> tuple[Tensor, Tensor]:
    atoms, order = law.atoms.sort(-1)
    return atoms, law.weights.expand_as(atoms).gather(-1, order)
