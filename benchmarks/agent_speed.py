"""Time every agent on Breakout with the default recipe, in turns, as a ratio to nq_dqn."""

import statistics
import time

import torch

from nqrl.agents.registry import DISCRETE
from nqrl.config.resolving import resolve
from nqrl.training.build import build_trainer

TURNS, STEPS = 8, 320  # the first turn is not timed
KEYS = {"env": "Breakout", "warmup": 160, "replay_size": 5_000, "epsilon_steps": 0}
KEYS |= {"lag": 0, "workers": 0}  # on one core


def main() -> None:
    torch.set_num_threads(1)
    trainers = {agent: build_trainer(resolve({"agent": agent} | KEYS)) for agent in DISCRETE}
    speeds: dict[str, list[float]] = {agent: [] for agent in trainers}
    for turn in range(1, TURNS + 1):
        for agent, trainer in trainers.items():
            start = time.perf_counter()
            while trainer.step < turn * STEPS:
                trainer.round()
            speeds[agent].append(STEPS / (time.perf_counter() - start))
    print("agent         steps/s  ratio")
    medians = {agent: statistics.median(each[1:]) for agent, each in speeds.items()}
    for agent, speed in medians.items():
        print(f"{agent:12}  {speed:7.0f}  {speed / medians['nq_dqn']:5.2f}")


if __name__ == "__main__":
    main()
