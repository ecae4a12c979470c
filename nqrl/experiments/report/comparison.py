"""Runs sorted into methods and tasks, on one scale."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nqrl.experiments.report.finals import at_equal_steps
from nqrl.experiments.report.legend import Look, styles
from nqrl.experiments.report.methods import Method
from nqrl.experiments.report.published import Published
from nqrl.experiments.report.records import Record, grouped
from nqrl.experiments.report.scales import find_scales
from nqrl.experiments.report.statistics import Scores
from nqrl.experiments.report.tags import Tag


class ComparedRuns:
    """Runs without the tag are left out, once every method has its name and its colour."""

    def __init__(
        self,
        records: Sequence[Record],
        tag: Tag,
        looks: dict[Method, Look],
        baselines: Path | None = None,
    ) -> None:
        self.tag = tag
        self.records = [run for run in records if len(run.curve.steps)]
        self.left_out = [run for run in records if not len(run.curve.steps)]
        self.styles = styles([*looks.values()])
        self.method_of = {run: look.name for method, look in looks.items() for run in method.runs}
        shown = {self.method_of[run] for run in self.records}
        self.methods = {look.name: method for method, look in looks.items() if look.name in shown}
        self.by_task = dict(sorted(grouped((x.task, x) for x in self.records).items()))
        self.finals = {
            run: final for runs in self.by_task.values() for run, final in at_equal_steps(runs)
        }
        self.cells = grouped(((self.method_of[x], x.task), x) for x in self.records)
        self.common = [t for t in self.by_task if all((m, t) in self.cells for m in self.methods)]
        self.scales = find_scales(self.by_task, tag, baselines)
        self.published: dict[str, Published] = {}  # by task, if the report has such scores

    @property
    def published_names(self) -> list[str]:
        return [*dict.fromkeys(name for curves in self.published.values() for name in curves)]

    @property
    def can_rank(self) -> bool:
        return bool(self.common and self.scales)

    def normalised(self, record: Record) -> float:
        """Of its final value: the best one would flatter a run that is evaluated often."""
        return float(self.scales[record.task].normalise(self.finals[record].value))

    def scores(self, method: str) -> Scores:
        return [np.array([*map(self.normalised, self.cells[method, t])]) for t in self.common]
