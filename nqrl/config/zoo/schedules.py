"""Stable-Baselines3 counts from step 0 and in shares of the run. nqrl counts from warmup's end."""

from typing import Any

from nqrl.config.zoo.arguments import DQN, OffPolicy


def update_keys(given: OffPolicy) -> dict[str, Any]:
    """SB3 updates at each multiple of its period beyond `learning_starts`, and so will nqrl."""
    period = given.train_freq * given.n_envs
    return {
        "warmup": given.learning_starts // period * period,
        "update_every": period,
        "updates": period if given.gradient_steps < 0 else given.gradient_steps,
    }


def target_keys(given: DQN) -> dict[str, Any]:
    """Several refreshes between two bursts all move toward the same weights, so they make one."""
    period = given.train_freq * given.n_envs
    every = max(given.target_update_interval // given.n_envs, 1) * given.n_envs
    polyak = 1 - (1 - given.tau) ** max(period / every, 1)
    return {"target_every": every, "polyak": _rounded(polyak)}


def rate_keys(rate: float, falls: bool, steps: int, warmup: int) -> dict[str, Any]:
    """A falling rate starts from where SB3's has fallen to when warmup ends."""
    left = 1 - warmup / steps if falls and warmup < steps else 1
    return {"lr": _rounded(rate * left), "lr_schedule": "linear" if falls else "constant"}


def epsilon_keys(given: DQN, steps: int, warmup: int) -> dict[str, Any]:
    """The part of SB3's line that lies after warmup."""
    first, final = given.exploration_initial_eps, given.exploration_final_eps
    end = given.exploration_fraction * steps
    return {
        "epsilon_start": _rounded(first + (final - first) * min(warmup / end, 1)),
        "epsilon_final": final,
        "epsilon_steps": max(round(end) - warmup, 0),
    }


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
