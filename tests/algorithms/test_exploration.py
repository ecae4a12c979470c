from itertools import groupby

import numpy as np
import pytest

from nqrl.algorithms.exploration import Repeats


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
