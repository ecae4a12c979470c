"""What a report's figures show. Each comes with the rows of its CSV file."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nqrl.envs.protocol import FRAME_SKIP
from nqrl.experiments.report import statistics
from nqrl.experiments.report.comparison import ComparedRuns
from nqrl.experiments.report.layout import Chart
from nqrl.experiments.report.progress import POINTS, progress, shared_times
from nqrl.experiments.report.statistics import Estimate, bootstrap, of_a_share
from nqrl.io.tables import some
from nqrl.specs import Array

_ALL_PAIRS = 6  # more methods than this are set against the leader alone
_AGGREGATES = {
    "interquartile mean": statistics.interquartile_mean,
    "median": statistics.median,
    "mean": statistics.mean,
    "optimality gap": statistics.optimality_gap,
}
_PUBLISHED_STYLES = [
    {"color": "0.35", "linewidth": 0.6, "marker": marker, "mfc": fill, "mew": 0.6, "zorder": 1.9}
    for fill, marker in product(("white", "0.35"), "osD^vPX")
]
_Lines = dict[str, Sequence[Array]]  # under each name, x and y, and then the ends of any band


def charts(runs: ComparedRuns) -> Iterator[Chart]:
    yield _curves(runs, "steps", "agent steps")
    if (timed := _curves(runs, "seconds", "seconds of wall time")).panels:
        yield timed
    if runs.can_rank:
        yield _aggregates(runs)
        if len(runs.methods) > 1:
            yield _improvement(runs)
        yield _profiles(runs)
        if len(runs.common) > 1:
            yield from _aggregate_curves(runs)


def _curves(runs: ComparedRuns, clock: str, unit: str) -> Chart:
    lines = {task: _mean_curves(runs, task, clock) for task in runs.by_task}
    styles = {x: runs.styles[x] for x in runs.methods if any(x in y for y in lines.values())}
    caption = "The mean over seeds, with its 95% band, where every seed has data."
    if untimed := [method for method in runs.methods if method not in styles]:
        caption += f" There are no times for {some(untimed)}."
    if runs.published and clock == "steps":
        for task, curves in runs.published.items():
            lines[task] |= {name: [*np.transpose([*x.items()])] for name, x in curves.items()}
        styles |= _published_styles(runs)
        caption += " The published means have no band."
    table = [("task", "method", clock, "mean", "low", "high"), *_points(lines)]
    panels = {task: partial(_draw_lines, x, styles) for task, x in lines.items() if x}
    label = runs.tag.label
    title = f"{label[0].upper()}{label[1:]}" if runs.tag.is_score else label
    return Chart(clock, f"{title} against {unit}", caption, table, panels, unit, label, (), styles)


def _published_styles(runs: ComparedRuns) -> dict[str, dict[str, Any]]:
    return dict(zip(runs.published_names, _PUBLISHED_STYLES, strict=False))


def _points(panels: Mapping[str, _Lines]) -> Iterator[Sequence[Any]]:
    """The panel, the line, x, y and the band's two ends, of each point."""
    for panel, lines in panels.items():
        for name, line in lines.items():
            yield from ((panel, name, *x, None, None)[:6] for x in zip(*line, strict=True))


def _mean_curves(runs: ComparedRuns, task: str, clock: str) -> _Lines:
    lines: _Lines = {}
    for method in runs.methods:
        cell = [run.curve for run in runs.cells.get((method, task), [])]
        times = [getattr(curve, clock) for curve in cell]
        if cell and all((np.diff(each, prepend=0) >= 0).all() for each in times):  # nor NaN
            grid = shared_times(times)
            values = [np.interp(grid, t, x.values) for t, x in zip(times, cell, strict=True)]
            lines[method] = (grid, *bootstrap(statistics.mean, [np.transpose(values)]))
    return lines


def _aggregates(runs: ComparedRuns) -> Chart:
    table: list[Any] = [("statistic", "method", "value", "low", "high")]
    panels, colours = {}, [runs.styles[method]["color"] for method in runs.methods]
    for name, statistic in _AGGREGATES.items():
        estimates = {method: bootstrap(statistic, runs.scores(method)) for method in runs.methods}
        panels[name] = partial(_draw_intervals, [*estimates.values()], colours)
        table += [(name, method, *each) for method, each in estimates.items()]
    title, label = f"Aggregates {_over(runs)}", _normalised(runs)
    caption = "With 95% intervals over the seeds, which need at least two on each task."
    return Chart("aggregates", title, caption, table, panels, label, rows=[*runs.methods])


