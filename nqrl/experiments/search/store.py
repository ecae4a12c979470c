"""A search's folder: what it searches, and each trial so far. docs/formats.md describes it."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from nqrl.config.resolving import resolve
from nqrl.errors import InputError
from nqrl.experiments.search.plan import Entrant, Plan
from nqrl.experiments.sweep.plan import Keys
from nqrl.io.files import read_mapping, refuse_other_format, write_bytes
from nqrl.runs.checkpoints import damaged

FORMAT = 1
# These may change from one command to the next, as no score depends on them.
_INCIDENTAL = {
    "device",
    "precision",
    "threads",
    "workers",
    "graphs",
    "checkpoint_every",
    "log_every",
}

Curve = list[tuple[int, float]]  # the step and the mean score of each evaluation of a run
Curves = dict[str, list[Curve]]  # for each task, those of its seeds
Record = TypeVar("Record")


@dataclass
class Trial:
    values: Keys
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    reached: float = 0  # the share of their steps that its runs had made when it was last judged
    goal: float = 1  # and the share at which it is judged next
    curves: Curves = field(default_factory=dict)
    failure: str = ""


@dataclass
class _Definition:
    """For each agent, all that its trials' scores depend on."""

    agents: dict[str, Keys]


class Store:
    """It reads the folder as it is made, and refuses one that holds anything but this search."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self._file = folder, folder / "search.json"
        self._defined = {x.name: _definition(x, plan) for x in plan.entrants}
        if self._file.exists():
            stored = _read(self._file, _Definition).agents
            for name in self._defined.keys() & stored.keys():
                self._refuse_changes(name, stored[name])
            self._defined |= stored
        elif folder.is_dir() and {x.name for x in folder.iterdir()} - {
            "lock",
            "search.json.partial",
        }:
            raise InputError(f"{folder} holds something other than a search: choose another --out")
        self.trials = {x.name: self._read_trials(x) for x in plan.entrants}

    def begin(self) -> None:
        """It also frees what a kill left behind, between a trial's end and the deletion."""
        _write(self._file, _Definition(self._defined))
        for agent, trials in self.trials.items():
            for number in range(len(trials)):
                self._free_replay(agent, number)

    def trial_folder(self, agent: str, number: int) -> Path:
        return self.folder / "trials" / agent / str(number)

    def save(self, agent: str, number: int) -> None:
        trial, folder = self.trials[agent][number], self.trial_folder(agent, number)
        _write(folder / "trial.json", trial)
        self._free_replay(agent, number)

    def _free_replay(self, agent: str, number: int) -> None:
        if self.trials[agent][number].state != "running":
            for replay in self.trial_folder(agent, number).glob("*/*/replay"):
                shutil.rmtree(replay, ignore_errors=True)

    def fresh_folder(self, agent: str, number: int) -> Path:
        """For a winner's runs. Those of an earlier winner move to its trial, and may move back."""
        folder = self.folder / "fresh" / agent / str(number)
        folder.parent.mkdir(parents=True, exist_ok=True)
        for earlier in folder.parent.iterdir():
            if earlier != folder and earlier.name.isdecimal():
                home = self.trial_folder(agent, int(earlier.name))
                home.mkdir(parents=True, exist_ok=True)
                earlier.rename(home / "fresh")
        if (kept := self.trial_folder(agent, number) / "fresh").exists():
            kept.rename(folder)
        return folder

    def _read_trials(self, entrant: Entrant) -> list[Trial]:
        files = [self.trial_folder(entrant.name, n) / "trial.json" for n in range(entrant.trials)]
        found = [file for file in files if file.exists()]
        if lost := [file for file in files[: len(found)] if file not in found]:
            raise InputError(f"{lost[0]} is gone: restore it from a copy, or choose another --out")
        return [_read(file, Trial) for file in found]

    def _refuse_changes(self, agent: str, then: Keys) -> None:
        now = self._defined[agent]
        for part in ("search_seed", "seeds", "envs", "search"):
            if then[part] != now[part]:
                raise self._changed(agent, part)
        for task, values in then["keys"].items():
            for key, value in values.items():
                if now["keys"][task].get(key, value) != value:
                    raise self._changed(agent, key)

    def _changed(self, agent: str, what: str) -> InputError:
        return InputError(
            f"{what} has changed since the trials of {agent} in {self.folder} began, so new ones "
            "could not be compared with them: change it back, or choose another --out"
        )


def _definition(entrant: Entrant, plan: Plan) -> Keys:
    """Files may move, so an agent and a task go by their folders' names."""
    free = {*_INCIDENTAL, *entrant.space, "agent", "env", "seed", "format"}
    return to_jsonable_python(
        {
            "search_seed": plan.method.search_seed,
            "seeds": plan.seeds,
            "envs": sorted(entrant.tasks),
            "search": entrant.space,
            "keys": {
                task: {key: x for key, x in resolve(run).as_dict().items() if key not in free}
                for task, run in entrant.tasks.items()
            },
        }
    )


def _write(path: Path, record: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, json.dumps({"format": FORMAT} | asdict(record)).encode())


def _read(path: Path, kind: type[Record]) -> Record:
    content = read_mapping(path)
    refuse_other_format(path, content.get("format", FORMAT), FORMAT)
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        raise damaged(path) from error
