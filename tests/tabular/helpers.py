"""Small random MDPs, and answers worked out the slow and plain way."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from nqrl.measures import Distribution
from nqrl.tabular import MDP, MDPEnv, random_mdp

CASES = json.loads((Path(__file__).parent / "cases.json").read_text())
COIN = [[[(2 / 3, 0, 0, True), (1 / 3, 0, 1, True)]]]


def exact(fractions):
    return np.vectorize(lambda text: float(Fraction(text)))(fractions)


@st.composite
def mdps(draw):
    """With terminal outcomes, rewards of both signs, and a policy that leaves some actions out."""
    rng = np.random.default_rng(seed := draw(st.integers(0, 10**6)))
    states, actions, successors = rng.integers(1, [6, 4, 4]).tolist()
    gamma = draw(st.sampled_from([0.0, 0.5, 0.9, 0.99]))
    mdp = random_mdp(states, actions, successors, gamma, stop=rng.choice([0, 0.2]), seed=seed)
    policy = rng.random((states, actions))
    policy *= policy >= policy.max(1, keepdims=True) / 2
    table = MDPEnv(mdp.with_rewards(3 * mdp.reward - 1)).P
    return MDP(table, gamma, policy / policy.sum(1, keepdims=True))


def q_values(mdp, policy):
    """By one dense linear solve."""
    moves = np.zeros((mdp.pairs, mdp.states))
    np.add.at(moves, (mdp.pair, mdp.next_state), mdp.probability * mdp.discount)
    system = np.eye(mdp.pairs) - (moves[:, :, None] * policy).reshape(mdp.pairs, -1)
    rewards = np.bincount(mdp.pair, mdp.probability * mdp.reward)
    return np.linalg.solve(system, rewards).reshape(policy.shape)


def target_of(mdp, law, kind, state, action):
    """One pair's unprojected target, point by point, as the definitions give it."""
    points = []
    for p, after, reward, terminated in MDPEnv(mdp).P[state][action]:
        gamma, means = 0 if terminated else mdp.gamma, law[after].mean()
        for a, share in enumerate(mdp.policy[after]):
            for atom, weight in zip(law.atoms[after, a], law.weights[after, a], strict=True):
                value = {"full": atom, "one-step": means[a], "one-step-optimal": means.max()}[kind]
                points.append((reward + gamma * value, p * share * weight))
    return Distribution(*np.transpose(points))
