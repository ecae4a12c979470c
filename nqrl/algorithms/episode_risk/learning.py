"""Q-learning and an actor-critic on the shortfall."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nqrl.algorithms.actor_critic import ActorCritic
from nqrl.algorithms.algorithm import Algorithm
from nqrl.algorithms.cloning import within
from nqrl.algorithms.context import Context
from nqrl.algorithms.episode_risk.policy import EpisodeActorPolicy, EpisodePolicy
from nqrl.algorithms.episode_risk.thresholds import Starts, best_start, situation_of
from nqrl.algorithms.q_learning import QLearning
from nqrl.algorithms.rules import bonus_of
from nqrl.algorithms.schedule import crossed
from nqrl.algorithms.targets import full_bellman
from nqrl.data.batch import Batch
from nqrl.data.dataset import Dataset
from nqrl.data.samplers import Replay, Sampler
from nqrl.data.store import Store
from nqrl.envs.rollout import Decision
from nqrl.envs.vector import Step, View
from nqrl.errors import InputError
from nqrl.nn import Fit, Head, Law, Network, Prediction
from nqrl.nn.shortfall import (
    THRESHOLDS,
    EpisodeHead,
    Outlook,
    ShortfallHead,
    shortfall_loss,
    shortfall_target,
)
from nqrl.specs import Array

_DISTRIBUTION_ROWS = 64
_TABLE_EVERY = 250  # updates
# Half of the episodes play for the run's level. The others draw one from this range, evenly in its
# logarithm, and play for the mean where it is above 1.
_LEVELS = (0.02, 2.5)
_JITTER = (0.1, 1.5)  # of the thresholds' spread: the range of the noise's size, likewise
_DISTRIBUTION_WEIGHT = 0.3  # beside the shortfall's loss
_SIZES = (0.02, 0.12)  # in the running unit: the range in which an actor's loss is relative to S


def for_episode_risk(algorithm: Algorithm, name: str) -> Algorithm:
    """The algorithm's counterpart that learns shortfalls."""
    if type(algorithm) is ActorCritic:
        return EpisodeActorCritic(*algorithm.parts)
    if type(algorithm) is QLearning:
        agent = algorithm.agent
        plain = agent.rule is Prediction.mean and not (agent.explore or agent.backbone)
        if plain and agent.target is full_bellman:
            head = partial(EpisodeHead, head=agent.head)
            return EpisodeQLearning(replace(agent, head=head, exact=None))
    raise InputError(
        f"{name} cannot play for the risk of a whole episode: use --agent nq_dqn or nq_tqc, or a "
        "rule that acts step by step, such as --risk step-cvar:0.25"
    )


class ThresholdReplay(Replay):
    """Single steps whose observations end in a situation. Each draw moves the threshold afresh."""

    keys = Replay.keys - {"n_step"}  # a longer sum would follow one threshold's actions

    def sample(self, size: int, beta: float = 1.0) -> Batch:
        batch = super().sample(size, beta)
        played = batch.extras["situation"]
        spread = (played[:, 0].var(correction=0) + batch.reward.square().mean()).sqrt()
        low, high = np.log(_JITTER)
        noise = np.exp(self.rng.uniform(low, high, size)) * self.rng.standard_normal(size)
        moved = played[:, 0] + spread * torch.from_numpy(noise).to(played, non_blocking=True)
        return self._situated(batch, moved, slice(-1))

    def read(self, serials: Array) -> Batch:
        batch = super().read(serials)
        return self._situated(batch, batch.extras["situation"][:, 0], slice(None))

    def _situated(self, batch: Batch, threshold: Tensor, leaves: slice) -> Batch:
        time = batch.extras["situation"][:, 1]
        after = torch.stack([(threshold - batch.reward) / self.gamma, time + 1], 1)
        return replace(
            batch,
            observation=(*batch.observation[leaves], torch.stack([threshold, time], 1)),
            next_observation=(*batch.next_observation[leaves], after),
        )


