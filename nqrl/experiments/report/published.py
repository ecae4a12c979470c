"""Dopamine's Atari scores, which dopamine.md credits, and where their protocol is not the runs'."""

import csv
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from nqrl.envs.protocol import FRAME_SKIP, MAX_STEPS, AtariProtocol
from nqrl.errors import InputError, unknown
from nqrl.experiments.report import tasks
from nqrl.experiments.report.outside import SLACK
from nqrl.experiments.report.records import Record, grouped
from nqrl.experiments.report.tags import EVALUATION, TRAINING
from nqrl.io.tables import some

_AGENTS, _NETWORKS = ("DQN", "C51", "QR-DQN", "IQN", "Rainbow"), ("Nature", "Impala")
# Dopamine's, in nqrl's keys. It plays under the defaults of the v5 ids.
_PROTOCOL = vars(AtariProtocol()) | {"max_episode_steps": MAX_STEPS, "wrappers": []}
_EPSILON = 0.01


def dopamine(env: str, chosen: Sequence[str] = _NETWORKS) -> dict[str, dict[int, float]]:
    """For each agent on this game, the mean training score after each count of agent steps.

    `chosen` names agents and networks. With no agent it means all, and with no network Nature's.
    """
    agents, networks = _choice(chosen)
    game = (tasks.game_of(env) or "").lower()
    return {
        f"{agent} (Dopamine{f', {network}' * (network != 'Nature')})": {
            int(column[:-1]) * 10**6 // FRAME_SKIP: float(score)
            for column, score in row.items()
            if column.endswith("M") and score
        }
        for network in networks
        for agent in agents
        if (row := _rows().get((game, network.lower(), agent)))
    }


class Published:
    """`curves` has Dopamine's points on each task, as far as that task's longest run goes."""

    def __init__(self, records: Sequence[Record], tag: str, chosen: Sequence[str]) -> None:
        if tag not in (EVALUATION, TRAINING):
            raise InputError(
                f"Dopamine published scores, and not {tag}: leave out --published, "
                f"or give --tag {TRAINING}"
            )
        self._tag, self._runs = tag, [run for run in records if run.game]
        if not self._runs:
            raise InputError("--published has Atari scores, and no run is on Atari: leave it out")
        self.curves: dict[str, dict[str, dict[int, float]]] = {}
        for task, runs in sorted(grouped((run.task, run) for run in self._runs).items()):
            end = max(run.curve.steps[-1] for run in runs) * (1 + SLACK)
            self.curves[task] = {
                name: reached
                for name, points in dopamine(task, chosen).items()
                if (reached := {step: x for step, x in points.items() if step <= end})
            }

    def notes(self) -> Iterator[str]:
        if bare := [task for task, curves in self.curves.items() if not curves]:
            yield (
                f"Dopamine has no score on {some(bare)} at these steps: "
                "it covers 60 games, from 250,000 steps on"
            )
        if len(bare) == len(self.curves):
            return
        if self._tag == EVALUATION:
            yield (
                "Dopamine's scores are means of training games, which lag the policy, and these "
                f"are evaluations: --tag {TRAINING} compares training games"
            )
        runs = [run for run in self._runs if self.curves[run.task]]
        epsilon = "eval_epsilon" if self._tag == EVALUATION else "epsilon_final"
        for key, theirs in (_PROTOCOL | {epsilon: _EPSILON}).items():
            others = ((x, run) for run in runs if (x := _setting(run, key)) not in (None, theirs))
            for ours, alike in grouped((str(x), run.agent) for x, run in others).items():
                yield (
                    f"the protocol differs from Dopamine's: {key} is {ours} for "
                    f"{some(sorted(set(alike)))}, and {'unset' if theirs is None else theirs} there"
                )


def _setting(run: Record, key: str) -> Any:
    """None where it is the game's own, or is not recorded."""
    if key == "sticky_actions":
        return run.sticky_actions
    return run.config.get(key) if run.manifest else None


def _choice(words: Sequence[str]) -> tuple[list[str], list[str]]:
    names = (*_AGENTS, *_NETWORKS)
    for word in words:
        if tasks.squeezed(word) not in map(tasks.squeezed, names):
            raise unknown("agent or network of Dopamine,", word, names, f"use {', '.join(names)}")
    chosen = {*map(tasks.squeezed, words)}
    agents, networks = ([x for x in y if tasks.squeezed(x) in chosen] for y in (_AGENTS, _NETWORKS))
    return agents or [*_AGENTS], networks or ["Nature"]


@cache
def _rows() -> dict[tuple[str, str, str], dict[str, str]]:
    lines = Path(__file__).with_name("dopamine.csv").read_text().splitlines()
    return {(x["game"], x["network"], x["agent"]): x for x in csv.DictReader(lines)}
