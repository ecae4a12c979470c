import gymnasium as gym
import numpy as np
import pytest

import nqrl
from nqrl.envs.minatar import GAMES


@pytest.mark.parametrize("game", GAMES)
def test_a_seed_gives_the_game_of_a_fresh_minatar(game):
    ours, rng = nqrl.make_env(f"MinAtar/{game}-v1"), np.random.default_rng(0)
    for seed in (3, 2**31 - 1, 3):
        theirs = gym.make(f"MinAtar/{game}-v1", disable_env_checker=True)
        np.testing.assert_equal(ours.reset(seed=seed), theirs.reset(seed=seed))
        for action in rng.integers(ours.action_space.n, size=100):
            np.testing.assert_equal(ours.step(action), theirs.step(action))
