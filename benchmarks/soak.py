"""SIGKILL runs at random moments, resume each time, and compare them with unbroken runs.

A kill falls in training, in the writing of a file, or in the taking up of the run. The exit status
is 1 unless each run's final weights and TensorBoard points are those of its unbroken twin.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import nqrl

PROCESSES = multiprocessing.get_context("forkserver")


def train(run: Path, keys: dict[str, Any], step: Any) -> None:
    def tell(report: nqrl.Report) -> None:
        step.value = report.step

    where: dict[str, Any] = {"resume" if run.exists() else "out": run}
    nqrl.train(**where, **keys, progress=False, callbacks=[tell])


def attempt(run: Path, keys: dict[str, Any], moment: str = "", at: float = float("inf")) -> str:
    """Train until the step `at`, kill, and return where the kill fell."""
    step = PROCESSES.RawValue("q", 0)
    process = PROCESSES.Process(target=train, args=(run, keys, step))
    process.start()

    def writing() -> bool:
        return any(run.rglob("*.partial"))

    if moment == "start-up":
        time.sleep(random.uniform(0, 1))
    else:
        while process.is_alive() and not (step.value >= at and (moment != "a save" or writing())):
            time.sleep(0.001 if step.value >= at else 0.01)
        time.sleep(random.uniform(0, 0.05) * (moment == "training"))
    process.kill()
    process.join()
    if process.exitcode not in (0, -9):
        sys.exit(f"{run} failed with status {process.exitcode}")
    return "after the end" if not process.exitcode else moment


def outcome(run: Path) -> tuple[list[bytes], list[tuple[int, str, float]]]:
    weights = [each.detach().numpy().tobytes() for each in nqrl.load(run).network.parameters()]
    files = sorted(run.glob("events*"))
    events = (event for file in files for event in LegacyEventFileLoader(str(file)).Load())
    points = [(event.step, x.tag, x.simple_value) for event in events for x in event.summary.value]
    return weights, [point for point in points if not point[1].startswith("time/")]


def soak(folder: Path, keys: dict[str, Any], kills: int) -> bool:
    whole, broken = folder / "whole", folder / "broken"
    attempt(whole, keys)
    moments = islice(cycle(["a save", "training", "a save", "training", "start-up"]), kills)
    steps = sorted(random.uniform(1, 0.8 * keys["steps"]) for _ in range(kills))
    fell = Counter(attempt(broken, keys, *kill) for kill in zip(moments, steps, strict=True))
    attempt(broken, keys)
    same = outcome(broken) == outcome(whole)
    print(keys["agent"], keys["env"], dict(fell), "equal" if same else "DIFFERENT", flush=True)
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", nargs="+", default=["CartPole-v1", "Breakout"])
    parser.add_argument("--agents", nargs="+", default=["nq_dqn"])
    parser.add_argument("--kills", type=int, default=50, help="of each run")
    parser.add_argument("--steps", type=int, default=8_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random.seed(args.seed)
    PROCESSES.set_forkserver_preload(["nqrl.training.launch"])
    steps, results = args.steps, []
    keys = {"steps": steps, "seed": args.seed, "device": "cpu", "replay_size": steps // 2}
    keys |= {"warmup": steps // 10, "epsilon_steps": steps // 2, "log_every": max(steps // 200, 32)}
    keys |= {
        "checkpoint_every": max(steps // 100, 64),
        "eval_every": steps // 4,
        "eval_episodes": 1,
    }
    for env, agent in product(args.envs, args.agents):
        with tempfile.TemporaryDirectory() as folder:
            run = keys | {"env": env, "agent": agent, "max_episode_steps": 300}
            results.append(soak(Path(folder), run, args.kills))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
