"""Memory, goals, many controls and a vector environment, each beside its peer on one thread.

    python benchmarks/needs.py recall blind bits10 bits20 shops vector

Seconds are CPU time, without that of the evaluations. A run stops at its goal or its last step.
RecurrentPPO has RL Zoo's settings for CartPole without velocities, and gets twice nqrl's time.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import inventory_answers as inventory
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import nqrl

ENVS = Path(__file__).parent.parent / "envs"
Make = Callable[[], gym.Env[Any, Any]]


def blind_cartpole() -> gym.Env[Any, Any]:
    space = gym.spaces.Box(-np.inf, np.inf, (2,))
    return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda x: x[::2], space)


def score(make: Make, predict: Callable[..., Any], episodes: int, success: bool = False) -> float:
    """The mean return or the share of successes, played through Stable-Baselines3's `predict`."""
    envs, state = make_vec_env(make, episodes, seed=10_000), None
    seen, first = envs.reset(), np.ones(episodes, bool)
    totals, playing = np.zeros(episodes), first.copy()
    while playing.any():
        action, state = predict(seen, state, first, deterministic=True)
        seen, reward, first, infos = envs.step(action)
        totals += playing * (np.array([x["is_success"] for x in infos]) if success else reward)
        playing &= ~first
    return float(totals.mean())


def ours(make: Any, check: Callable[[Any], float], goal: float, **keys: Any) -> tuple[float, str]:
    """The seconds, and a line of text."""
    start, aside, last = time.process_time(), 0.0, (0, 0.0)

    def watch(report: nqrl.Report) -> None:
        nonlocal aside, last
        before = time.process_time()
        last = report.step, check(report.policy.predict)
        aside += time.process_time() - before
        if last[1] >= goal:
            report.stop()

    with TemporaryDirectory() as folder:
        quiet: dict[str, Any] = {"out": Path(folder, "run"), "eval_every": 0, "progress": False}
        nqrl.train("nq_dqn", make, callbacks=[watch], checkpoint_every=10**7, **quiet | keys)
    seconds = time.process_time() - start - aside
    return seconds, f"nqrl {last[1]:.5g} at step {last[0]:,}, in {seconds:.1f} s"


def theirs(
    model: Any, check: Callable[[], float], goal: float, every: int, steps: float, most: float
) -> str:
    seconds, found = 0.0, -np.inf
    while found < goal and model.num_timesteps < steps and seconds < most:
        start = time.process_time()
        model.learn(every, reset_num_timesteps=False)
        seconds, found = seconds + time.process_time() - start, check()
    return f"{type(model).__name__} {found:.5g} at step {model.num_timesteps:,}, in {seconds:.1f} s"


def memory(make: Make, goal: float, episodes: int, every: int, seed: int, **keys: Any) -> str:
    check = partial(score, make, episodes=episodes)
    seconds, line = ours(make, check, goal, recurrent=True, log_every=every, seed=seed, **keys)
    envs = VecNormalize(make_vec_env(make, 8, seed), gamma=0.98)
    shape = {"ortho_init": False, "activation_fn": torch.nn.ReLU, "lstm_hidden_size": 64}
    shape |= {"net_arch": {"pi": [64], "vf": [64]}}
    rates: dict[str, Any] = {
        "learning_rate": 1e-3,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "n_epochs": 20,
    }
    model = RecurrentPPO(
        "MlpLstmPolicy", envs, n_steps=32, batch_size=256, policy_kwargs=shape, seed=seed, **rates
    )

    def predict(seen: Any, *rest: Any, deterministic: bool) -> Any:
        return model.predict(envs.normalize_obs(seen), *rest, deterministic=deterministic)  # type: ignore[misc]

    return f"{line}; {theirs(model, partial(check, predict), goal, every, np.inf, 2 * seconds)}"


def goals(bits: int, steps: int, seed: int, **keys: Any) -> str:
    """Both run to the last step. The peer has the settings of Stable-Baselines3's tests of HER."""
    make = partial(nqrl.make_env, ENVS / "bits.py", env_kwargs={"bits": bits})
    check = partial(score, make, episodes=200, success=True)
    _, line = ours(
        make, check, np.inf, hindsight=True, steps=steps, log_every=steps, seed=seed, **keys
    )
    if bits > 10:
        return line
    own: dict[str, Any] = {"learning_starts": 100, "exploration_final_eps": 0.02, "train_freq": 1}
    own |= {"target_update_interval": 500, "learning_rate": 2e-3, "batch_size": 32, "seed": seed}
    model = DQN("MultiInputPolicy", make(), replay_buffer_class=HerReplayBuffer, **own)
    return f"{line}; {theirs(model, partial(check, model.predict), np.inf, steps, steps, np.inf)}"


def shops(seed: int, **keys: Any) -> str:
    make, best = partial(nqrl.make_env, ENVS / "shops.py"), 5 * inventory.best().mean
    keys = {"log_every": 10**7, "seed": seed} | keys
    return ours(make, lambda predict: score(make, predict, 1000) / best, np.inf, **keys)[1]


def vector(seed: int) -> str:
    keys = {"steps": 12_000, "log_every": 10**7, "seed": seed}
    makers = {"native": partial(gym.make_vec, "CartPole-v1", 16), "pool": "CartPole-v1"}
    check = partial(score, partial(gym.make, "CartPole-v1"), episodes=10)
    return "; ".join(f"{name}: {ours(x, check, np.inf, **keys)[1]}" for name, x in makers.items())


TASKS: dict[str, Callable[..., str]] = {
    "recall": partial(memory, partial(nqrl.make_env, ENVS / "recall.py"), 0.95, 100, 1024),
    "blind": partial(memory, blind_cartpole, 475, 10, 2048),
    "bits10": partial(goals, 10, 8_000),
    "bits20": partial(goals, 20, 30_000),
    "shops": shops,
    "vector": vector,
}


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    torch.set_num_threads(1)
    ours("CartPole-v1", lambda _: 0, np.inf, steps=1100)  # so that no timed run imports or compiles
    for task in args.tasks:
        for seed in args.seeds:
            print(f"{task}, seed {seed}: {TASKS[task](seed)}", flush=True)


if __name__ == "__main__":
    main()
