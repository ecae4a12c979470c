"""One score for a trial, from the evaluations of its runs on every task and seed."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nqrl.experiments.report import statistics
from nqrl.experiments.search.plan import Entrant, Plan
from nqrl.experiments.search.store import Curve, Curves, Trial
from nqrl.specs import Array


class Scale(NamedTuple):
    """The scores that count as 0 and as 1."""

    low: float
    high: float


class Scorer:
    """Several tasks are normalised, each by its baselines or by its evaluations in these trials.

    The scales move as trials end, so a score is computed when it is needed, and is never stored.
    """

    def __init__(self, plan: Plan, trials: dict[str, list[Trial]]) -> None:
        seen = defaultdict[str, list[float]](list)
        for trial in (x for each in trials.values() for x in each if x.state != "failed"):
            for task, curves in trial.curves.items():
                seen[task] += [score for curve in curves for _, score in curve]
        self.scales = {
            task: Scale(*plan.baselines.get(task, (min(scores), max(scores))))
            for task, scores in seen.items()
            if len(seen) > 1
        }

    def normalised(self, scores: dict[str, Array]) -> statistics.Scores:
        scales = (self.scales.get(task, Scale(0, 1)) for task in scores)
        pairs = zip(scores.values(), scales, strict=True)
        return [(each - low) / (high - low or 1) for each, (low, high) in pairs]

    def score(self, entrant: Entrant, curves: Curves, share: float = 1) -> float:
        return float(statistics.mean(self.normalised(scores_at(entrant, curves, share))))


def scores_at(entrant: Entrant, curves: Curves, share: float = 1) -> dict[str, Array]:
    """For each task and seed, the first evaluation at or after this share of the run's steps."""
    return {
        task: np.array([score_from(curve, step_at(entrant, task, share)) for curve in curves[task]])
        for task in entrant.tasks
    }


def step_at(entrant: Entrant, task: str, share: float) -> int:
    return round(share * entrant.steps[task])


def score_from(curve: Curve, step: int) -> float:
    return next(score for at, score in curve if at >= step)