def _aggregate_curves(runs: ComparedRuns) -> Iterator[Chart]:
    """Against steps, which on Atari are counted in frames, and against hours."""
    found, styles = progress(runs), runs.styles | _published_styles(runs)
    values = {
        title: {name: bootstrap(_AGGREGATES[title], x.scores) for name, x in found.items()}
        for title in ("interquartile mean", "median", "mean")
    }
    on_atari = all(runs.by_task[task][0].game for task in runs.common)
    step_unit, factor = ("frames", FRAME_SKIP) if on_atari else ("agent steps", 1)
    clocks = {
        "steps": (step_unit, {name: x.steps * factor for name, x in found.items()}),
        "hours": ("hours of a run", {name: x.hours for name, x in found.items()}),
    }
    caption = "With 95% bands over the seeds, which need at least two on each task."
    if found.keys() - runs.methods.keys():
        caption += " A published curve is of each game's mean, and its hours are those of a GPU."
    for clock, (unit, times) in clocks.items():
        shown = {name: styles[name] for name in found if np.isfinite(times[name]).all()}
        lines: dict[str, _Lines] = {
            title: {name: (times[name], *each[name]) for name in shown}
            for title, each in values.items()
        }
        if shown:
            table = [("statistic", "method", unit, "value", "low", "high"), *_points(lines)]
            panels = {title: partial(_draw_lines, x, shown) for title, x in lines.items()}
            name, title = f"aggregates_{clock}", f"Aggregates {_over(runs)}, against {unit}"
            label = f"normalised {runs.tag.label}"
            yield Chart(name, title, caption, table, panels, unit, label, legend=shown)


def _improvement(runs: ComparedRuns) -> Chart:
    ranked = sorted(runs.methods, key=lambda x: -statistics.interquartile_mean(runs.scores(x)))
    if len(ranked) > _ALL_PAIRS:
        pairs = [(ranked[0], other) for other in ranked[1:]]
        rows, question = ranked[1:], f"chance that a run of {ranked[0]} is better"
    else:
        pairs = list(combinations(ranked, 2))
        rows, question = ["\nvs ".join(x) for x in pairs], "chance that the first is better"
    chances = {x: of_a_share(statistics.improvement, *map(runs.scores, x)) for x in pairs}

    def draw(axes: Axes) -> None:
        _draw_intervals([*chances.values()], [runs.styles[x]["color"] for x, _ in pairs], axes)
        axes.axvline(0.5, color="grey", linestyle="--", linewidth=0.8)
        axes.set(xlim=(-0.02, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])

    table: list[Any] = [("first", "second", "probability", "low", "high")]
    table += [(*pair, *each) for pair, each in chances.items()]
    title = f"Probability of improvement {_over(runs)}"
    caption = "An interval that holds 0.5 does not show that either method is better."
    return Chart("improvement", title, caption, table, {"": draw}, question, rows=rows)


def _profiles(runs: ComparedRuns) -> Chart:
    every = np.concatenate([task for method in runs.methods for task in runs.scores(method)])
    thresholds = np.linspace(min(every.min(), 0), max(every.max(), 1), POINTS + 1)
    profile = partial(statistics.profile, thresholds=thresholds)
    lines: _Lines = {x: (thresholds, *of_a_share(profile, runs.scores(x))) for x in runs.methods}
    table: list[Any] = [("method", "threshold", "share", "low", "high")]
    table += [(method, *point) for method in lines for point in zip(*lines[method], strict=True)]
    styles = {method: runs.styles[method] for method in runs.methods}
    title, panels = f"Performance profiles {_over(runs)}", {"": partial(_draw_lines, lines, styles)}
    caption = "A method whose curve is above another's at every τ is better by any measure."
    labels = (f"τ, a {_normalised(runs)}", "share of runs above τ")
    return Chart("profiles", title, caption, table, panels, *labels, legend=styles)


def _over(runs: ComparedRuns) -> str:
    return f"over {len(runs.common)} tasks" if runs.common[1:] else f"on {runs.common[0]}"


def _normalised(runs: ComparedRuns) -> str:
    flipped = ", with 1 the lowest" if runs.tag.better == "lower" else ""
    return f"normalised final {runs.tag.label}{flipped}"


def _draw_lines(lines: _Lines, styles: Mapping[str, Any], axes: Axes) -> None:
    alpha = min(0.2, 1.2 / len(lines))  # many bands would hide the lines
    for name, (x, y, *band) in lines.items():
        style = styles[name]
        axes.plot(x, y, **{"marker": "o" if len(x) == 1 else ""} | style)
        if band and len(x) == 1:
            axes.vlines(x, band[0], band[1], color=style["color"], alpha=0.5)
        elif band:
            axes.fill_between(x, band[0], band[1], color=style["color"], alpha=alpha, linewidth=0)


def _draw_intervals(estimates: Sequence[Estimate], colours: list[str], axes: Axes) -> None:
    value, low, high = np.transpose(estimates)
    rows, axes.use_sticky_edges = np.arange(len(estimates)), False
    axes.barh(rows, np.nan_to_num(high - low), 0.6, np.fmin(low, value), color=colours, alpha=0.55)
    axes.vlines(value, rows - 0.3, rows + 0.3, color="black")
