"""The finite MDP behind an environment, where it publishes one."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from nqrl.envs.names import EnvSource
from nqrl.interface import Array
from nqrl.tabular import MDP


class Finite(NamedTuple):
    mdp: MDP
    allowed: Array  # [state, action], by the environment's action mask

    def playable(self) -> Array:
        """[state, action]: the pairs that an episode can reach. Only those can be learned."""
        mdp = self.mdp
        onward = self.allowed.ravel()[mdp.pair] & ~mdp.terminated
        moves = (mdp.pair[onward] // mdp.actions, mdp.next_state[onward])
        graph = csr_array((np.ones(onward.sum()), moves), shape=(mdp.states, mdp.states))
        distance = dijkstra(graph, indices=np.flatnonzero(mdp.start), min_only=True)
        return self.allowed & np.isfinite(distance)[:, None]


def read_finite(source: EnvSource, gamma: float, clip_rewards: bool) -> Finite | None:
    """As an agent learns it. It is None unless the observation is the state of a table `P`."""
    with closing(source.make()) as env:
        bare = env.unwrapped
        plain = isinstance(env.observation_space, spaces.Discrete) and hasattr(bare, "P")
        if not plain or env.observation_space != bare.observation_space:
            return None
        mdp = MDP.from_env(env, gamma)
        allowed = np.ones_like(mdp.policy, bool)
        if callable(mask := getattr(bare, "action_mask", None)):  # as Taxi has
            allowed[:] = [mask(state) for state in range(mdp.states)]
    return Finite(mdp.with_rewards(mdp.reward.clip(-1, 1)) if clip_rewards else mdp, allowed)
