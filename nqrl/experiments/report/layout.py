"""Charts laid out at the size at which a paper prints them. Lengths are in inches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, MaxNLocator

from nqrl.io import plots

WIDTHS = {"column": 3.25, "page": 6.75}
TALLEST = 9.0
_SIZE, _TITLE_SIZE = 7, 8  # of the text, in points
_LINE, _PAD = 0.125, 0.04  # a line of text, and the space around a block of it
_NARROWEST = 0.98  # of a panel, with its ticks
_TICKS = 0.24  # the height that a panel's ticks and margins take
_HANDLE = 0.48  # the width of a legend's entry, apart from its label
_STYLE: dict[Any, Any] = {
    "font.size": _SIZE,
    "axes.titlesize": _SIZE,
    "axes.titlepad": 5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    **{f"{x}tick.major.{key}": 2 for x in "xy" for key in ("size", "pad")},
}


class Paper(NamedTuple):
    width: float
    titles: bool


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], None]


@dataclass(frozen=True)
class Chart:
    title: str
    panels: Sequence[Panel]
    x_label: str
    y_label: str = ""
    rows: Sequence[str] = ()  # the names of y = 0, 1 and so on, where y is no number
    legend: dict[str, dict[str, Any]] = field(default_factory=dict)  # each name's line


def paper_style() -> AbstractContextManager[None]:
    """Figures are made and saved inside this, which also sets a user's matplotlibrc aside."""
    return style.context(["default", _STYLE])


def lay_out(chart: Chart, paper: Paper) -> Iterator[Figure]:
    """One figure, or as many as it takes for each to fit on a page."""
    grid, count = _Grid(chart, paper), len(chart.panels)
    rows, room = ceil(count / grid.columns), TALLEST - _Sheet(chart, paper, grid).margins
    sheets = ceil(rows / max(int(room / grid.least_height), 1))
    rows = ceil(rows / sheets)
    grid.height = max(min(grid.height, room / rows), grid.least_height)
    for start in range(0, count, rows * grid.columns):
        yield _Sheet(chart, paper, grid).filled(chart.panels[start : start + rows * grid.columns])


class _Grid:
    """How many panels go side by side, how large each is, and how their text wraps."""

    def __init__(self, chart: Chart, paper: Paper) -> None:
        count = len(chart.panels)
        self.rows = [_row(name, 0.5 * paper.width) for name in chart.rows]
        self.room = paper.width - max(map(_width, self.rows), default=0) - 2 * _LINE
        most = max(int(self.room / _NARROWEST), 1)
        wanted = count if chart.rows else max(round((count * paper.width / 5) ** 0.5 + 0.5), 2)
        most = min(most, 4 if count == 4 and most > 3 else wanted)
        self.columns = ceil(count / ceil(count / most))  # which evens the rows out
        self.width = self.room / self.columns
        self.title_size = _SIZE - (self.width < 1.3)
        self.titles = {
            panel.title: _wrapped(panel.title, self.width - 2 * _PAD, self.title_size)
            for panel in chart.panels
        }
        around = _height(*self.titles.values()) + _TICKS
        if chart.rows:
            self.height = around + len(self.rows) * (_height(*self.rows) + 0.03) + 0.1
            self.least_height = self.height
        else:
            self.height = around + min(max(0.6 * (self.width - 0.3), 0.55), 2.4)
            self.least_height = max(0.8 * self.height, around + 0.36)


