"""What a report's tables hold. The first row of each is its header."""

import numpy as np

from nqrl.envs.protocol import FRAME_SKIP
from nqrl.experiments.report import statistics
from nqrl.experiments.report.comparison import Comparison
from nqrl.experiments.report.outside import SLACK
from nqrl.experiments.report.page import Table
from nqrl.experiments.report.published import Published


def final_values(runs: Comparison) -> Table:
    def final(method: str, task: str) -> str:
        values = [run.curve.values[-1] for run in runs.cells.get((method, task), [])]
        form = ".4g"
        if runs.tag.is_score:
            form = ",.1f" if max(map(abs, runs.scales[task][:2])) >= 10 else ",.3f"
        spread = f" ± {np.std(values, ddof=1):{form}}" if values[1:] else ""
        return f"{np.mean(values):{form}}{spread} ({len(values)})" if values else ""

    def overall(method: str) -> str:
        value, low, high = statistics.bootstrap(statistics.interquartile_mean, runs.scores(method))
        return f"{value:.2f} ({low:.2f} to {high:.2f})"

    rows = [[task, *(final(method, task) for method in runs.methods)] for task in runs.by_task]
    if runs.can_rank:
        rows.append(["normalised IQM (95% interval)", *map(overall, runs.methods)])
    return [["task (seeds)", *runs.methods], *rows]


def beside_published(runs: Comparison, published: Published) -> Table:
    """Each method's mean at Dopamine's last point. One that has no score near there is blank."""

    def mean(method: str, task: str, step: int) -> float | None:
        cell = [run.curve for run in runs.cells.get((method, task), [])]
        spans = (x.steps[0] * (1 - SLACK) <= step <= x.steps[-1] * (1 + SLACK) for x in cell)
        if not (cell and all(spans)):
            return None
        return round(float(np.mean([np.interp(step, x.steps, x.values) for x in cell])), 1)

    names = [*dict.fromkeys(name for curves in published.curves.values() for name in curves)]
    rows: list[list[object]] = [["task", "steps", "frames", *runs.methods, *names]]
    for task, curves in published.curves.items():
        if step := max((step for points in curves.values() for step in points), default=0):
            ours = [mean(method, task, step) for method in runs.methods]
            theirs = [curves.get(name, {}).get(step) for name in names]
            rows.append([task, step, step * FRAME_SKIP, *ours, *theirs])
    return rows


def methods(runs: Comparison) -> Table:
    rows = [
        (name, x.agent, " ".join(f"{key}={value}" for key, value in x.keys.items()))
        for name, x in runs.methods.items()
    ]
    return [("method", "agent", "keys"), *rows]


def scales(runs: Comparison) -> Table:
    rows = [(task, f"{x.zero:g}", f"{x.one:g}", x.source) for task, x in runs.scales.items()]
    return [("task", 0, 1, "which are"), *rows]


def listing(runs: Comparison) -> Table:
    rows: list[tuple[object, ...]] = [
        ("run", "method", "task", "seed", "steps", "seconds", "score", "normalised")
    ]
    for run in runs.records:
        step, value, seconds = (each[-1] for each in run.curve)
        normalised = round(runs.normalised(run), 6) if runs.scales else None
        names = (str(run.path), runs.method_of[run], run.task, run.seed)
        rows.append((*names, int(step), None if np.isnan(seconds) else seconds, value, normalised))
    return rows
