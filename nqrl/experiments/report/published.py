"""The Atari scores that published.md credits, and where their protocol is not the runs'."""

import csv
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from nqrl.envs.protocol import FRAME_SKIP, MAX_STEPS, AtariProtocol
from nqrl.errors import InputError, unknown
from nqrl.experiments.report.finals import SLACK
from nqrl.experiments.report.records import Notes, Record, grouped
from nqrl.experiments.report.tags import EVALUATION, TRAINING
from nqrl.experiments.report.tasks import game_of, squeezed
from nqrl.io.tables import some

Published = dict[str, dict[int, float]]  # each agent's mean score after each count of agent steps

_DOPAMINE, _NETWORKS = ("DQN", "C51", "QR-DQN", "IQN", "Rainbow"), ("Nature", "Impala")
_EARLY = ("BBF", "DreamerV3")
HOURS_A_STEP = {
    "BBF": 12 / 500e3,
    "DreamerV3": 7.7 * 24 / 50e6,
    "Rainbow (Dopamine)": 5 * 24 / 50e6,
}
# Dopamine's, in nqrl's keys. It plays under the defaults of the v5 ids.
_PROTOCOL = vars(AtariProtocol()) | {"max_episode_steps": MAX_STEPS, "wrappers": []}
_EPSILON = 0.01


def published_on(env: str, names: Sequence[str] = ()) -> Published:
    """The scores on this game, of the agents and of Dopamine's networks in `names`.

    With no agent it means all, and with no network Nature's.
    """
    known, wanted = (*_EARLY, *_DOPAMINE, *_NETWORKS), {*map(squeezed, names)}
    for name in names:
        if squeezed(name) not in map(squeezed, known):
            raise unknown("published agent or network", name, known, f"use {', '.join(known)}")
    agents = [x for x in (*_EARLY, *_DOPAMINE) if squeezed(x) in wanted] or (*_EARLY, *_DOPAMINE)
    sources = {agent: ("", agent) for agent in agents if agent in _EARLY}
    for network in [x for x in _NETWORKS if squeezed(x) in wanted] or ["Nature"]:
        source = "Dopamine" if network == "Nature" else f"Dopamine, {network}"
        sources |= {f"{x} ({source})": (network.lower(), x) for x in agents if x in _DOPAMINE}
    game, curves = (game_of(env) or "").lower(), _curves()
    return {name: curves[game, *key] for name, key in sources.items() if (game, *key) in curves}


def beside(
    records: Sequence[Record], tag: str, names: Sequence[str], notes: Notes
) -> dict[str, Published]:
    """The published points on each Atari task, as far as that task's longest run goes."""
    if tag not in (EVALUATION, TRAINING):
        raise InputError(
            f"--published has scores, and not {tag}: leave it out, or give --tag {TRAINING}"
        )
    if not (on_atari := [run for run in records if run.game]):
        raise InputError("--published has Atari scores, and no run is on Atari: leave it out")
    curves = {}
    for task, runs in sorted(grouped((run.task, run) for run in on_atari).items()):
        end = max(run.curve.steps[-1] for run in runs) * (1 + SLACK)
        curves[task] = {
            name: reached
            for name, points in published_on(task, names).items()
            if (reached := {step: x for step, x in points.items() if step <= end})
        }
    if bare := [task for task in curves if not curves[task]]:
        notes.append(
            f"there is no published score on {some(bare)} at these steps: Dopamine's start at "
            "250,000 steps, and the others at 100,000"
        )
    if compared := [run for run in on_atari if curves[run.task]]:
        notes += _differences(compared, tag)
    return curves


def _differences(runs: Sequence[Record], tag: str) -> Iterator[str]:
    if tag == EVALUATION:
        yield (
            "Dopamine's and DreamerV3's scores are means of training games, which lag the policy, "
            f"and these are evaluations: --tag {TRAINING} compares training games"
        )
    epsilon = "eval_epsilon" if tag == EVALUATION else "epsilon_final"
    protocols = [x.config if x.manifest else {"sticky_actions": x.sticky_actions} for x in runs]
    for key, theirs in (_PROTOCOL | {epsilon: _EPSILON}).items():
        values = ((x.get(key), run.agent) for x, run in zip(protocols, runs, strict=True))
        others = ((str(x), agent) for x, agent in values if x not in (None, theirs))
        for ours, agents in grouped(others).items():
            yield (
                f"the protocol differs from Dopamine's: {key} is {ours} for "
                f"{some(sorted(set(agents)))}, and {'unset' if theirs is None else theirs} there"
            )


@cache
def _curves() -> dict[tuple[str, str, str], dict[int, float]]:
    """By the game, Dopamine's network or else "", and the agent."""
    files = (Path(__file__).with_name(name).read_text() for name in ("dopamine.csv", "early.csv"))
    return {
        (row["game"], row.get("network", ""), row["agent"]): {
            round(float(column[:-1]) * 1e6 / FRAME_SKIP): float(score)
            for column, score in row.items()
            if column.endswith("M") and score
        }
        for text in files
        for row in csv.DictReader(text.splitlines())
    }
