"""Train agents on their default recipe, and score each best checkpoint on 30 fresh episodes."""

import argparse
import time
from itertools import product

import nqrl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--agents", nargs="+", default=["nq_dqn", "qr_dqn"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    print("agent   seed    best    last  seconds")
    for agent, seed in product(args.agents, args.seeds):
        start = time.perf_counter()
        run = nqrl.train(agent, args.env, steps=args.steps, seed=seed, progress=False)
        seconds = time.perf_counter() - start
        best, last = (nqrl.evaluate(run, checkpoint).mean for checkpoint in ("best", "last"))
        print(f"{agent:6}  {seed:4}  {best:6.1f}  {last:6.1f}  {seconds:7.0f}", flush=True)


if __name__ == "__main__":
    main()
