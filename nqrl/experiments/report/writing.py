"""Writing a report: the page, and beside it each figure and table as files for a paper."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nqrl import keys
from nqrl.errors import InputError
from nqrl.experiments.report import layout, page, tables
from nqrl.experiments.report.caveats import caveats
from nqrl.experiments.report.comparison import ComparedRuns
from nqrl.experiments.report.figures import charts
from nqrl.experiments.report.finals import with_failures
from nqrl.experiments.report.legend import Given, name_methods
from nqrl.experiments.report.outside import read_outside, up_to
from nqrl.experiments.report.published import beside
from nqrl.experiments.report.records import (
    Notes,
    Paths,
    as_paths,
    find_runs,
    refuse_none,
    with_curve,
)
from nqrl.experiments.report.tags import EVALUATION, Better, describe_tag, refuse_unknown
from nqrl.io import plots
from nqrl.io.folders import check_new_folder, new_folder, whole_folder
from nqrl.io.tables import Spelling
from nqrl.io.writing import write_bytes, write_csv


def _inches(width: Any) -> Any:
    if isinstance(width, str) and width.lower() not in layout.WIDTHS:
        raise ValueError("give column or page or a number of inches")
    return layout.WIDTHS[width.lower()] if isinstance(width, str) else width


@dataclass(frozen=True)
class _Choices:
    until: keys.Count | None
    better: Better | None
    width: Annotated[float, Field(ge=2.5, le=20), BeforeValidator(_inches)]


def report(
    runs: Paths = (),
    *,
    out: str | os.PathLike[str] | None = None,
    until: int | None = None,
    baselines: str | os.PathLike[str] | None = None,
    scores: Paths = (),
    published: bool | str | Sequence[str] = False,
    tag: str = EVALUATION,
    better: Better | None = None,
    legend: Given = None,
    width: str | float = "page",
    titles: bool = True,
    decimal: Literal["point", "comma"] | None = None,
    exact_labels: bool | None = None,
) -> Path:
    """Compare runs as `nqrl report` does, and return the path of the page that it writes.

    The keywords are the command's flags. `runs` and `scores` each take a path or a list of paths.
    `published` is True, or names some agents and Dopamine's networks. `legend` is a sweep file,
    or a mapping such as `{"nq_dqn": "NQ-DQN", "dqn": {"name": "DQN", "colour": "grey"}}`.
    Whatever makes the comparison doubtful is raised as a warning, and written on the page.

    A method's name omits the value that is commonest among its agent's methods. Past two keys, it
    keeps just enough to tell the methods apart. A run that was extended is a repeat of a straight
    one only if its length shaped no schedule. A method follows the legend's line that gives the
    most of its keys. Without `legend`, it is the nearest `legend.yaml` that a sweep or a search
    left in each folder, or up to three folders above.

    Higher is better for scores and success rates, and lower for losses, `exact/*`,
    `eval/calibration_error`, `train/crossing_rate` and `train/off_grid`. Any other `tag` is ranked
    only if `better` is given. A rate is not normalised, and any other value that is no score is
    normalised by its task's worst and best.

    In `scores`, spellings of an id such as `breakout` and `ALE/Breakout-v5` are one task. A
    repeated row or run counts once, and two scores for one step are refused. An empty score is
    left out, but a run has failed if it ends in `NaN`, or in blanks where another seed has scores.
    One name in two files is one method, unless they differ on a seed. Stable-Baselines3's files
    give the score, its CVaR, the episodes' length and the success rate. RL Zoo's runs are
    different methods if their `config.yml`, length or environment's keywords differ.
    """
    choices = keys.read(_Choices, {"until": until, "better": better, "width": width})
    spelling = keys.read(Spelling, {"decimal": decimal, "exact_labels": exact_labels})
    paths, others, subject = as_paths(runs), as_paths(scores), describe_tag(tag, choices.better)
    if not paths and not others:
        raise InputError("there is nothing to report: name runs before any flag, or give --scores")
    check_new_folder(place := Path(out) if out else None)
    notes: Notes = []
    own = find_runs(paths, notes, lambda run: with_curve(run, tag, choices.until))
    outside = up_to(read_outside(others, own, tag, spelling, notes), choices.until, notes)
    records = [*with_failures([*own, *outside], subject, notes)]
    refuse_none(records, notes)
    refuse_unknown(tag, {name for run in records for name in run.logged})
    looks = name_methods(records, legend, paths, notes)
    compared = ComparedRuns(records, subject, looks, Path(baselines) if baselines else None)
    if published is not False:
        compared.published = beside(compared.records, tag, _words(published), notes)
    notes += caveats(compared)
    with whole_folder(new_folder(place, "reports", "report")) as folder:
        for note in notes:
            warnings.warn(note, stacklevel=2)
        _write(folder, compared, notes, _save_figures(folder, compared, choices.width, titles))
    return folder / "index.html"


def _words(published: Literal[True] | str | Sequence[str]) -> list[str]:
    if published is True:
        return []
    text = published if isinstance(published, str) else " ".join(published)
    return text.replace(",", " ").split()


def _save_figures(folder: Path, runs: ComparedRuns, width: float, titles: bool) -> list[str]:
    """Returns them as parts of the page."""
    parts = []
    with layout.paper_style():
        for chart in charts(runs):
            write_csv(folder / f"{chart.name}.csv", chart.table)
            for number, figure in enumerate(layout.lay_out(chart, width, titles), 1):
                name = f"{chart.name}-{number}" if number > 1 else chart.name
                if (height := figure.get_figheight()) > layout.TALLEST:
                    warnings.warn(
                        f"{name} is {height:.1f} inches tall, which is more than a page: "
                        "give the methods shorter names, or a larger --width",
                        stacklevel=1,
                    )
                for suffix in ("png", "pdf"):
                    plots.write_figure(figure, folder / f"{name}.{suffix}")
                parts.append(page.figure(folder / f"{name}.png", chart.caption))
    return parts


def _write(folder: Path, runs: ComparedRuns, notes: Notes, figures: list[str]) -> None:
    final, listing, tag = tables.final_values(runs), tables.listing(runs), runs.tag
    caption = f"The final {tag.label}: the mean ± the standard deviation over the seeds."
    if tag.better == "lower":
        caption += " Lower is better."
    parts = [page.notes(notes), page.table(f"Final {tag.noun}s", caption, final)]
    if runs.published_names:
        caption = (
            "Means at equal frames, with the runs' interpolated between their points. The others "
            "are from Dopamine (Castro et al., 2018; github.com/google/dopamine), BBF (Schwarzer "
            "et al., 2023) and DreamerV3 (Hafner et al., 2023; github.com/danijar/dreamerv3)."
        )
        write_csv(folder / "published.csv", rows := tables.beside_published(runs))
        parts.append(page.table("Beside published scores", caption, rows))
    caption = "Each has the keys in which its agent's runs on one task differ."
    parts += [*figures, page.table("Methods", caption, tables.methods(runs))]
    if runs.scales:
        caption = f"A normalised {tag.noun} is 0 at the first {tag.noun}, and 1 at the second."
        parts.append(page.table("Scales", caption, tables.scales(runs)))
    parts.append(page.table("Runs", "These rows are in scores.csv too.", listing))
    write_csv(folder / "scores.csv", listing)
    write_bytes(folder / "table.tex", page.latex(final).encode())
    write_bytes(folder / "index.html", page.page("nqrl report", parts).encode())
