"""Q-learning where the actions have too many combinations to predict a return for each."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from nqrl.actions import MOST_COMBINATIONS
from nqrl.algorithms.algorithm import Algorithm
from nqrl.algorithms.context import Context
from nqrl.algorithms.policy import Policy, on_device
from nqrl.algorithms.q_learning import QLearning
from nqrl.algorithms.targets import full_bellman
from nqrl.data.batch import Batch
from nqrl.envs.vector import View
from nqrl.errors import InputError
from nqrl.measures import Distribution
from nqrl.nn import Fit, Law, Network, Prediction
from nqrl.nn.factored import FactoredHead
from nqrl.specs import Array, Arrays, Interface

_DISTRIBUTION_ROWS = 64  # of a batch, which train the distributions too


def factored(algorithm: Algorithm, name: str, context: Context) -> Algorithm:
    """The algorithm's counterpart that picks each number of an action apart."""
    if type(algorithm) is QLearning and context.rule is Prediction.mean:
        agent, sizes = algorithm.agent, context.interface.numbers_of_an_action.sizes
        if agent.rule is Prediction.mean and agent.target is full_bellman and not agent.explore:
            head = partial(FactoredHead, sizes=sizes, head=agent.head)
            return FactoredQLearning(replace(agent, head=head, exact=None))
    raise InputError(
        f"the actions have over {MOST_COMBINATIONS:,} combinations, which {name} cannot learn like "
        "this: use --agent nq_dqn with no --risk, or offer fewer"
    )


def head_of(network: Network | Prediction) -> FactoredHead:
    assert isinstance(network.head, FactoredHead)
    return network.head


@torch.no_grad()
def _epsilon_greedy(
    network: Network, interface: Interface, view: View, epsilon: Any, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The actions, in which each number is random with the chance ε, and whether any is."""
    *observation, mask = on_device(
        next(network.parameters()).device, (*view.observation, view.mask)
    )
    best = head_of(network).best(network(observation).mean(), mask).cpu().numpy()
    drawn = interface.action_spec.random(view.mask, rng)
    action = np.where(rng.random(best.shape) < np.reshape(epsilon, (-1, 1)), drawn, best)
    return action, (action != best).any(1)


class FactoredPolicy(Policy):
    """It picks each number of an action apart, and predicts the return of a whole action."""

    def distribution(
        self, observation: Any, action: ArrayLike | None = None, *, state: Any = None
    ) -> Distribution:
        """The predicted return of this action, by default the best: [atom], or [batch, atom]."""
        leaves, single = self._read(observation)
        if action is None:
            return self._for_user(self.laws(leaves)[:, 0], single)
        array, given = self.interface.numbers_of_an_action, np.asarray(action)
        fits = given.shape == (len(leaves[0]),) * (not single) + array.shape
        if fits:
            given = given.reshape(len(leaves[0]), -1)
        if not (fits and ((given >= array.low) & (given <= array.high)).all()):
            raise InputError(f"give an action for each observation, as {array}")
        return self._for_user(
            self.laws_of(leaves, self.interface.action_spec.from_env(given)), single
        )

    @torch.no_grad()
    def laws_of(self, leaves: Arrays, action: Array) -> Distribution:
        *observation, played = on_device(self._device, (*leaves, action))
        law = self.network(observation).law(played)
        return Distribution(law.atoms.cpu().numpy(), law.weights.cpu().numpy())

    def act(self, view: View, epsilon: float, rng: np.random.Generator) -> Array:
        return _epsilon_greedy(self.network, self.interface, view, epsilon, rng)[0]


class FactoredQLearning(QLearning):
    """Least squares trains the sum that picks the actions, and the agent's loss its own head."""

    keys = QLearning.keys - {"policy", "bonus", "priority", "epsilon_repeat", "dueling"}
    keys -= {"munchausen_alpha", "munchausen_tau"}
    concurrent = True

    def act(self, view: View, step: int) -> Array:
        context = self.context
        epsilon = context.schedule.epsilon(step + np.arange(len(view.mask)))
        action, context.explored[:] = _epsilon_greedy(
            self.acting, context.interface, view, epsilon, context.exploration
        )
        return action

    def next_action(self, batch: Batch, frozen: Prediction) -> Tensor:
        double = self.context.hyperparameters.double_q
        judge = self._lookahead.online(batch.next_observation) if double else frozen
        return head_of(frozen).best(judge.mean(), batch.next_mask)

    def compute_target(self, batch: Batch) -> Law:
        after, some = self.target(batch.next_observation), slice(_DISTRIBUTION_ROWS)
        action = self.next_action(batch, after)
        total = batch.reward.addcmul(batch.discount, head_of(after).sum(after.features, action))
        ahead = after.head(after.features[some], action[some])
        ahead = ahead.backed_up(batch.reward[some], batch.discount[some])
        return Law(ahead.atoms, ahead.weights.clone(), extras={"sum": total[:, None]})

    def compute_loss(self, prediction: Prediction, batch: Batch, target: Law) -> Fit:
        head, some = head_of(prediction), slice(_DISTRIBUTION_ROWS)
        error = (
            head.sum(prediction.features, batch.action) - target.extras["sum"][:, 0]
        ) / head.unit()
        own = Prediction(head.returns, head.at(prediction.features[some], batch.action[some]))
        fit, loss = (
            self.agent.loss(own, torch.zeros_like(batch.index[some]), target),
            error.square(),
        )
        loss = torch.cat([loss[some] + fit.loss, loss[_DISTRIBUTION_ROWS:]])
        return Fit(loss, error.detach().abs(), fit.logs)

    def policy(self) -> Policy:
        return self.context.policy(self.acting, kind=FactoredPolicy)

    def idle_keys(self) -> Iterator[tuple[Collection[str], str]]:
        return iter(())
