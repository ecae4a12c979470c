"""Time nqrl beside sb3-contrib's QRDQN on Breakout, at the published settings.

Both get the Nature CNN, 200 quantiles, batch 32, one update every 4 steps, the same number of
environments and the same threads. Each timing is a process of its own, and they take turns.
Start-up and warmup are not timed.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import torch

ENV = "BreakoutNoFrameskip-v4"
UPDATE_EVERY = 4
WARMUP = 400  # random steps; as many again, with updates, come before the clock starts
REPLAY = 10_000
EPSILON = 0.01

# Trains up to a step count, and returns the updates made so far.
Advance = Callable[[int], int]


def ours(agent: str, precision: str, args: argparse.Namespace) -> Advance:
    from nqrl.training.config import resolve
    from nqrl.training.trainer import Trainer

    keys = {"agent": agent, "env": ENV, "preset": "paper", "precision": precision}
    keys |= {"num_envs": args.envs, "device": args.device}
    trainer = Trainer(resolve(keys | {"warmup": WARMUP, "replay_size": REPLAY, "epsilon_steps": 0}))

    def advance(steps: int) -> int:
        while trainer.step < steps:
            trainer.round()
        return trainer.learner.updates

    return advance


def peer(args: argparse.Namespace) -> Advance:
    from sb3_contrib import QRDQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    model = QRDQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env(f"ale_py:{ENV}", args.envs, seed=0), 4),
        policy_kwargs={"n_quantiles": 200},
        batch_size=32,
        train_freq=max(UPDATE_EVERY // args.envs, 1),
        gradient_steps=max(args.envs // UPDATE_EVERY, 1),
        learning_starts=WARMUP,
        buffer_size=REPLAY,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
        device=args.device,
        seed=0,
    )

    def advance(steps: int) -> int:
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        return model._n_updates

    return advance


def steps_per_second(contestant: str, args: argparse.Namespace) -> float:
    torch.set_num_threads(args.threads)
    name, precision = contestant.split()
    advance = peer(args) if name == "sb3-contrib" else ours(name, precision, args)

    def clock() -> float:
        if args.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    before = advance(2 * WARMUP)
    start = clock()
    updates = advance(2 * WARMUP + args.steps) - before
    seconds = clock() - start
    if updates * UPDATE_EVERY != args.steps:
        raise RuntimeError(f"{contestant} made {updates} updates in {args.steps} steps")
    return args.steps / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=800, help="timed; a multiple of 16")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--envs", type=int, default=8, choices=[1, 2, 4, 8, 16])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--bfloat16", action="store_true", help="also time nq_dqn in bfloat16")
    args = parser.parse_args()
    if args.steps <= 0 or args.steps % 16:
        parser.error("--steps must be a positive multiple of 16")

    contestants = ["sb3-contrib float32", "qr_dqn float32", "nq_dqn float32"]
    contestants += ["nq_dqn bfloat16"] * args.bfloat16
    speeds: dict[str, list[float]] = {name: [] for name in contestants}
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name in contestants * args.repeats:
            speeds[name].append(pool.submit(steps_per_second, name, args).result())

    print(f"torch {torch.__version__}, {args.device}, {args.threads} thread(s), {args.envs} envs")
    print(f"{'':20}  {'steps/s: median (range)':26}  ratio to sb3-contrib")
    for name, own in speeds.items():
        ratios = [a / b for a, b in zip(own, speeds[contestants[0]], strict=True)]
        print(f"{name:20}  {_spread(own, 1):26}  {_spread(ratios, 2)}")


def _spread(values: list[float], digits: int) -> str:
    middle, low, high = (f"{pick(values):.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low}-{high})"


if __name__ == "__main__":
    main()
