"""Policies from logs, and their estimated returns, against exact answers.

    python benchmarks/logs.py fit                     # the inventory's fitted policy
    python benchmarks/logs.py coverage --task lake    # or inventory: 40 fresh logs
    python benchmarks/logs.py cliff                   # or large
    python benchmarks/logs.py hillstrom --file hillstrom.csv

The inventory's logged policy orders 8 below a stock of 3, and half of its orders are random. The
lake's is FrozenLake's best policy, with 40% of its moves at random.
"""

import argparse
import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import inventory_answers as inventory
import numpy as np
import pandas as pd

import nqrl
from nqrl.measures import Distribution
from nqrl.specs import Array

LOG, LEVEL = Path("log.npz"), 0.1
WEEKS, STOCKS = np.indices((inventory.WEEKS, inventory.STOCKS))
LAKE = np.array([0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0])


def record(task: str, seed: int, episodes: int = 1000) -> dict[str, Array]:
    """Write `LOG`, with no propensities."""
    env = nqrl.make_env(inventory.FILE if task == "inventory" else "FrozenLake-v1")
    rng, rows = np.random.default_rng(seed), []
    for episode in range(episodes):
        seen, ended = env.reset(seed=int(rng.integers(2**31)))[0], False
        while not ended:
            action, at_random = (
                (8 * (seen[0] < 3), 0.5) if task == "inventory" else (LAKE[seen], 0.4)
            )
            if rng.random() < at_random:
                action = rng.integers(inventory.ORDERS if task == "inventory" else 4)
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((episode, seen, action, reward, after, terminated, truncated))
            seen, ended = after, terminated or truncated
    names = ("episode", "obs", "action", "reward", "next_obs", "terminated", "truncated")
    log: dict[str, Any] = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    np.savez(LOG, **log)
    return log


def exactly(policy: nqrl.Policy) -> Distribution:
    seen = np.stack([STOCKS.ravel(), WEEKS.ravel()], 1)
    return inventory.returns(policy.predict(seen)[0].reshape(WEEKS.shape))[0, 0]


def fit(seeds: list[int]) -> None:
    """Seeds 0, 1 and 2 have their rewards multiplied by 1e-4, 1 and 1e4."""
    for seed in seeds:
        log, unit, start = record("inventory", seed), 1e4 ** (seed % 3 - 1), time.process_time()
        scaled: dict[str, Any] = log | {"reward": log["reward"] * unit}
        np.savez(LOG, **scaled)
        run = nqrl.train("nq_dqn", data=LOG, seed=seed, progress=False)
        seconds = time.process_time() - start
        print(f"seed {seed}: {seconds:.0f} s, logged {log['reward'].sum() / 1000:.0f}")
        for checkpoint in ("last", "best"):
            true, found = (
                float(exactly(nqrl.load(run, checkpoint)).mean()),
                nqrl.evaluate(run, checkpoint, data=LOG),
            )
            low, high = np.divide(found.interval, unit)
            print(
                f"  {checkpoint}: {true:.0f}, or {true / inventory.best().mean:.1%} of the best, "
                f"estimated at {low:.0f} to {high:.0f}",
                flush=True,
            )


def tabular_width(states: Array, log: dict[str, Array], after: Array, actions: Array) -> float:
    """Of the 95% percentile interval of a table of counts, with whole episodes resampled.

    `actions` are the policy's [steps, states]. The table pools the steps, as the dynamics do.
    """
    rng, episodes, values = np.random.default_rng(0), log["episode"][-1] + 1, []
    kinds = log["action"].max() + 1
    cell, cells = states * kinds + log["action"], actions.shape[1] * kinds
    for _ in range(200):
        weight = rng.multinomial(episodes, np.full(episodes, 1 / episodes))[log["episode"]]
        counts, value = np.bincount(cell, weight, cells).clip(1), np.zeros(actions.shape[1])
        paid = np.bincount(cell, weight * log["reward"], cells) / counts
        size = len(value) + 1  # the last state is the end
        moves = np.bincount(cell * size + after, weight, cells * size).reshape(cells, size)
        for played in actions[::-1]:
            own = np.arange(len(value)) * kinds + played
            value = paid[own] + moves[own, :-1] @ value / counts[own]
        values.append(value[0])
    return float(np.ptp(np.quantile(values, [0.025, 0.975])))