class _EpisodeRisk(Algorithm):
    """What the two share: they carry a threshold as they act, and tabulate the episode's start."""

    acting: Network
    episodic = True

    def setup(self, context: Context) -> None:
        config = context.hyperparameters
        if config.clip_rewards or config.gamma == 0:
            raise InputError(
                "the risk of an episode needs all of its rewards: leave out --clip-rewards, and "
                "give a --gamma above 0"
            )
        super().setup(context)
        assert context.objective
        self._objective, self.level_rng = context.objective, context.rng("levels")
        self.starts, self.table = Starts(context.interface), np.zeros((3, THRESHOLDS), np.float32)

    def sampler(self, store: Store) -> Sampler:
        config, alpha = self.context.hyperparameters, self._priority_alpha()
        return ThresholdReplay(store, config.gamma, self.context.rng("replay"), alpha=alpha)

    def decide(self, view: View, step: int) -> Decision:
        self.starts.add(view)
        start = np.zeros(len(view.first))
        for row in np.flatnonzero(view.first):
            drawn = min(np.exp(self.level_rng.uniform(*np.log(_LEVELS))), 1)
            level = self._objective.level if self.level_rng.random() < 0.5 else drawn
            start[row] = self.table[0, best_start(self.table, self._objective.at_level(level))]
        situation = situation_of(view, start, self.context.hyperparameters.gamma, self.table)
        seen = view._replace(observation=(*view.observation, situation))
        carried = {"situation": situation}
        return Decision(super().decide(seen, step).action, carried, carried)

    def read_log(self, log: Dataset) -> Step:
        """Each episode counts as played for a threshold near or above the log's own returns."""
        episodes = log.episodes.ending_at_the_limit()
        step, gamma = episodes.step, self.context.hyperparameters.gamma
        time, paid = episodes.time, step.reward * gamma**episodes.time
        before = paid.cumsum() - paid
        so_far, returns = (
            before - before[episodes.starts][episodes.episode],
            np.bincount(episodes.episode, paid),
        )
        start = self.level_rng.permutation(returns)
        start += returns.std() * self.level_rng.uniform(-0.5, 1.5, len(start))
        reach, self.starts.highest = 3 * np.abs(start).max(), float(np.quantile(start, 0.95))
        left = ((start[episodes.episode] - so_far) / np.maximum(gamma**time, 1e-30)).clip(
            -reach, reach
        )
        first = step.before.take(self.level_rng.permutation(episodes.starts)[: len(self.starts)])
        self.starts.add(within(self.context.support, first) if self.context.support else first)
        situation = np.stack([left, time], 1, dtype=np.float32)
        return step._replace(extras={"situation": situation}).take(episodes.known & episodes.linked)

    def end_round(self, updates: range) -> None:
        super().end_round(updates)
        if crossed(updates.start, updates.stop, _TABLE_EVERY):
            self.table = self.policy().table

    def policy(self) -> EpisodePolicy:
        context = self.context
        policy = context.policy(
            self.acting, kind=EpisodeActorPolicy if self.continuous else EpisodePolicy
        )
        assert isinstance(policy, EpisodePolicy)
        policy.objective, policy.gamma = self._objective, context.hyperparameters.gamma
        table = self.starts.table(policy.network, context.rule)
        policy.network.get_buffer("start").copy_(torch.from_numpy(table))
        return policy


def _targets(batch: Batch, after: Prediction, action: Tensor) -> dict[str, Tensor]:
    assert isinstance(after, Outlook)
    threshold = batch.observation[-1][:, 0]
    return shortfall_target(after, action, threshold, batch.reward, batch.discount)


class EpisodeQLearning(_EpisodeRisk, QLearning):
    """The agent's own head and loss learn the return distribution of the policy for a threshold."""

    keys = QLearning.keys - {"policy", "bonus", "cut_at_exploration", "cql", "priority"}
    keys -= {"max_n_step", "munchausen_alpha", "munchausen_tau"}
    concurrent = True

    def compute_target(self, batch: Batch) -> Law:
        after, some = self.target(batch.next_observation), self._distribution_rows()
        action = self.next_action(batch, after)
        ahead = after.head(after.features[some], action[some])
        ahead = ahead.backed_up(batch.reward[some], batch.discount[some])
        return Law(ahead.atoms, ahead.weights.clone(), extras=_targets(batch, after, action))

    def compute_loss(self, prediction: Prediction, batch: Batch, target: Law) -> Fit:
        assert isinstance(prediction, Outlook)
        assert isinstance(prediction.head, EpisodeHead)
        some, loss = self._distribution_rows(), shortfall_loss(prediction, batch.action, target)
        own = Prediction(prediction.head.returns, prediction.features[some])
        fit, total = self.agent.loss(own, batch.action[some], target), loss.clone()
        total[some] += _DISTRIBUTION_WEIGHT * some.step * fit.loss
        return Fit(total, loss.detach().clamp(min=0).sqrt(), {**fit.logs, "shortfall_loss": loss})

    def _distribution_rows(self) -> slice:
        """Those of a batch that train the distributions too, which cost far more."""
        return slice(None, None, -(-self.context.hyperparameters.batch_size // _DISTRIBUTION_ROWS))


class EpisodeActorCritic(_EpisodeRisk, ActorCritic):
    """The critics learn the shortfall of the actor's own action, with no bonus for entropy.

    The actor lowers it in proportion, since it spans orders of magnitude over the thresholds.
    """

    keys = ActorCritic.keys
    entropy_of_a_number = -2.0  # the best actions often lie at a bound, which entropy repels
    concurrent = True

    def critic_head(self, features: int, actions: int) -> Head:
        return ShortfallHead(features, actions)

    def refuse_unreachable_atoms(self) -> None:
        if not self.options.plain_critic:
            raise InputError(
                "the risk of an episode needs the plain critic: use --plain-critic true"
            )

    def compute_target(self, batch: Batch) -> Law:
        after, acting = self.target(batch.next_observation), self.acting(batch.next_observation)
        action = acting.head.actor(acting.features)
        extras = _targets(batch, after, action)
        return Law(extras["mean"], batch.reward.new_ones(1), extras=extras)

    def compute_loss(self, prediction: Prediction, batch: Batch, target: Law) -> Fit:
        assert isinstance(prediction, Outlook)
        loss = shortfall_loss(prediction, batch.action, target)
        return Fit(loss, loss.detach().clamp(min=0).sqrt())

    def actor_value(self, prediction: Prediction, action: Tensor) -> Tensor:
        assert isinstance(prediction, Outlook)
        shortfall, mean = (each.mean(-1) for each in prediction.shortfall_and_mean(action))
        bonus, unit = bonus_of(self._objective), prediction.head.unit()
        assert unit is not None
        size = (shortfall.detach() / unit + _SIZES[0]).clamp(max=_SIZES[1]) + bonus
        return (bonus * mean - shortfall) / size

    def has_standard_target(self) -> bool:
        return True
