"""What a report's tables hold. The first row of each is its header."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from nqrl.envs.protocol import FRAME_SKIP
from nqrl.experiments.report import statistics
from nqrl.experiments.report.comparison import ComparedRuns
from nqrl.experiments.report.finals import SLACK
from nqrl.experiments.report.page import Rows
from nqrl.io.console import fixed


def final_values(runs: ComparedRuns) -> Rows:
    def final(method: str, task: str) -> str:
        values = [runs.finals[run].value for run in runs.cells.get((method, task), [])]
        show: Callable[[Any], str] = "{:.4g}".format
        if runs.tag.is_score:
            show = partial(fixed, decimals=1 if max(map(abs, runs.scales[task][:2])) >= 10 else 3)
        spread = f" ± {show(np.std(values, ddof=1))}" if values[1:] else ""
        return f"{show(np.mean(values))}{spread} ({len(values)})" if values else ""

    def overall(method: str) -> str:
        value, low, high = statistics.bootstrap(statistics.interquartile_mean, runs.scores(method))
        return f"{value:.2f} ({low:.2f} to {high:.2f})" if np.isfinite(low) else f"{value:.2f}"

    rows = [[task, *(final(method, task) for method in runs.methods)] for task in runs.by_task]
    if runs.can_rank:
        rows.append(["normalised IQM (95% interval)", *map(overall, runs.methods)])
    return [["task (seeds)", *runs.methods], *rows]


def beside_published(runs: ComparedRuns) -> Rows:
    """Each method's mean at the last published point. One that has no score near there is blank."""

    def mean(method: str, task: str, step: int) -> float | None:
        cell = [run.curve for run in runs.cells.get((method, task), [])]
        spans = (x.steps[0] * (1 - SLACK) <= step <= x.steps[-1] * (1 + SLACK) for x in cell)
        if not (cell and all(spans)):
            return None
        return round(float(np.mean([np.interp(step, x.steps, x.values) for x in cell])), 1)

    names = runs.published_names
    rows: list[list[object]] = [["task", "steps", "frames", *runs.methods, *names]]
    for task, curves in runs.published.items():
        if step := max((step for points in curves.values() for step in points), default=0):
            ours = [mean(method, task, step) for method in runs.methods]
            theirs = [curves.get(name, {}).get(step) for name in names]
            rows.append([task, step, step * FRAME_SKIP, *ours, *theirs])
    return rows


def methods(runs: ComparedRuns) -> Rows:
    rows = [
        (name, x.agent, " ".join(f"{key}={value}" for key, value in x.keys.items()))
        for name, x in runs.methods.items()
    ]
    return [("method", "agent", "keys"), *rows]


def scales(runs: ComparedRuns) -> Rows:
    rows = [(task, f"{x.zero:g}", f"{x.one:g}", x.source) for task, x in runs.scales.items()]
    return [("task", 0, 1, "which are"), *rows]


def listing(runs: ComparedRuns) -> Rows:
    rows: list[tuple[object, ...]] = [
        ("run", "method", "task", "seed", "steps", "seconds", "score", "normalised")
    ]
    for run in runs.records:
        step, value, seconds = runs.finals[run]
        normalised = round(runs.normalised(run), 6) if runs.scales else None
        names = (str(run.path), runs.method_of[run], run.task, run.seed)
        rows.append((*names, int(step), None if np.isnan(seconds) else seconds, value, normalised))
    return rows
