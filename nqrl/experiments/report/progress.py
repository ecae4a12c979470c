"""Each method's normalised scores on all the tasks, as its runs go on."""

from typing import NamedTuple

import numpy as np

from nqrl.experiments.report.comparison import ComparedRuns
from nqrl.experiments.report.published import HOURS_A_STEP
from nqrl.experiments.report.statistics import Scores
from nqrl.specs import Array

POINTS = 200  # of a curve, at most


class Progress(NamedTuple):
    steps: Array
    hours: Array  # that a run takes to each step, on average; NaN where they are not known
    scores: Scores  # for each task, [steps, runs]


def progress(runs: ComparedRuns) -> dict[str, Progress]:
    """On the tasks that all the methods share. A published agent that lacks one is left out."""
    found = {method: _of_runs(runs, method) for method in runs.methods}
    for name in runs.published_names:
        curves = {task: runs.published.get(task, {}).get(name, {}) for task in runs.common}
        if shared := sorted(set.intersection(*map(set, curves.values()))):
            scores = [
                runs.scales[task].normalise(np.array([[curve[step]] for step in shared]))
                for task, curve in curves.items()
            ]
            steps = np.array(shared, float)
            found[name] = Progress(steps, steps * HOURS_A_STEP.get(name, np.nan), scores)
    return found


def _of_runs(runs: ComparedRuns, method: str) -> Progress:
    cells = {task: [run.curve for run in runs.cells[method, task]] for task in runs.common}
    curves = [curve for cell in cells.values() for curve in cell]
    steps = shared_times([curve.steps for curve in curves])
    seconds = np.mean([np.interp(steps, curve.steps, curve.seconds) for curve in curves], 0)
    scores = [
        runs.scales[task].normalise(
            np.stack([np.interp(steps, x.steps, x.values) for x in cell], 1)
        )
        for task, cell in cells.items()
    ]
    return Progress(steps, seconds / 3600, scores)


def shared_times(times: list[Array]) -> Array:
    """Where the runs share no time, that at which the last has its first score."""
    every = np.unique(np.concatenate(times))
    start = max(each[0] for each in times)
    inside = every[(every >= start) & (every <= max(min(each[-1] for each in times), start))]
    return inside if len(inside) <= POINTS else np.linspace(inside[0], inside[-1], POINTS)
