"""Train sb3-contrib's TQC, and keep its evaluations in a folder that `nqrl report --scores` reads.

The settings are RL Zoo's for Hopper: the defaults, but for a longer warmup and more dropped atoms.
"""

import argparse
from pathlib import Path

from sb3_contrib import TQC
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="it gets a new folder <method>/<env>/<seed>")
    parser.add_argument("--env", default="Hopper-v5")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    folder = args.out / "sb3-contrib" / args.env / str(args.seed)
    if folder.exists():
        parser.error(f"{folder} already exists: name another folder")
    model = TQC(
        "MlpPolicy",
        args.env,
        learning_starts=10_000,
        top_quantiles_to_drop_per_net=5,
        seed=args.seed,
    )
    scoring = make_vec_env(args.env, seed=args.seed + 1)
    callback = EvalCallback(scoring, n_eval_episodes=10, eval_freq=10_000, log_path=str(folder))
    model.learn(args.steps, callback)


if __name__ == "__main__":
    main()
