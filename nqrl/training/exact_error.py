"""On a known MDP: how far a run is from its operator's fixed point, or from its optimum."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nqrl.algorithms.agent import Exact
from nqrl.algorithms.episode_risk.policy import EpisodePolicy
from nqrl.algorithms.policy import Policy, best_action
from nqrl.algorithms.rules import Rule
from nqrl.config.resolving import Config
from nqrl.envs.finite import Finite, read_finite
from nqrl.envs.vector import View
from nqrl.errors import InputError, describe
from nqrl.measures import Distribution
from nqrl.nn import Head, Law, Prediction, of_action
from nqrl.specs import Array
from nqrl.tabular import EpisodeRisk, Objective, Operator
from nqrl.tabular.exact_error import ExactError
from nqrl.tabular.operators import SLICED
from nqrl.training.trainer import Trainer

_POINTS = 2**11  # to which returns are rounded where rewards lie on no lattice
_TRUE_ATOMS = 256  # stand in for the true distribution, which has no finite form
_IMPROVEMENTS = 20  # greedy policies of the full operator can cycle


class ExactAnswer:
    """`evaluated` is the [state, action] policy that the targets follow, or None for greedy.

    `policy` has the decision rule. Its predictions show the number of atoms, and their grid.
    """

    def __init__(
        self, exact: Exact, policy: Policy, finite: Finite, evaluated: Array | None
    ) -> None:
        (kind, projection), like, rule = exact, policy.distribution(0), policy.rule
        self._pairs, self._count = finite.playable(), like.atoms.shape[-1]
        ends = like.atoms.min(), like.atoms.max()
        tails = (getattr(part, "tail_level", None) for part in policy.network.head.modules())
        tail_level = next(filter(None, tails), None) if projection in SLICED else None

        def under(policy: Array | str) -> Operator:
            return Operator(
                finite.mdp,
                _TRUE_ATOMS if projection == "none" else self._count,
                operator=kind,
                projection="atomic" if projection == "none" else projection,
                policy=policy,
                support=ends if projection == "categorical" else None,
                tail_level=tail_level,
            )

        operator = under("optimal" if evaluated is None else evaluated)
        for _ in range(_IMPROVEMENTS if evaluated is None else 0):
            assert operator.policy is not None
            played = operator.policy.argmax(1)
            better = _improved(rule, operator.solve().law, played, finite.allowed)
            if (better == played).all():
                break
            operator = under(better)
        self._error = ExactError(operator)

    def distances(self, policy: Policy) -> dict[str, float]:
        """Of the worst pair."""
        w1, w_inf = self._error.distances(policy.distribution(np.arange(len(self._pairs))))
        return {"exact/w1": w1[self._pairs].max(), "exact/w_inf": w_inf[self._pairs].max()}


class ExactOptimum:
    """For the risk of an episode: the policy's exact score, beside the best that any has."""

    def __init__(self, finite: Finite, steps: int, objective: Objective) -> None:
        self._allowed = finite.allowed
        self._exact = EpisodeRisk(finite.mdp, steps, finite.allowed, _POINTS)
        self._best, self.error = self._exact.solve(objective), self._exact.error

    def distances(self, policy: Policy) -> dict[str, float]:
        assert isinstance(policy, EpisodePolicy)

        def act(step: int, state: Array, so_far: Array) -> Array:
            return policy.act_at(View.at_start((state,), self._allowed[state]), step, so_far)

        law, objective = self._exact.returns(act), self._best.objective
        own = replace(self._best, cvar=float(law.cvar(objective.level)), mean=float(law.mean()))
        gap = self._best.value - own.value
        return {"exact/cvar": own.cvar, "exact/mean": own.mean, "exact/gap": gap}


Answer = ExactAnswer | ExactOptimum


def exact_answer(config: Config, trainer: Trainer) -> tuple[Answer | None, list[str]]:
    """Where the environment is a known MDP: the answer, and what the user should know of it."""
    settings, algorithm, fixed = config.settings, trainer.algorithm, trainer.fixed_policy
    try:
        finite = config.env.name and read_finite(config.env, settings.gamma, settings.clip_rewards)
        if not finite:
            return None, []
        if objective := trainer.context.objective:
            best = ExactOptimum(finite, config.env.max_steps, objective)
            note = "At each evaluation, exact/gap logs how far the policy is below the optimum"
            return best, [f"{note}, to within {2 * best.error:.2g}" if best.error else note]
        if algorithm.exact is None:
            raise InputError("the agent states no `exact` operator")
        evaluated = fixed.table(finite.allowed) if fixed else None
        exact = ExactAnswer(algorithm.exact, algorithm.policy(), finite, evaluated)
    except InputError as error:
        return None, [f"The distance from the exact answer is not logged: {error}"]
    note = "exact/w1 and exact/w_inf log the distance from the exact fixed point"
    longest = settings.max_n_step or settings.n_step
    return exact, [f"{note}; n_step above 1 learns another one" if longest > 1 else note]


class _Table(Head):
    """Exact return distributions, in the form that a decision rule reads."""

    def __init__(self, law: Distribution) -> None:
        super().__init__()
        self._parts = torch.tensor(law.atoms), torch.tensor(law.weights)

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        atoms, weights = (of_action(part, action) for part in self._parts)
        return Law(atoms, weights, weights.cumsum(-1) - weights / 2)


def _improved(rule: Rule, law: Distribution, played: Array, allowed: Array) -> Array:
    """The rule's action in each state. The one played wins a tie."""
    try:
        scores = rule(Prediction(_Table(law), torch.zeros(len(played), 0))).clone()
    except Exception as error:  # a user's rule may read more of its head than the atoms
        raise InputError(
            f"the agent's rule fails on exact distributions, with {describe(error)}"
        ) from error
    scores[np.arange(len(played)), played] += 1e-9 * np.abs(law.atoms).max()
    return best_action(scores, torch.from_numpy(allowed)).numpy()
