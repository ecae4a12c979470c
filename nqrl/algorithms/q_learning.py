"""Deep Q-learning (Mnih et al., 2015), on return distributions (Bellemare et al., 2017).

An update moves the predicted distribution of a transition's action toward a target, which a
slowly changing copy of the network builds from the reward and the next state:

    θ ← θ − lr ∇ mean(weight × loss(Z_θ(x, a), target(r, γ, Z_θ⁻(x′, ·))))

An `Agent` supplies the head that predicts Z, the target, the loss and the decision rule.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nqrl.algorithms import validation
from nqrl.algorithms.abandoned import ReviewedReplay, is_abandoned
from nqrl.algorithms.agent import Agent
from nqrl.algorithms.algorithm import Algorithm, Update
from nqrl.algorithms.context import Context
from nqrl.algorithms.munchausen import PUBLISHED_TAU, with_munchausen
from nqrl.algorithms.optimizer import Optimizer
from nqrl.algorithms.policy import Policy, best_action
from nqrl.algorithms.targets import Lookahead, full_bellman, one_step_bellman, split
from nqrl.data.batch import Batch
from nqrl.data.lengthening import Lengthening
from nqrl.data.samplers import Replay, Sampler
from nqrl.data.store import Store
from nqrl.envs.rollout import Decision
from nqrl.envs.vector import View
from nqrl.functional.risk import upper_spread
from nqrl.nn import Fit, Law, Prediction, Rescaled
from nqrl.nn.losses import absolute_error, conservative_penalty
from nqrl.nn.network import Network
from nqrl.nn.unit import RewardSize
from nqrl.specs import Array

_SETTLED = 0.05  # of the learning rate: below it, what a head rearranged would not be learned again


class QLearning(Algorithm):
    """Deep Q-learning with an `Agent`'s parts. A subclass may replace any of its steps.

    The names of a network's parameters start with `backbone.encoders.` for the convolutions, with
    `backbone.dense.` for the dense layers, and with `head.` for the head.
    """

    online: Network
    """The network that is trained."""
    acting: Network
    """The network that acts, is evaluated and is saved.

    It is `online` itself, unless a lag or `average_over` makes it a copy or a running average.
    """
    target: Network
    """The target network: a copy of `acting`, refreshed every `target_every` steps."""
    lagged: Network | None = None  # where a target reads `online` and `acting` is no copy of it
    optimizers: list[Optimizer]
    """Each takes a step in every update."""
    # The units of Munchausen's temperature and of CQL's. Under a lag, two threads adapt them.
    _target_unit: RewardSize | None = None
    _penalty_unit: RewardSize | None = None

    concurrent = True

    def __init__(self, agent: Agent) -> None:
        self.agent, self.exact = agent, agent.exact

    def __init_subclass__(cls) -> None:
        """A subclass may share more between the threads, so it is concurrent only if it says so."""
        cls.concurrent = vars(cls).get("concurrent", False)

    def setup(self, context: Context) -> None:
        super().setup(context)
        config = context.hyperparameters
        self.online = self.build_network("online")
        self.agent = validation.with_risk(self.agent, self.online, context)
        if config.munchausen_alpha:
            if config.munchausen_tau is None:
                self._target_unit = RewardSize().to(context.device)
            tau = config.munchausen_tau or PUBLISHED_TAU
            self.agent = with_munchausen(
                self.agent, config.munchausen_alpha, tau, self._target_unit
            )
            self.exact = self.agent.exact
        if self.online.head.unit() is not None and context.cql:
            self._penalty_unit = RewardSize().to(context.device)
        apart = config.lag or config.average_over > 1
        self.acting = self.build_network("acting") if apart else self.online
        self.target = self.build_network("frozen").requires_grad_(False)
        for copy in (self.acting, self.target):
            copy.move_toward(self.online, 1)
        self.optimizers = self.build_optimizers()
        self._lookahead = Lookahead(
            online=self._online_for_targets(), frozen=self.target, next_action=self.next_action
        )
        self._recorded_scores = context.record(self._scores)
        self._recorded_target = context.record(self.compute_target)
        self._recorded_step = context.record(self._adapted_step)

    def build_network(self, name: str) -> Network:
        """One of the three networks. `name` seeds its first weights and its noise."""
        return self.context.network(self.agent.head, name, self.agent.backbone)

    def build_optimizers(self) -> list[Optimizer]:
        """By default, one for all the parameters of `online`."""
        return [self.context.optimizer(self.online.parameters(), make=self.agent.optimizer)]

    def sampler(self, store: Store) -> Sampler:
        """Where a target carries the whole return, the target network may review its sums."""
        if not self._learns_its_whole_return():
            return super().sampler(store)
        config = self.context.hyperparameters
        rng, alpha = self.context.rng("replay"), self._priority_alpha()
        n, most = config.n_step, config.max_n_step or config.n_step
        if most > 1 and config.cut_at_exploration is True:
            replay: Replay = ReviewedReplay(store, config.gamma, rng, n, alpha, self._is_abandoned)
        else:
            replay = Replay(store, config.gamma, rng, n, alpha=alpha)
        if most > n:
            fallen = self.context.schedule.fallen
            replay.lengthening = Lengthening(n, most, fallen, self._values_and_targets)
        return replay

    def _learns_its_whole_return(self) -> bool:
        """Whether it reads only sums, and predicts the same for any length of them."""
        whole = self.has_standard_target() and self.agent.target is full_bellman
        return whole and not (self.window or self.context.fixed_policy or self.context.goals)

    def _values_and_targets(self, batch: Batch) -> tuple[Tensor, Tensor]:
        batch = batch.to(self.context.device)
        with _without_noise(self.target):
            predicted = self.target(batch.observation).law(batch.action)
            return predicted.mean(), self.agent.target(batch, self._lookahead).mean()

    def _is_abandoned(self, batch: Batch) -> Tensor:
        batch = batch.to(self.context.device)
        with _without_noise(self.target):
            return is_abandoned(self.target(batch.observation), batch, self.agent.rule)

    # Acting

    def decide(self, view: View, step: int) -> Decision:
        action, state, extras = super().decide(view, step)
        cuts = not self.window and self.context.schedule.cuts(step)
        return Decision(action, state, {"explored": self.context.explored & cuts, **extras})

    def act(self, view: View, step: int) -> Array | Decision:
        config = self.context.hyperparameters
        reads_step = self.agent.explore or config.bonus
        scores = partial(self._scores, step=step) if reads_step else self._recorded_scores
        perturbed = (reads_step or config.noisy) and not self.context.fixed_policy
        greedy = self._greedy_scores if perturbed and config.cut_at_exploration else None
        return self.context.epsilon_greedy(scores, view, step, greedy)

    def _greedy_scores(self, observation: Sequence[Tensor]) -> Tensor:
        """[batch, actions], with no noise, bonus or other exploration in them."""
        with _without_noise(self.acting):
            return self.agent.rule(self.acting(observation))

    def _scores(self, observation: Sequence[Tensor], step: int = 0) -> Tensor:
        """[batch, actions]. The allowed action with the highest is played."""
        context, explore = self.context, self.agent.explore
        if context.fixed_policy:
            return context.fixed_policy(observation, context.exploration)
        prediction = self.acting(observation)
        if explore:
            scores = explore(prediction, step, context.exploration)
        else:
            scores = self.agent.rule(prediction)
        if weight := context.schedule.bonus_weight(step):
            law = prediction.law()
            scores = scores + weight * upper_spread(law.atoms, law.weights)
        return scores

    # The target

    def prepare(self, batch: Batch, update: int) -> Any:
        if self.context.schedule.copies_before(update):
            self.target.move_toward(self.acting, self.context.hyperparameters.polyak)
        return self._recorded_target(batch)

    def compute_target(self, batch: Batch) -> Law:
        """The [batch, J] weighted points that each row's prediction moves toward."""
        if self._target_unit:
            self._target_unit.adapt(batch.reward)
        target = self.agent.target(batch, self._lookahead)
        # The weights are often the target head's own buffer, which the next refresh writes to.
        return replace(target, weights=target.weights.clone())

    def _online_for_targets(self) -> Network:
        """The trained weights, and never their average. Under a lag, those of the last round."""
        config = self.context.hyperparameters
        if not config.lag:
            return self.online
        standard = self.has_standard_target() or config.munchausen_alpha
        if config.average_over == 1 or (standard and not config.double_q):
            return self.acting  # a plain copy, or else never read
        self.lagged = self.build_network("lagged")
        self.lagged.move_toward(self.online, 1)
        return self.lagged

    def has_standard_target(self) -> bool:
        """Whether a row's target reads nothing but that row and the target network."""
        return type(self) is QLearning and self.agent.target in (full_bellman, one_step_bellman)

    def next_action(self, batch: Batch, frozen: Prediction) -> Tensor:
        """The [batch] actions that a target follows, from a prediction at the next observations."""
        context = self.context
        if context.fixed_policy:
            scores = context.fixed_policy(batch.next_observation, context.exploration)
        elif context.hyperparameters.double_q:  # van Hasselt et al., 2016
            scores = self.agent.rule(self._lookahead.online(batch.next_observation))
        else:
            scores = self.agent.rule(frozen)
        return best_action(scores, batch.next_mask)

    # Learning

    def update(self, batch: Batch, prepared: Any, update: int) -> Update:
        for optimizer in self.optimizers:
            optimizer.scale_rate(self.context.schedule.lr_share(update))
        return self._recorded_step(batch, prepared)

    def _adapted_step(self, batch: Batch, target: Law) -> Update:
        with torch.no_grad():
            self.online.head.adapt(target)
        return self.gradient_step(batch, target)

    def gradient_step(self, batch: Batch, target: Law) -> Update:
        """One step of every optimizer down the batch's mean loss."""
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        fit = self.compute_loss(self.online(batch.observation), batch, target)
        loss = (fit.loss * batch.weight).mean()
        loss.backward()
        logs = {name: value.detach().float().mean() for name, value in fit.logs.items()}
        if limit := self.context.hyperparameters.max_grad_norm:
            groups = [self.online.parameters(), *(each.parameters for each in self.optimizers)]
            trained = {id(weight): weight for group in groups for weight in group}
            logs["grad_norm"] = torch.nn.utils.clip_grad_norm_(trained.values(), limit)
        for optimizer in self.optimizers:
            optimizer.step()
        return Update(logs | {"loss": loss.detach()}, fit.priority.detach())

    def compute_loss(self, prediction: Prediction, batch: Batch, target: Law) -> Fit:
        """Each row's loss and priority, from `online`'s prediction. Add an auxiliary loss here."""
        fit = self.agent.loss(prediction, batch.action, target)
        if self.context.hyperparameters.priority == "error":
            fit = replace(fit, priority=absolute_error(prediction, batch.action, target))
        if not self.context.cql:
            return fit
        unit = None
        weight: Tensor | float = self.context.cql
        if self._penalty_unit:
            self._penalty_unit.adapt(batch.reward)
            unit = self._penalty_unit()
            if isinstance(prediction.head, Rescaled):  # whose loss was published in a reward's unit
                weight = weight * (unit / prediction.head.unit()).square()
        penalty = conservative_penalty(prediction, batch.action, batch.mask, unit)
        return Fit(fit.loss + weight * penalty, fit.priority, {**fit.logs, "cql": penalty})

    def end_round(self, updates: range) -> None:
        if self.context.schedule.lr_share(updates.stop) > _SETTLED:
            self.online.head.end_round()
        if self.acting is not self.online:
            share = self.context.schedule.average_share(updates.stop, len(updates))
            self.acting.move_toward(self.online, share)
        if isinstance(self.lagged, Network):
            self.lagged.move_toward(self.online, 1)

    def policy(self) -> Policy:
        return self.context.policy(self.acting, self.agent.rule)

    def idle_keys(self) -> Iterator[tuple[Collection[str], str]]:
        if self.episodic:  # whose agent was checked as it was converted
            return
        if not self._learns_its_whole_return():
            yield {"max_n_step"}, "it needs the plain, full target of the agent's own policy"
        yield from validation.idle_keys(self.agent, self.online, self.context, self.window)

    # Speed

    def batches(
        self, sample: Callable[[range], Batch], updates: range
    ) -> Iterator[tuple[Batch, Any]]:
        """Updates under one target network get their targets from one larger, cheaper pass."""
        for group in self.context.schedule.between_copies(updates, self._targets_at_once()):
            batch = sample(group)
            yield from split(batch, self.prepare(batch, group.start), len(group))

    def _prepares_ahead(self, updates: range) -> bool:
        """In a long burst of updates under one target network."""
        group = self._targets_at_once()
        copies = map(self.context.schedule.copies_before, updates[1:])
        return group > 1 and len(updates) > 2 * group and not any(copies)

    def _targets_at_once(self) -> int:
        """More than 1 only where a row's target depends on that row and the target network alone.

        Priorities and noise belong to a whole batch, and a user's code may read anything.
        """
        config = self.context.hyperparameters
        if not self.has_standard_target() or config.double_q or config.prioritized or config.noisy:
            return 1
        rows = 128 if self.context.interface.has_large_image else 1024  # more spill from the cache
        return max(rows // config.batch_size, 1)


@contextmanager
def _without_noise(network: Network) -> Iterator[None]:
    """A prediction runs its head only when it is read, so read it inside too."""
    network.eval()
    try:
        yield
    finally:
        network.train()
