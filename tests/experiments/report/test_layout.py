"""Figures by their rendered text: none is cut off, and none is on top of other text or a plot."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text

from nqrl.experiments.report import figures, layout, statistics
from nqrl.experiments.report.records import Curve, Record
from nqrl.experiments.report.tags import EVALUATION
from nqrl.io import plots
from nqrl.io.files import read_mapping
from tests.experiments.report.helpers import comparison_of, reported, scores_file
from tests.helpers import ROOT

GAMES = [*read_mapping(ROOT / "nqrl/experiments/report/atari_scores.yaml")]


def comparison(methods, tasks, long):
    rng, steps = np.random.default_rng(0), np.linspace(1e6, 1e7, 6)
    name = "Non-crossing DQN with $_$ and priorities, no. {}" if long else "dqn lr={}"
    envs = [f"MiniGrid-{x}-Obstructed-16x16-v0" if long else x for x in GAMES[:tasks]]
    records = []
    for (place, env), method, seed in product(enumerate(envs), range(methods), "012"):
        values = 10.0 ** (place % 9 - 3) * (rng.random(6).cumsum() * (1 + method / 9) - place % 4)
        curve, logged = Curve(steps, values, steps * np.nan), frozenset([EVALUATION])
        records.append(Record(Path(), name.format(method), env, env, seed, curve, logged))
    return comparison_of(records)


def drawn_texts(figure):
    """Each text that a renderer is given, with its box in pixels."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw(RendererAgg(*figure.bbox.size, figure.dpi))
    return found


def faults(figure):
    texts, whole = drawn_texts(figure), figure.bbox.padded(0.5)
    assert texts
    found = [
        f"cut off: {text.get_text()}"
        for text, box in texts.items()
        if not (whole.contains(*box.min) and whole.contains(*box.max))
    ]
    names, boxes = [text.get_text() for text in texts], [*texts.values()]
    found += [
        f"overlap: {names[a]} and {names[b]}"
        for a, b in np.argwhere(np.triu(overlaps(boxes, boxes), 1))
    ]
    on_plots = overlaps(boxes, [axes.bbox for axes in figure.axes])
    return found + [f"on a plot: {names[a]}" for a, _ in np.argwhere(on_plots)]


def overlaps(first, second):
    """[first, second]: whether two boxes share more than an edge."""
    a, b = (np.array([box.get_points() for box in boxes]) for boxes in (first, second))
    return ((a[:, None, 0] < b[:, 1]) & (b[:, 0] < a[:, None, 1])).all(-1)


@pytest.mark.parametrize(
    ("methods", "tasks", "long", "width"),
    [
        (2, 57, False, "page"),
        (2, 22, True, "column"),
        (6, 1, True, "column"),
        (6, 1, False, "page"),
        (24, 1, True, "column"),
        (24, 3, True, "page"),
    ],
)
def test_every_figure_fits_the_paper_with_all_its_text_legible(
    methods, tasks, long, width, monkeypatch
):
    monkeypatch.setattr(statistics, "RESAMPLES", 100)
    inches, names = layout.WIDTHS[width], []
    with layout.paper_style():
        for chart in figures.charts(comparison(methods, tasks, long)):
            sheets = [*layout.lay_out(chart, inches, titled=True)]
            assert len(sheets) == 1 or long
            assert sum(len(sheet.axes) for sheet in sheets) == len(chart.panels)
            for sheet in sheets:
                assert faults(sheet) == []
                assert sheet.get_figwidth() == inches
                assert sheet.get_figheight() <= 9
                assert min(axes.bbox.size.min() for axes in sheet.axes) > 0.3 * sheet.dpi
            names.append(chart.name)
    assert names[:4] == ["steps", "aggregates", "improvement", "profiles"]
    assert names[4:] == ["aggregates_steps"] * (tasks > 1)


def test_the_check_finds_a_legend_that_is_cut_off_and_labels_on_top_of_each_other():
    figure, (panel,) = plots.panels(1, "title")
    assert faults(figure) == []
    panel.set_yticks(range(40), [f"first\nsecond {n}" for n in range(40)])
    panel.text(0.5, 20, "inside")
    for n in range(6):
        panel.plot([], label=f"{'W' * 47}{n}")
    plots.add_legend(figure)
    assert {fault.split(":")[0] for fault in faults(figure)} == {"cut off", "overlap", "on a plot"}


def test_a_pdf_has_the_chosen_width_truetype_fonts_and_no_title_if_asked(monkeypatch):
    def write(figure, path):
        texts.update(text.get_text() for text in figure.findobj(Text))
        write_figure(figure, path)

    texts, write_figure = set(), plots.write_figure
    monkeypatch.setattr(plots, "write_figure", write)
    scores_file("s.csv", "a,Pong,0,100,1")
    assert reported("--scores", "s.csv", "--width", "5.5", "--no-titles") == 0
    assert "agent steps" in texts
    assert not any("against" in text or "on Pong" in text for text in texts)
    for name in ("steps", "aggregates", "profiles"):
        pdf = Path(f"out/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
        assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == 5.5 * 72


@pytest.mark.parametrize(("width", "message"), [("wide", "column or page"), ("1", "2.5")])
def test_a_width_that_no_paper_has_is_refused(width, message, capsys):
    assert reported("runs", "--width", width) == 2
    assert message in capsys.readouterr().err
