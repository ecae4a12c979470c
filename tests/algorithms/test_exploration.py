from itertools import groupby

import numpy as np
import pytest

from nqrl import InputError, train
from nqrl.algorithms.exploration import Repeats
from nqrl.config.resolving import resolve
from tests.helpers import advance, trainer_for


@pytest.mark.parametrize("epsilon", [0, 0.05, 0.5, 1])
def test_epsilon_stays_the_share_of_random_steps(epsilon):
    repeats, rng = Repeats(50, 500, 2), np.random.default_rng(0)
    at_random = [repeats.draw(np.full(500, epsilon), rng)[0] for _ in range(1000)]
    assert np.mean(at_random[100:]) == pytest.approx(epsilon, rel=0.05)


def test_an_action_is_held_for_n_steps_with_a_chance_in_proportion_to_one_over_n():
    repeats, rng = Repeats(4, 50, 1), np.random.default_rng(0)
    scores = np.array([repeats.draw(np.ones(50), rng)[1][:, 0] for _ in range(1000)])
    lengths = [len(list(run)) for slot in scores.T for _, run in groupby(slot)]
    shares = np.bincount(lengths)[1:] / len(lengths)
    np.testing.assert_allclose(shares, np.array([12, 6, 4, 3]) / 25, atol=0.01)


@pytest.mark.parametrize("until", [None, 2000])
def test_random_actions_are_held_up_to_a_step_and_then_drawn_afresh(until):
    keys = {"num_envs": 4, "warmup": 10**5, "steps": 10**5 + 1, "epsilon_repeat": 50}
    trainer = trainer_for("CartPole-v1", **keys, replay_size=5000, epsilon_repeat_until=until)
    advance(trainer, 4000)
    actions = trainer.store.transitions(np.arange(4000), 1.0, 1).action.numpy()
    early, late = (np.mean(half[1:] != half[:-1]) for half in actions.reshape(2, 500, 4))
    at_the_end_of_a_hold = 0.5 * np.sum(1 / np.arange(1, 51)) / 50
    assert early == pytest.approx(at_the_end_of_a_hold, abs=0.02)
    assert late == pytest.approx(0.5 if until else at_the_end_of_a_hold, abs=0.04)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, 500_000),
        ({"epsilon_repeat": 8}, None),
        ({"epsilon_repeat": 8, "epsilon_repeat_until": 100}, 100),
        ({"preset": "published"}, None),
    ],
)
def test_atari_holds_actions_only_early_unless_a_hold_was_chosen(keys, expected):
    settings = resolve({"agent": "nq_dqn", "env": "Pong"} | keys).settings
    assert settings.epsilon_repeat_until == expected


def test_an_end_to_holds_that_are_off_is_refused():
    with pytest.raises(InputError, match="epsilon_repeat_until would have no effect"):
        train("nq_dqn", "CartPole-v1", epsilon_repeat=1, epsilon_repeat_until=9, steps=100)
