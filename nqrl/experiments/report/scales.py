"""The two values of each task that count as 0 and as 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from nqrl import keys
from nqrl.errors import InputError, unknown
from nqrl.experiments.report.records import Record
from nqrl.experiments.report.tags import EVALUATION, Tag
from nqrl.io.files import read_mapping, refuse_other_format

FORMAT = 1


class Scale(NamedTuple):
    zero: float
    one: float  # the better of the two
    source: str


def find_scales(
    by_task: Mapping[str, Sequence[Record]], tag: Tag, baselines: Path | None
) -> dict[str, Scale]:
    """There are none for a value of which neither more nor less is better."""
    if baselines and not tag.is_score:
        raise InputError(f"--baselines holds scores, and {tag.name} is no score: leave it out")
    if tag.is_rate:
        return dict.fromkeys(by_task, Scale(0, 1, "never, always"))
    if not tag.is_score:
        return {task: _seen(runs, tag) for task, runs in by_task.items() if tag.better}
    given = _given(baselines, by_task) if baselines else {}
    human = _read(Path(__file__).with_name("atari_scores.yaml"), "random, human")
    return {
        task: given.get(task) or human.get(runs[0].game or "") or _seen(runs, tag)
        for task, runs in by_task.items()
    }


def _given(path: Path, by_task: Mapping[str, Sequence[Record]]) -> dict[str, Scale]:
    """A task goes by its name in the report or by its environment's id, in any letter case."""
    names = {x.lower(): task for task in by_task for run in by_task[task] for x in (run.env, task)}
    scales = {}
    for name, scale in _read(path, "given").items():
        if not (task := names.get(name.strip().lower())):
            raise unknown(f"task in {path},", name, by_task, f"the tasks are {', '.join(by_task)}")
        if task in scales:
            raise InputError(f"{path} has two scales for {task}: keep one")
        scales[task] = scale
    return scales


def _read(path: Path, source: str) -> dict[str, Scale]:
    scales, content = {}, read_mapping(path)
    refuse_other_format(path, content.pop("format", FORMAT), FORMAT)
    if not content:
        raise InputError(f"{path} holds no scales: write a line `task: [low, high]` for each task")
    for task, given in content.items():
        try:
            low, high = TypeAdapter(keys.Interval, config=keys.FINITE).validate_python(given)
        except ValidationError as error:
            raise InputError(
                f"{path}: {task} cannot be {given!r}; write `{task}: [low, high]`, "
                "with two plain numbers and the lower one first"
            ) from error
        scales[str(task)] = Scale(low, high, source)
    return scales


def _seen(runs: Sequence[Record], tag: Tag) -> Scale:
    values = np.concatenate([run.curve.values for run in runs])
    low, high = values.min(), values.max()
    high, noun = (
        high if high > low else low + 1,
        "evaluation" if tag.name == EVALUATION else "value",
    )
    if tag.better == "lower":
        return Scale(high, low, f"highest, lowest {noun}")
    return Scale(low, high, f"lowest, highest {noun}")
