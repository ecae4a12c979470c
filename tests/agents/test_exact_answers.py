"""Agents against returns that are known in closed form."""

import numpy as np
import pytest
import torch

import nqrl
from nqrl.agents import Lookahead, full_bellman
from nqrl.nn import Prediction, QuantileHead
from tests.helpers import ROOT, Counter, Loop, advance, register, trainer_for

QUICK = {"steps": 2400, "updates": 4, "target_every": 16, "lr": 0.02, "kappa": 0, "quantiles": 4}
QUICK["average_over"] = 1  # an average of the weights would trail these short runs


def learned_atoms(env, agent, **keys):
    trainer = trainer_for(env, agent, **QUICK | keys)
    advance(trainer, trainer.context.hyperparameters.steps)
    return trainer.algorithm.policy().distribution(0).atoms[0]


@pytest.mark.parametrize(("agent", "n_step"), [("nq_dqn", 1), ("qr_dqn", 3)])
def test_a_time_limit_bootstraps(agent, n_step, device):
    env = register(Loop, max_episode_steps=5)
    keys = {"steps": 4800, "lr": 0.005}  # bootstrapping magnifies the jitter of larger steps
    atoms = learned_atoms(env, agent, gamma=0.9, n_step=n_step, device=device, **keys)
    assert atoms == pytest.approx(10, abs=0.15)  # taking the cut for an end gives 3.6 or less


def test_large_steps_do_not_make_the_mean_and_the_tails_drive_each_other_apart():
    env = register(Loop, max_episode_steps=5)
    atoms = learned_atoms(env, "nq_dqn", gamma=0.9, n_step=1, steps=4800, seed=1)
    assert atoms == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("ending", "expected"), [({"max_episode_steps": 2}, 4), ({"length": 2}, 2)]
)
def test_an_n_step_return_stops_with_its_episode(ending, expected):
    trainer = trainer_for(
        register(Counter, **ending), num_envs=1, n_step=3, gamma=0.5, cut_at_exploration=False
    )
    advance(trainer, 2)
    head = QuantileHead(1, actions=2, quantiles=1)
    torch.nn.init.constant_(head.atoms.linear.bias, 8)

    def worth_8(observation):
        return Prediction(head, torch.zeros(1, 1))

    lookahead = Lookahead(online=None, frozen=worth_8, next_action=lambda *_: torch.tensor([0]))
    assert full_bellman(trainer.sampler.spread(1), lookahead).atoms.item() == expected


@pytest.mark.parametrize("agent", ["nq_dqn", "qr_dqn"])
def test_output_k_learns_level_k_of_a_skewed_distribution(agent):
    env = register(Loop, reward=lambda rng: rng.exponential(), terminates=True)
    atoms = learned_atoms(
        env,
        agent,
        replay_size=10_000,
        steps=6000,
        updates=1,
        batch_size=128,
        tail_level=None,
        exact_mean=False,
    )
    assert atoms == pytest.approx(-np.log(1 - np.array([1, 3, 5, 7]) / 8), abs=0.12)


def test_the_example_environment_gets_its_exact_distribution():
    env, config = ROOT / "envs/double_or_nothing.py", ROOT / "configs/undiscounted.yaml"
    keys = {"steps": 32_000, "num_envs": 32, "update_every": 32, "updates": 1, "batch_size": 256}
    keys |= {"target_every": 640, "lr": 3e-3, "quantiles": 96}  # a jump is placed to one slice
    run = nqrl.train("nq_dqn", env, config=config, eval_every=0, **keys)
    cash_in, bet = nqrl.load(run).distribution(0).quantile([1 / 8, 3 / 8, 7 / 8])
    assert cash_in == pytest.approx(1, abs=0.1)
    assert bet == pytest.approx([0, 0, 8], abs=0.2)
