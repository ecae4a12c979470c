"""The two values of each task that count as 0 and as 1."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from nqrl import keys
from nqrl.errors import InputError, in_file, unknown
from nqrl.experiments.report.records import Record
from nqrl.experiments.report.tags import Tag
from nqrl.io.files import read_mapping, refuse_other_format
from nqrl.specs import Array

FORMAT = 1
Baselines = dict[str, tuple[float, ...]]  # each task's low score and its high one


class Scale(NamedTuple):
    zero: float
    one: float  # the better of the two
    source: str

    def normalise(self, values: Array | float) -> Array:
        return (np.asarray(values) - self.zero) / (self.one - self.zero)


def find_scales(
    by_task: Mapping[str, Sequence[Record]], tag: Tag, baselines: Path | None
) -> dict[str, Scale]:
    """There are none for a value of which neither more nor less is better."""
    given: Baselines = {}
    if baselines:
        if not tag.is_score:
            raise InputError(f"--baselines holds scores, and {tag.name} is no score: leave it out")
        listed = _read(baselines)
        with in_file(baselines):
            given = match_baselines(listed, {t: {x.env for x in by_task[t]} for t in by_task})
    human, scales = _read(Path(__file__).with_name("atari_scores.yaml")), {}
    for task, runs in by_task.items():
        values = np.concatenate([run.curve.values for run in runs])
        low, high = values.min(), values.max() if np.ptp(values) else values.min() + 1
        if task in given:
            scales[task] = Scale._make((*given[task], "given"))
        elif tag.is_score and runs[0].game in human:
            scales[task] = Scale._make((*human[runs[0].game], "random, human"))
        elif tag.is_rate:
            scales[task] = Scale(0, 1, "never, always")
        elif tag.better == "higher":
            scales[task] = Scale(low, high, f"lowest, highest {tag.noun}")
        elif tag.better == "lower":
            scales[task] = Scale(high, low, f"highest, lowest {tag.noun}")
    return scales


def match_baselines(given: Baselines, ids: Mapping[str, Collection[str]]) -> Baselines:
    """Under the tasks' own names. A task may be given by any of its `ids`, in any letter case."""
    found: Baselines = {}
    for name, ends in given.items():
        meant = [x for x in ids if name.strip().lower() in map(str.lower, (x, *ids[x]))]
        if not meant:
            raise unknown("task in baselines,", name, ids, f"the tasks are {', '.join(ids)}")
        if twice := found.keys() & meant:
            raise InputError(f"the baselines have two scales for {min(twice)}: keep one")
        found |= dict.fromkeys(meant, ends)
    return found


def _read(path: Path) -> Baselines:
    scales, content = {}, read_mapping(path)
    refuse_other_format(path, content.pop("format", FORMAT), FORMAT)
    if not content:
        raise InputError(f"{path} holds no scales: write a line `task: [low, high]` for each task")
    interval = TypeAdapter[tuple[float, ...]](keys.Interval, config=keys.FINITE)
    for task, given in content.items():
        try:
            scales[str(task)] = interval.validate_python(given)
        except ValidationError as error:
            raise InputError(
                f"{path}: {task} cannot be {given!r}; write `{task}: [low, high]`, "
                "with two plain numbers and the lower one first"
            ) from error
    return scales
