"""Truncated Quantile Critics (Kuznetsov et al., 2020), a soft actor-critic on distributions.

N critics each predict K quantiles Z of the soft return, which pays the actor's entropy too. The
target pools the atoms of the target critics, and drops the highest against overestimation:

    y = r + γ (the lowest N (K − d) atoms of Z⁻(x′, a′) − α ln π(a′ | x′))        a′ ~ π(x′)

The critics descend their quantile loss against y, the actor ascends risk(Z(x, a)) − α ln π(a | x)
for a ~ π(x), and the temperature α rises while the actor's entropy is below its target. A
`PlainCritic` learns beside them, for the user to read.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from nqrl.accel.kernels import lowest
from nqrl.algorithms.algorithm import Algorithm, Update
from nqrl.algorithms.cloning import anchored_loss
from nqrl.algorithms.context import Context, blank_prediction
from nqrl.algorithms.hyperparameters import EPSILON_KEYS
from nqrl.algorithms.optimizer import Optimizer
from nqrl.algorithms.plain_critic import PlainCritic
from nqrl.algorithms.policy import Policy, on_device
from nqrl.algorithms.targets import split
from nqrl.data.batch import Batch
from nqrl.envs.vector import View
from nqrl.errors import InputError
from nqrl.functional.risk import lower_part
from nqrl.keys import Widths, doc
from nqrl.nn import Fit, Head, Law, Network, Prediction, Stream
from nqrl.nn.actor_critic import Actor, ActorCriticHead, Critic
from nqrl.specs import Array

_Temperature = Annotated[float, Field(ge=1e-12, le=1e6)]
_OF_Q_LEARNING = {"dueling", "noisy", "noisy_sigma", "double_q", "bonus", "policy", "priority"}
_OF_Q_LEARNING |= {"munchausen_alpha", "munchausen_tau", "cut_at_exploration", "muon", "cql"}
_OF_Q_LEARNING |= {"max_n_step"}
_SMOOTHING = 0.05  # the standard deviation of an actor that learns from a log
_FIRST_TEMPERATURE = 0.05  # of a typical reward


@dataclass(frozen=True)
class ActorCriticOptions:
    """The config keys of every actor-critic."""

    critics: Annotated[int, Field(ge=1, le=64), doc("how many critics")] = 2
    drop: Annotated[int, Field(ge=0), doc("top atoms that a target drops, for each critic")] = 2
    actor_hidden: Annotated[Widths | None, doc("the actor's layers; by default hidden")] = None
    temperature: Annotated[_Temperature | None, doc("the entropy's weight; by default learned")] = (
        None
    )
    initial_temperature: Annotated[
        _Temperature | None,
        doc("where a learned temperature starts; by default at a twentieth of a typical reward"),
    ] = None
    target_entropy: Annotated[
        Annotated[float, Field(ge=-1e6, le=1e6)] | None,
        doc("the entropy that it steers to; by default minus the action's size"),
    ] = None
    plain_critic: Annotated[
        bool, doc("train one more critic, so that the policy predicts the plain return")
    ] = True


class ActorCritic(Algorithm):
    """The algorithm of `tqc` and `nq_tqc`. A subclass may replace any of its steps.

    `head` makes a critic's head of quantiles, `loss` is as an `Agent`'s, and `options` are
    `tqc.Options` or extend them. `tails` makes the head wherever a distribution's tails are read:
    for the plain critic, and for every critic under a risk rule. Actions are flat, with the bounds
    at −1 and 1.
    """

    online: Network
    """The network that is trained. Its head has the `actor`, `critics` and `log_temperature`."""
    acting: Network
    """The network that acts, draws a target's next action, is evaluated and is saved.

    It is `online` itself, unless a lag or `average_over` makes it a copy or a running average.
    """
    target: Network
    """The target network, which moves toward `acting` by `polyak` for every update."""

    keys = Algorithm.keys - _OF_Q_LEARNING - EPSILON_KEYS
    continuous = concurrent = True
    entropy_of_a_number = -1.0  # in the action, that the temperature steers to by default
    _plain: PlainCritic | None = None

    def __init__(
        self,
        head: Callable[[int, int], Head],
        loss: Callable[[Prediction, Tensor, Law], Fit],
        options: ActorCriticOptions,
        tails: Callable[[int, int], Head] | None = None,
    ) -> None:
        self._critic_head, self._tails = head, tails or head
        self._loss, self.options = loss, options
        self.parts = head, loss, options, tails

    def __init_subclass__(cls) -> None:
        """A subclass may share more between the threads, so it is concurrent only if it says so."""
        cls.concurrent = vars(cls).get("concurrent", False)

    def setup(self, context: Context) -> None:
        super().setup(context)
        config = context.hyperparameters
        (self._size,) = context.interface.action_spec.shape
        self.online = self._build_network("online")
        self.refuse_unreachable_atoms()
        self._refuse_unreachable_entropy()
        apart = config.lag or config.average_over > 1
        self.acting = self._build_network("acting") if apart else self.online
        self.target = self._build_network("frozen").requires_grad_(False)
        for copy in (self.acting, self.target):
            copy.move_toward(self.online, 1)
        head = _head(self.online)
        head.log_temperature.requires_grad_(self.options.temperature is None)
        self._critic_optimizer = context.optimizer(
            [*self.online.backbone.parameters(), *head.critics.parameters()]
        )
        self._actor_optimizer = context.optimizer(
            x for x in (*head.actor.parameters(), head.log_temperature) if x.requires_grad
        )
        self._noise = {x: context.module(Stream, f"{x} noise") for x in ("act", "target", "actor")}
        self._rule = context.rule
        self._recorded_action = context.record(self._explore)
        self._recorded_target = context.record(self._refreshed_target)
        self._recorded_step = context.record(self._adapted_step)
        if head.plain:
            self._plain = PlainCritic(self.online, self._loss, context)
            self._recorded_plain_step = context.record(self._plain_step)
            self.window = max(self.window, int(config.n_step > 1))

    @property
    def has_own_temperature(self) -> bool:
        """Whether its options fix or start the temperature, so that `init_from` leaves it alone."""
        return bool(self.options.temperature) or self.options.initial_temperature not in (None, 1)

    def _build_network(self, name: str) -> Network:
        """The backbone only encodes the observation, and only the critics' loss trains it."""
        options, config = self.options, self.context.hyperparameters
        hidden = config.hidden if options.actor_hidden is None else options.actor_hidden

        def head(features: int, _: int) -> ActorCriticHead:
            critic = partial(Critic, features + self._size, config.hidden, config.layer_norm)
            critics = [critic(self.critic_head) for _ in range(options.critics)]
            actor = Actor(features, self._size, hidden, config.layer_norm)
            given = options.temperature or options.initial_temperature
            plain = critic(self._tails) if options.plain_critic else None
            return ActorCriticHead(actor, critics, given or _FIRST_TEMPERATURE, plain, not given)

        return self.context.network(head, name, dense=False)

    def critic_head(self, features: int, actions: int) -> Head:
        """The head of one of the critics that train the actor."""
        neutral = self.context.rule is Prediction.mean
        return (self._critic_head if neutral else self._tails)(features, actions)

    # Acting

    def act(self, view: View, step: int) -> Array:
        context = self.context
        if step < context.hyperparameters.warmup:
            return context.interface.action_spec.random(view.mask, context.exploration)
        action = self._recorded_action(on_device(context.device, view.observation)).cpu().numpy()
        if not np.isfinite(action).all():
            raise InputError(
                f"the actor's action was not finite at step {step:,}: start a run with a lower "
                "--lr, or with --max-grad-norm 10"
            )
        return action.copy()  # a GPU's graph writes its next result in the same place

    def _explore(self, observation: Sequence[Tensor]) -> Tensor:
        return self._sample(self.acting, self.acting(observation).features, "act")[0]

    def _sample(self, network: Network, features: Tensor, use: str) -> tuple[Tensor, Tensor]:
        noise = self._noise[use].normal((len(features), self._size), features.device)
        return _head(network).actor.sample(features, noise)

    # The target

    def prepare(self, batch: Batch, update: int) -> Any:
        return self._recorded_target(batch)

    def batches(
        self, sample: Callable[[range], Batch], updates: range
    ) -> Iterator[tuple[Batch, Any]]:
        """A round's updates within `target_every` steps get their targets from one cheaper pass."""
        most = self._targets_at_once()
        for group in (updates[start : start + most] for start in range(0, len(updates), most)):
            batch = sample(group)
            yield from split(batch, self.prepare(batch, group.start), len(group))

    def _targets_at_once(self) -> int:
        """Priorities belong to a whole batch, and a subclass may prepare anything."""
        config = self.context.hyperparameters
        bursts = config.target_every // config.update_every
        if bursts < 2 or config.prioritized or not self.has_standard_target():
            return 1
        return min(bursts * config.updates, max(1024 // config.batch_size, 1))

    def has_standard_target(self) -> bool:
        """Whether a row's target reads nothing but that row and the networks."""
        return type(self) is ActorCritic

    def _refreshed_target(self, batch: Batch) -> Law:
        config = self.context.hyperparameters
        updates = min(math.ceil(len(batch.index) / config.batch_size), self._targets_at_once())
        self.target.move_toward(self.acting, 1 - (1 - config.polyak) ** updates)
        return self.compute_target(batch)

    def compute_target(self, batch: Batch) -> Law:
        """The [batch, J] weighted points that each critic moves toward."""
        features = self.acting(batch.next_observation).features
        action, log_prob = self._sample(self.acting, features, "target")
        kept = self._truncated(self.target(batch.next_observation).law(action))
        if self.context.leeway is None:  # on a log, nothing is gained by exploring
            bonus = -_head(self.acting).temperature() * log_prob
            kept = Law(kept.atoms + bonus[:, None], kept.weights)
        return kept.backed_up(batch.reward, batch.discount)

    def _truncated(self, law: Law) -> Law:
        """Without the highest `drop` atoms for each critic, or as much mass if they are uneven."""
        kept = self._atoms - self.options.critics * self.options.drop
        if not self._even:
            return Law(*lower_part(law.atoms, kept / self._atoms, law.weights))
        return Law(lowest(law.atoms, kept), law.atoms.new_full([kept], 1 / kept))

    # Learning

    def update(self, batch: Batch, prepared: Any, update: int) -> Update:
        share = self.context.schedule.lr_share(update)
        for optimizer in (self._critic_optimizer, self._actor_optimizer):
            optimizer.scale_rate(share)
        logs, priority = self._recorded_step(batch, prepared)
        if self._plain and self._plain.is_due(update):
            if not update:
                self._plain.start_from_weights()
            self._plain.optimizer.scale_rate(share)
            logs = {**logs, "plain_critic_loss": self._recorded_plain_step(batch)}
        return Update(logs, priority)

    def _adapted_step(self, batch: Batch, target: Law) -> Update:
        head = _head(self.online)
        with torch.no_grad():
            head.adapt(target)
            if head.reward_size:
                head.reward_size.adapt(batch.reward)
        return self.gradient_step(batch, target)

    def _plain_step(self, batch: Batch) -> Tensor:
        assert self._plain
        gamma = self.context.hyperparameters.gamma
        return self._plain.gradient_step(batch.n_step(1, gamma) if batch.window else batch)

    def gradient_step(self, batch: Batch, target: Law) -> Update:
        """The critics take a step, and then the actor and the temperature take one on them."""
        prediction = self.online(batch.observation)
        fit = self.compute_loss(prediction, batch, target)
        critic_loss = (fit.loss * batch.weight).mean()
        self._descend(critic_loss, self._critic_optimizer)

        prediction, leeway = (
            replace(prediction, features=prediction.features.detach()),
            self.context.leeway,
        )
        logs = {name: value.detach().float().mean() for name, value in fit.logs.items()}
        logs["critic_loss"] = critic_loss.detach()
        if leeway is None:
            logs |= self._soft_step(prediction)
        else:
            logs |= self._anchored_step(prediction, batch.action, leeway)
        loss = logs["critic_loss"] + logs["actor_loss"]
        return Update(logs | {"loss": loss}, fit.priority.detach())

    def _soft_step(self, prediction: Prediction) -> dict[str, Tensor]:
        head = _head(self.online)
        temperature = head.temperature()
        action, log_prob = self._sample(self.online, prediction.features, "actor")
        loss = (temperature * log_prob - self.actor_value(prediction, action)).mean()
        entropy, goal = -log_prob.detach().mean(), self.options.target_entropy
        excess = entropy - (self.entropy_of_a_number * self._size if goal is None else goal)
        if (unit := head.unit()) is not None:
            loss = loss / unit
        self._descend(loss + head.log_temperature * excess, self._actor_optimizer)
        return {"actor_loss": loss.detach(), "ent_coef": temperature, "entropy": entropy}

    def _anchored_step(
        self, prediction: Prediction, logged: Tensor, leeway: float
    ) -> dict[str, Tensor]:
        """On a log. The actor keeps a little noise, which smooths the targets as in TD3."""
        mean, log_std = _head(self.online).actor.mean_and_log_std(prediction.features)
        action = mean.tanh()
        loss = anchored_loss(self.actor_value(prediction, action), action, logged, leeway)
        noise = (log_std - math.log(_SMOOTHING)).square().mean()
        self._descend(loss + _SMOOTHING * noise, self._actor_optimizer)
        return {"actor_loss": loss.detach()}

    def compute_loss(self, prediction: Prediction, batch: Batch, target: Law) -> Fit:
        """Each row's loss and priority. The loss is the mean over all the critics' atoms."""
        fit = self._loss(prediction, batch.action, target)
        return Fit(fit.loss / self._atoms, fit.priority, fit.logs)

    def actor_value(self, prediction: Prediction, action: Tensor) -> Tensor:
        """`compute_value`, for a subclass that reads more of the prediction than its features."""
        return self.compute_value(prediction.features, action)

    def compute_value(self, features: Tensor, action: Tensor) -> Tensor:
        """[batch]: what the actor maximises beside its entropy. No atom is dropped from it."""
        head = _head(self.online)
        if self._rule is Prediction.mean:  # which a non-crossing head has without its gaps
            return head.mean(features, action)[:, 0]
        return self._rule(_Played(head, features, action))[:, 0]

    def _descend(self, loss: Tensor, optimizer: Optimizer) -> None:
        optimizer.zero_grad()
        loss.backward(inputs=list(optimizer.parameters))
        if limit := self.context.hyperparameters.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(optimizer.parameters, limit)
        optimizer.step()

    def end_round(self, updates: range) -> None:
        if self.acting is not self.online:
            share = self.context.schedule.average_share(updates.stop, len(updates))
            self.acting.move_toward(self.online, share)

    def policy(self) -> Policy:
        return self.context.policy(self.acting)

    # What does not apply

    def idle_keys(self) -> Iterator[tuple[Collection[str], str]]:
        if self.context.hyperparameters.prioritized or not self.has_standard_target():
            yield {"target_every"}, "the target critics move by polyak with every update"
        if not list(self.online.backbone.parameters()):
            yield {"init_only"}, "the actor and the critics share no layer on vectors"

    def refuse_unreachable_atoms(self) -> None:
        """Raise where the critics' atoms cannot do what the options and the risk ask."""
        options = self.options
        with torch.no_grad():
            weights = blank_prediction(self.online, self.context).law().weights
        self._atoms, self._even = len(weights), len(weights.unique()) == 1
        if options.drop >= (each := self._atoms // options.critics):
            raise InputError(f"drop {options.drop} leaves none of {each} quantiles: lower it")
        if each == 1 and self.context.rule is not Prediction.mean:
            raise InputError("--risk reads the spread of the return: raise --quantiles")

    def _refuse_unreachable_entropy(self) -> None:
        options = self.options
        steered = options.target_entropy is not None or options.initial_temperature not in (None, 1)
        if self.context.leeway is not None and (options.temperature or steered):
            raise InputError("an actor on a log seeks no entropy: leave the temperature's keys out")
        if options.temperature and steered:
            raise InputError(
                "a fixed temperature is not learned: leave initial_temperature and "
                "target_entropy out"
            )
        if (options.target_entropy or 0) >= (most := self._size * np.log(2)):
            raise InputError(f"no actor has an entropy above {most:.3g}: lower target_entropy")


@dataclass(frozen=True)
class _Played(Prediction):
    """A prediction whose only action is a given one, for a risk rule to score."""

    action: Tensor

    def law(self, action: Tensor | None = None) -> Law:
        law = self.head(self.features, self.action)
        return Law(law.atoms[:, None], law.weights, law.levels)


def _head(network: Network) -> ActorCriticHead:
    assert isinstance(network.head, ActorCriticHead)
    return network.head
