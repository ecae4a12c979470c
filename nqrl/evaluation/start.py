"""The return from the start of an episode, which is the one that a user acts on.

Late steps are easy to predict and far more numerous, so a check over all steps hides a wrong start.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from scipy.special import stdtrit

from nqrl.io.plots import COLOURS
from nqrl.measures import Distribution
from nqrl.slices import resolves
from nqrl.specs import Array

_GROUPS = 100  # of episodes, which the jackknife leaves out in turn
_FEWEST_IN_A_TAIL = 5  # episodes; with fewer, nothing tells how bad the tail may be
_TAIL_LEVELS = (0.25, 0.05, 0.01)


@dataclass(frozen=True)
class Comparison:
    """One statistic of the return from the start, as predicted and as observed."""

    name: str
    """It is "mean", "spread" for the standard deviation, or a name like "CVaR at 0.05"."""
    predicted: float | None
    """None where the atoms cannot resolve the level."""
    observed: float | None
    """None where too few episodes were played to tell."""
    interval: tuple[float, float] | None
    """The 95% interval of the observed value."""
    episodes_needed: int
    """How many episodes it takes to observe it."""

    def __str__(self) -> str:
        predicted = "unresolved" if self.predicted is None else f"{self.predicted:.4g}"
        observed = f"only in {self.episodes_needed:,} episodes or more"
        if self.interval:
            observed = f"{self.observed:.4g} ({self.interval[0]:.4g} to {self.interval[1]:.4g})"
        return f"{self.name}: predicted {predicted}, observed {observed}"


def compare_starts(laws: Distribution, returns: Array, level: float) -> list[Comparison]:
    """The mixture of [episodes, atom] first predictions against the [episodes] returns.

    There is a CVaR at `level`, and at each of 0.25, 0.05 and 0.01.
    """
    mixture = _mixture(laws)
    spread = _compare(
        "spread", lambda law: law.variance() ** 0.5, mixture, returns, episodes_for(1)
    )
    tails = sorted({level, *_TAIL_LEVELS}, reverse=True)
    return [compare_mean(laws, returns), spread, *(compare_cvar(laws, returns, x) for x in tails)]


def compare_mean(laws: Distribution, returns: Array) -> Comparison:
    return _compare("mean", Distribution.mean, _mixture(laws), returns, episodes_for(1))


def compare_cvar(laws: Distribution, returns: Array, level: float) -> Comparison:
    known = _mixture(laws) if resolves("cvar", level, laws.resolution) else None
    cvar = partial(Distribution.cvar, level=level)
    return _compare(f"CVaR at {level:g}", cvar, known, returns, episodes_for(level))


def episodes_for(level: float) -> int:
    """How many it takes to observe a CVaR at this level."""
    return ceil(_FEWEST_IN_A_TAIL / level)


def _mixture(laws: Distribution) -> Distribution:
    return Distribution(laws.atoms.ravel(), laws.weights.ravel() / len(laws.atoms))


def draw_starts(panel: Axes, rows: list[Comparison]) -> None:
    """A line for each statistic, with the prediction on the observed value's interval."""
    for place, row in enumerate(rows):
        if row.interval and row.observed is not None:
            panel.plot(row.interval, [place, place], color=COLOURS[2], linewidth=2)
            panel.plot(row.observed, place, "o", color=COLOURS[2], label="observed, 95% interval")
        if row.predicted is not None:
            panel.plot(row.predicted, place, "x", color=COLOURS[1], mew=2, label="predicted")
    panel.locator_params("x", nbins=5)
    panel.set_yticks(range(len(rows)), [row.name for row in rows])
    panel.set(xlabel="return from the start of an episode", ylim=(len(rows) - 0.5, -0.5))


def _compare(
    name: str,
    statistic: Callable[[Distribution], Array],
    prediction: Distribution | None,
    returns: Array,
    needed: int,
) -> Comparison:
    """The interval is Student's, on the jackknife's standard error (Efron and Stein, 1981).

    A tail has few episodes to tell its own spread by, so it gets few degrees of freedom.
    """
    predicted = None if prediction is None else float(statistic(prediction))
    if (count := len(returns)) < needed:
        return Comparison(name, predicted, None, None, needed)
    observed, groups = float(statistic(Distribution(returns))), min(count, _GROUPS)
    group = np.arange(count) % groups
    others = [statistic(Distribution(returns[group != index])) for index in range(groups)]
    freedom = min(_FEWEST_IN_A_TAIL * count / needed, groups) - 1
    half = float(stdtrit(freedom, 0.975) * np.sqrt((groups - 1) * np.var(others)))
    return Comparison(name, predicted, observed, (observed - half, observed + half), needed)