class _Sheet:
    """A figure whose title, legend and axis labels each have a strip to themselves."""

    def __init__(self, chart: Chart, paper: Paper, grid: _Grid) -> None:
        self._chart, self._grid, self._width = chart, grid, paper.width
        self._figure = Figure((paper.width, TALLEST), dpi=200)
        FigureCanvasAgg(self._figure)
        self._title = _wrapped(chart.title * paper.titles, paper.width - 0.1, _TITLE_SIZE)
        self._x_label = _wrapped(chart.x_label, grid.room - 0.3)
        self._legend_height = self._add_legend()
        self._top = _height(self._title) * _TITLE_SIZE / _SIZE + _PAD * paper.titles
        self._bottom = self._legend_height + _height(self._x_label) + _PAD
        self.margins = self._top + self._bottom

    def filled(self, panels: Sequence[Panel]) -> Figure:
        figure, grid, width = self._figure, self._grid, self._width
        rows = ceil(len(panels) / grid.columns)
        body = rows * grid.height
        figure.set_figheight(height := round(body + self.margins, 2))
        places = figure.add_gridspec(rows, grid.columns)
        for index, panel in enumerate(panels):
            self._draw(figure.add_subplot(places[index]), panel, index % grid.columns == 0)
        y_label = _wrapped(self._chart.y_label, body - 0.1)
        left = _height(y_label) / width
        area = (left, self._bottom / height, 1 - left, body / height)
        engine = ConstrainedLayoutEngine(rect=area, w_pad=_PAD, h_pad=0.02, wspace=0, hspace=0)
        engine.execute(figure)
        for axes in figure.axes:
            _thin_ticks(axes)
            if _width(axes.get_title(), grid.title_size) > axes.bbox.width / figure.dpi:
                axes.title.set(x=1, ha="right")  # it then reaches over its own ticks
        middle = (figure.axes[0].get_position().x0 * width + width - _PAD) / 2
        middle = min(middle, width - _PAD - _width(self._x_label) / 2)
        self._write(self._title, width / 2, height - _PAD, va="top", size=_TITLE_SIZE)
        self._write(self._x_label, middle, self._legend_height + _PAD, va="bottom")
        self._write(y_label, _PAD / 2, self._bottom + body / 2, va="top", rotation=90)
        return figure

    def _draw(self, axes: Axes, panel: Panel, first: bool) -> None:
        grid = self._grid
        axes.set_title(grid.titles[panel.title], y=1, size=grid.title_size)
        for axis, bins in ((axes.xaxis, grid.width / 0.4), (axes.yaxis, grid.height / 0.3)):
            axis.set_major_locator(MaxNLocator(min(max(int(bins), 3), 7), steps=[1, 2, 5, 10]))
            axis.set_major_formatter(_number)
        panel.draw(axes)
        if rows := grid.rows:
            axes.set_yticks(range(len(rows)), rows if first else [""] * len(rows))
            axes.set_ylim(len(rows) - 0.4, -0.6)
            axes.tick_params(axis="y", length=0)

    def _add_legend(self) -> float:
        """Returns its height."""
        if not (lines := self._chart.legend):
            return 0

        def arranged(columns: int) -> list[str]:
            return [_wrapped(name, self._width / columns - _HANDLE) for name in lines]

        def cost(columns: int) -> float:
            """The height, with wrapped names counted once more."""
            return (ceil(len(lines) / columns) + 1) * (_height(*arranged(columns)) + _PAD)

        counts = range(1, min(max(int(self._width / 1.05), 1), len(lines)) + 1)
        columns = min(counts, key=cost)
        legend = self._figure.legend(
            [Line2D([], [], **line) for line in lines.values()],
            arranged(columns),
            loc="lower center",
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            columnspacing=1.2,
            handlelength=2.5,
            handletextpad=0.5,
            labelspacing=0.3,
        )
        return legend.get_window_extent().height / self._figure.dpi

    def _write(self, text: str, x: float, y: float, **how: Any) -> None:
        inches = self._figure.dpi_scale_trans
        self._figure.text(x, y, text, ha="center", rotation_mode="anchor", transform=inches, **how)


def _thin_ticks(axes: Axes) -> None:
    """Drop every other number of the x axis, until none touches the next."""
    low, high = axes.get_xlim()
    ticks = [x for x in axes.get_xticks() if low <= x <= high]
    inches = axes.bbox.width / axes.figure.dpi / (high - low)

    def touch(a: float, b: float) -> bool:
        return (b - a) * inches < (_width(_number(a)) + _width(_number(b))) / 2 + _PAD

    while any(touch(*pair) for pair in pairwise(ticks)):
        ticks = ticks[::2]
    axes.set_xticks(ticks)


def _number(value: float, _: object = None) -> str:
    """With no common factor or offset, which would need a corner of its own."""
    if abs(value) >= 1000:
        return EngFormatter(sep="")(value)
    return f"{round(value, 15) + 0:g}".replace("-", "−")


def _row(name: str, width: float) -> str:
    """A name that needs several lines breaks at its own line breaks first."""
    if "\n" not in (line := _wrapped(name, width)):
        return line
    return "\n".join(_wrapped(part, width) for part in name.split("\n"))


def _wrapped(text: str, width: float, size: float = _SIZE) -> str:
    """A user's text, on as many lines as it needs."""
    letters = max(len(text), 1)
    while letters > 1 and (found := _width(plots.plain(text, letters), size)) > width:
        letters = min(letters - 1, int(1.2 * letters * width / found) + 1)
    return plots.plain(text, letters)


@lru_cache(4096)
def _width(text: str, size: float = _SIZE) -> float:
    font, measure = FontProperties(size=size), text_to_path.get_text_width_height_descent
    points = max(measure(line, font, ismath=False)[0] for line in text.split("\n"))
    return 1.03 * points / 72  # a screen rounds each letter to whole pixels


def _height(*texts: str) -> float:
    return _LINE * max(len(text.splitlines()) for text in texts)
