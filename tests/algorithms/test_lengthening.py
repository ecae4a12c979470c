"""Sums of rewards grow longer while values are above the returns that followed them."""

from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import torch

from nqrl import InputError, train
from nqrl.config.resolving import resolve
from nqrl.data.lengthening import Lengthening
from tests.helpers import PQN, Loop, advance, register, trainer_for
from tests.runs.test_resuming import curves

GAMMA, PERIOD = 0.99, 4096
ONES = register(Loop, 10**6, reward=lambda rng: 1.0)


class Lottery(gym.Env):
    """Every action is worth 0, but their rewards are noisy, so the best seems worth more."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (16,)), gym.spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        observation = self.np_random.uniform(-1, 1, 16).astype(np.float32)
        return observation, self.np_random.normal(), False, False, {}


@pytest.fixture(scope="module")
def played():
    """Stores of one endless game that pays 1 a step, at ten lengths."""
    keys = {"num_envs": 32, "warmup": 10**6, "steps": 10**6, "replay_size": 20_000}
    trainer = trainer_for(ONES, **keys, cut_at_exploration=False)
    stores = []
    for period in range(3, 13):
        advance(trainer, period * PERIOD)
        stores.append(deepcopy(trainer.store))
    return stores


def valued_at(value):
    """A network that predicts this everywhere, where the true value is 100."""
    return lambda batch: (
        torch.full_like(batch.reward, value),
        batch.reward + batch.discount * value,
    )


@pytest.mark.parametrize("value", [50.0, 100.0, 110.0, 150.0, 1000.0])
def test_the_length_follows_the_excess_that_a_hundred_steps_reveal(played, value):
    lengthening = Lengthening(3, 10, 0, valued_at(value))
    lengths = [lengthening.n(store, GAMMA) for store in played]
    excess = (1 - GAMMA**100) * (value - 100) / value
    assert lengthening.excess == pytest.approx(excess, abs=1e-4)
    rise = 4 * (np.clip(excess, 0, 0.4) - 0.08)
    assert lengths == np.clip(3 + rise * np.arange(1, 11), 3, 10).round().tolist()


def test_early_in_a_run_the_length_stays_once_the_excess_is_gone(played):
    high, low = (Lengthening(1, 10, 0, valued_at(value)) for value in (150.0, 20.0))
    assert [high.n(store, GAMMA) for store in played[:4]][-1] == 3
    low.load_state_dict(high.state_dict())
    assert [low.n(store, GAMMA) for store in played[4:]] == [3] * 6
    assert low.excess < 0


@pytest.mark.parametrize("value", [50.0, 125.0, 200.0])
def test_late_in_a_run_the_length_falls_unless_the_excess_is_over_a_fifth(played, value):
    lengthening = Lengthening(3, 10, -500_000, valued_at(value))
    lengthening.load_state_dict(lengthening.state_dict() | {"n": 7.0})
    lengths = [lengthening.n(store, GAMMA) for store in played]
    change = 4 * ((1 - GAMMA**100) * (value - 100) / value - 0.2)
    assert lengths == np.clip(7 + change * np.arange(1, 11), 3, 10).round().tolist()


def test_a_small_excess_lengthens_the_sums_early_and_not_for_good(played):
    lengthening = Lengthening(1, 10, played[4].written - 500_000, valued_at(130.0))
    lengths = [lengthening.n(store, GAMMA) for store in played]
    assert lengths == [1, 2, 2, 2, 2, 2, 2, 2, 1, 1]


def test_steps_that_explored_much_are_not_read_and_each_period_is_measured_once(played):
    read = []

    def values(batch):
        read.append(batch.index)
        return valued_at(100.0)(batch)

    lengthening = Lengthening(3, 10, 5 * PERIOD, values)
    for store in played:
        lengthening.n(store, GAMMA)
        lengthening.n(store, GAMMA)
    assert torch.cat(read).min() >= 5 * PERIOD
    assert len(torch.cat(read)) == 5 * 384  # the first whole span ends before period 8


LOTTERY = {"num_envs": 16, "update_every": 64, "batch_size": 32, "lr": 3e-3, "hidden": [32]}
LOTTERY |= {"gamma": 0.95, "n_step": 1, "target_every": 128, "replay_size": 8000, "steps": 40_000}
LOTTERY |= {"warmup": 100, "epsilon_steps": 100, "epsilon_final": 0.01, "average_over": 1}


@pytest.mark.parametrize("seed", [0, 1])
def test_longer_sums_remove_most_of_the_value_that_noise_adds(seed):
    values = []
    for most in (None, 10):
        trainer = trainer_for(Lottery, **LOTTERY, max_n_step=most, seed=seed)
        advance(trainer, 40_000)
        with torch.no_grad():
            seen = trainer.sampler.spread(500).observation
            values.append(float(trainer.algorithm.acting(seen).mean().mean()))
    assert values[0] > 1
    assert abs(values[1]) < values[0] / 4


BRIEF = LOTTERY | {"max_n_step": 10, "lag": 1, "num_envs": 32, "update_every": 256, "steps": 17_000}


def test_sums_lengthen_on_a_gpu(gpu):
    trainer = trainer_for(Lottery, **BRIEF, device=gpu)
    advance(trainer, 17_000)
    assert trainer.sampler.n > 1


def test_a_resumed_run_logs_the_lengths_of_one_that_was_never_stopped():
    keys = BRIEF | {"log_every": 1024, "eval_every": 0, "lr_schedule": "constant"}
    env = register(Lottery, 1000)
    train("nq_dqn", env, out="whole", **keys)
    train("nq_dqn", env, out="resumed", **keys | {"steps": 13 * 1024})
    train(resume="resumed", steps=17_000)
    whole, resumed = (
        [point for point in curves(run) if point[1] in ("train/n_step", "train/overestimate")]
        for run in ("whole", "resumed")
    )
    assert resumed == whole
    assert max(value for _, tag, value in whole if tag == "train/n_step") > 1


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, 10),
        ({"n_step": 3}, None),
        ({"n_step": 20}, None),
        ({"n_step": 1, "max_n_step": 5}, 5),
        ({"preset": "published"}, None),
        ({"preset": "100k"}, None),
    ],
)
def test_atari_lengthens_its_sums_unless_a_length_was_chosen(keys, expected):
    assert resolve({"agent": "nq_dqn", "env": "Pong"} | keys).settings.max_n_step == expected


@pytest.mark.parametrize(
    ("agent", "env", "keys", "message"),
    [
        ("nq_dqn", "CartPole-v1", {"n_step": 8}, "max_n_step 5 is below n_step 8"),
        ("nq_dqn", "CartPole-v1", {"policy": "uniform"}, "needs the plain, full target"),
        ("nq_dqn", "CartPole-v1", {"munchausen_alpha": 0.9}, "needs the plain, full target"),
        ("nq_dqn", "CartPole-v1", {"recurrent": True}, "max_n_step would have no effect"),
        ("nq_dqn", "CartPole-v1", {"risk": "cvar:0.2"}, "max_n_step would have no effect"),
        ("atomic_q", "CartPole-v1", {}, "needs the plain, full target"),
        (PQN, "CartPole-v1", {}, "max_n_step would have no effect"),
        ("tqc", "Pendulum-v1", {}, "max_n_step would have no effect"),
    ],
)
def test_a_length_that_cannot_be_followed_is_refused(agent, env, keys, message):
    with pytest.raises(InputError, match=message):
        train(agent, env, max_n_step=5, steps=100, out="run", **keys)
