"""Which runs are repeats of one method, and a short name for each method."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nqrl.experiments.report.records import Record, grouped
from nqrl.runs.resuming import MAY_CHANGE

# Runs that differ in these alone are repeats of one method.
_INCIDENTAL = {"seed", "env", "format", *MAY_CHANGE} - {"steps"}
_FEW = 2  # keys in a name; past that, it keeps only those that tell the methods apart


@dataclass(frozen=True, eq=False)
class Method:
    """An agent, with the keys in which its runs on one task differ."""

    agent: str
    keys: dict[str, Any]  # all of those
    shown: list[str]  # the ones in its name, as key=value
    runs: list[Record]

    @property
    def name(self) -> str:
        return " ".join([self.agent, *self.shown])


def find_methods(records: Sequence[Record]) -> list[Method]:
    varied: dict[str, set[str]] = defaultdict(set)
    for (agent, _), runs in grouped(((x.agent, x.task), x) for x in records).items():
        varied[agent] |= differing(runs) - _INCIDENTAL
    methods = []
    for agent, runs in grouped((x.agent, x) for x in records).items():
        names = sorted(varied[agent])
        groups = grouped((tuple(str(x.config.get(k)) for k in names), x) for x in runs).values()
        keys = [{k: x[0].config[k] for k in names if k in x[0].config} for x in groups]
        typed = [next((run.typed for run in group if run.typed), {}) for group in groups]
        for own, shown, group in zip(keys, _shown(keys, typed), groups, strict=True):
            methods.append(Method(agent, own, shown, group))
    return sorted(methods, key=lambda method: method.name)


def differing(runs: Sequence[Record]) -> set[str]:
    names = {key for run in runs for key in run.config}
    return {k for k in names if any(run.config.get(k) != runs[0].config.get(k) for run in runs)}


def _shown(keys: list[dict[str, Any]], typed: list[dict[str, Any]]) -> list[list[str]]:
    """The words in the name of each of an agent's methods. A sweep's own keys are preferred."""
    names = sorted({name for each in keys for name in each})
    columns = {name: _words(name, keys) for name in names}
    if any(sum(map(bool, words)) > _FEW for words in zip(*columns.values(), strict=True)):
        columns["preset"] = _words("preset", typed)
        chosen: list[str] = []

        def told_apart(*more: str) -> int:
            return len(set(zip(*(columns[name] for name in (*chosen, *more)), strict=True)))

        while told_apart() < len(keys):
            useful = [name for name in columns if told_apart(name) > max(told_apart(), 1)]
            chosen.append(max(useful, key=lambda x: (any(x in y for y in typed), told_apart(x))))
        columns = {name: columns[name] for name in sorted(chosen)}
    return [[x[index] for x in columns.values() if x[index]] for index in range(len(keys))]


def _words(name: str, keys: list[dict[str, Any]]) -> list[str]:
    """Each method's `name=value`, or nothing for the one value that more have than any other."""
    words = [f"{name}={each[name]}" if name in each else "" for each in keys]
    (usual, most), *others = Counter(words).most_common(2)
    omit = "" not in words and all(count < most for _, count in others)
    return ["" if omit and word == usual else word for word in words]
