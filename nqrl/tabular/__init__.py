"""Finite MDPs studied exactly, in float64 and without torch. See docs/tabular.md."""

from nqrl.tabular.bellman import Bellman, StoppedShort
from nqrl.tabular.certificate import certify
from nqrl.tabular.env import MDPEnv
from nqrl.tabular.examples import chain, random_mdp, risky_cliff, two_state
from nqrl.tabular.learners import Diverged, learn
from nqrl.tabular.mdp import MDP
from nqrl.tabular.operators import Operator
from nqrl.tabular.rate import measure_rate

__all__ = [
    "MDP",
    "Bellman",
    "Diverged",
    "MDPEnv",
    "Operator",
    "StoppedShort",
    "certify",
    "chain",
    "learn",
    "measure_rate",
    "random_mdp",
    "risky_cliff",
    "two_state",
]
