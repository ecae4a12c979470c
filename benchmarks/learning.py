"""Train agents on their default recipe, and score a checkpoint of each on 30 fresh episodes.

With --goal, a run stops at the first evaluation whose checkpoint scores that on fresh episodes.
The crossing rate is the mean of those logged over the run's second half.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from statistics import fmean

import nqrl
from nqrl.agents.registry import BUILT_IN, DISCRETE


def measure(agent: str, seed: int, args: argparse.Namespace) -> str:
    crossing: dict[int, float] = {}
    file = None if agent in BUILT_IN else agent

    def watch(report: nqrl.Report) -> None:
        crossing[report.step] = report.values["train/crossing_rate"]
        promising = (
            args.goal is not None and report.values.get("eval/mean_reward", -1e9) >= args.goal
        )
        if promising and nqrl.evaluate(report.run, "best", agent=file).mean >= args.goal:
            report.stop()

    start = time.perf_counter()
    keys = {"steps": args.steps, "seed": seed}
    run = nqrl.train(agent, args.env, config=args.config, progress=False, callbacks=[watch], **keys)
    seconds, steps = time.perf_counter() - start, max(crossing)
    score = nqrl.evaluate(run, args.checkpoint, agent=file).mean
    rate = fmean(value for step, value in crossing.items() if step > steps / 2)
    return f"{Path(agent).name:12}  {seed:4}  {steps:7}  {score:6.1f}  {rate:8.3f}  {seconds:7.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--checkpoint", default="best", choices=["best", "last"])
    parser.add_argument("--goal", type=float)
    parser.add_argument("--config", type=Path, help="keys that replace the recipe's")
    parser.add_argument("--agents", nargs="+", default=list(DISCRETE))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    print("agent         seed    steps   score  crossing  seconds")
    for agent, seed in product(args.agents, args.seeds):
        print(measure(agent, seed, args), flush=True)


if __name__ == "__main__":
    main()