def coverage(task: str, seeds: list[int]) -> None:
    """The inventory's policy orders up to 11 below a stock of 4, and the lake's is the best."""
    if task == "inventory":
        actions = np.where(STOCKS < 4, 11 - STOCKS, 0)
        true, limit = inventory.returns(actions)[0, 0], None
    else:
        actions, chance, limit = np.tile(LAKE, (100, 1)), np.zeros(16), 100
        moves = vars(nqrl.make_env("FrozenLake-v1").unwrapped)["P"]
        for _ in range(limit):
            outcomes = (moves[state][LAKE[state]] for state in range(16))
            chance = np.array(
                [sum(p * (r + chance[x] * (not end)) for p, x, r, end in each) for each in outcomes]
            )
        true = Distribution([0, 1], [1 - chance[0], chance[0]])
    level, rows = LEVEL if task == "inventory" else 0.5, []
    mean, cvar, spread = float(true.mean()), float(true.cvar(level)), float(true.variance()) ** 0.5
    for seed in seeds:
        log, start = record(task, 1000 + seed), time.process_time()
        found = nqrl.evaluate(
            lambda seen: actions[0, int(np.ravel(seen)[0])],
            data=LOG,
            max_episode_steps=limit,
            seed=seed,
        )
        seconds = time.process_time() - start
        states, after = (
            log[x].reshape(len(log[x]), -1)[:, 0].astype(int) for x in ("obs", "next_obs")
        )
        after = np.where(log["terminated"] & (task == "lake"), actions.shape[1], after)
        (low, high), tail = found.interval, found.cvar_interval(level)
        rows.append(
            {
                "mean holds": low <= mean <= high,
                "its error": (found.mean - mean) / spread,
                "width / table's": (high - low) / tabular_width(states, log, after, actions),
                "CVaR holds": tail[0] <= cvar <= tail[1],
                "CVaR's error": (found.cvar(level) - cvar) / spread,
                "within 0.3": abs(found.cvar(level) - cvar) < 0.3 * spread,
                "rows": len(states),
                "seconds": seconds,
            }
        )
    print(f"True mean {mean:.4g}, CVaR at {level} {cvar:.4g}, sd {spread:.4g}. Errors are in sd.")
    print(pd.DataFrame(rows).astype(float).agg(["sum", "mean", "std", "max"]).round(3).to_string())


def cliff(seeds: list[int]) -> None:
    """From 20,000 random moves up, right and down."""
    env = nqrl.make_env("CliffWalking-v1")
    for seed in seeds:
        rng, seen, rows = np.random.default_rng(seed), env.reset(seed=seed)[0], []
        for action in rng.integers(3, size=20_000).tolist():
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((seen, action, reward, after, terminated, truncated))
            seen = env.reset()[0] if terminated or truncated else after
        names = ("obs", "action", "reward", "next_obs", "terminated", "truncated")
        np.savez(LOG, **dict[str, Any](zip(names, np.array(rows).T, strict=True)))
        run = nqrl.train("nq_dqn", "CliffWalking-v1", data=LOG, seed=seed, progress=False)
        print(f"seed {seed}: {nqrl.evaluate(run)}", flush=True)


def large(episodes: int = 50_000) -> None:
    """The time and the memory that a million rows of the inventory take, as a CSV file."""
    log = record("inventory", 0, episodes)
    for name in ("obs", "next_obs"):
        log[f"{name}_0"], log[f"{name}_1"] = log.pop(name).T
    pd.DataFrame(log).to_csv("log.csv", index=False)
    start = time.process_time()
    print(nqrl.evaluate(lambda seen: (11 - seen[0]) * (seen[0] < 4), data="log.csv"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{time.process_time() - start:.0f} s, and at most {peak:.1f} GB")


def hillstrom(file: Path) -> None:
    table = pd.read_csv(file)
    action, arms = pd.factorize(table.pop("treatment"))
    spend, seen = (
        table.pop("spend").to_numpy(),
        pd.get_dummies(table.drop(columns="history_segment")),
    )
    ones = np.ones(len(spend))
    np.savez(
        LOG, obs=seen.to_numpy(float), action=action, reward=spend, done=ones, propensity=ones / 3
    )
    for index, arm in enumerate(arms):
        own = spend[action == index]
        print(
            f"{arm}: its arm's mean is {own.mean():.3f} ± {1.96 * own.std() / len(own) ** 0.5:.3f}"
        )
        print(nqrl.evaluate(lambda _, index=index: index, data=LOG), flush=True)


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("what", choices=["fit", "coverage", "cliff", "large", "hillstrom"])
    parser.add_argument("--task", choices=["inventory", "lake"], default="inventory")
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--file", type=lambda name: Path(name).resolve())
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        if args.what == "fit":
            fit(args.seeds or [0, 1, 2])
        elif args.what == "coverage":
            coverage(args.task, args.seeds or list(range(40)))
        elif args.what == "cliff":
            cliff(args.seeds or [0])
        elif args.what == "large":
            large()
        else:
            hillstrom(args.file)


if __name__ == "__main__":
    main()
