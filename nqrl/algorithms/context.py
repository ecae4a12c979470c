"""What an algorithm is given to build itself with."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor, nn

from nqrl import keys, seeds
from nqrl.accel.adam import Adam
from nqrl.accel.graphs import Recorder
from nqrl.accel.muon import Muon
from nqrl.accel.process import seeded_torch
from nqrl.algorithms.actor_policy import ActorPolicy
from nqrl.algorithms.exploration import Repeats, single_steps
from nqrl.algorithms.hyperparameters import Hyperparameters
from nqrl.algorithms.optimizer import Optimizer
from nqrl.algorithms.policy import Policy, epsilon_greedy
from nqrl.algorithms.rules import Measure, Rule, find_rule
from nqrl.algorithms.schedule import Schedule
from nqrl.envs.goals import Goals
from nqrl.envs.vector import View
from nqrl.errors import InputError
from nqrl.nn import Head, Prediction
from nqrl.nn.backbone import Backbone, OwnBackbone
from nqrl.nn.images import Convolutions
from nqrl.nn.layers import make_dueling, make_noisy
from nqrl.nn.network import Network
from nqrl.nn.recurrent import RecurrentBackbone
from nqrl.nn.rescaled import Rescaled
from nqrl.nn.shortfall import ThresholdNetwork
from nqrl.nn.support import Support
from nqrl.objective import Objective, read_objective
from nqrl.specs import SITUATION, Array, Interface, Leaf

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Module = TypeVar("Module", bound=nn.Module)
Scores = Callable[[Sequence[Tensor]], Tensor]  # from observations to [batch, actions]


@dataclass(frozen=True)
class Context:
    """The task, the run's hyperparameters, and builders for the parts that algorithms share."""

    interface: Interface
    """The observations' `leaves`, and the number of `actions`."""
    hyperparameters: Hyperparameters
    """The config keys that say how to learn, such as `lr`, `gamma` and `batch_size`."""
    device: torch.device = torch.device("cpu")  # noqa: RUF009 - a device never changes
    """Where networks and batches are."""
    precision: torch.dtype = torch.float32
    """What the backbones of `network` compute in."""
    graphs: bool = False
    """Whether `record` records."""
    fixed_policy: Callable[[Sequence[Tensor], np.random.Generator], Tensor] | None = None
    """Under the key `policy`: that policy's [batch, actions] scores, from an observation."""
    cql: float = 0.0
    """The weight of the conservative penalty, in a run that learns from a log."""
    measure: Measure | None = None
    """The function that was given as the key `risk`, if one was. `rule` applies it."""
    support: Support | None = None
    """In a run on a log of discrete actions: which of them it supports. `policy` keeps to those."""
    leeway: float | None = None
    """In a run on a log: how far an actor may stray from the logged actions."""
    goals: Goals | None = None
    """In a run that trains with `hindsight`: how the environment scores a step for any goal."""

    @cached_property
    def rule(self) -> Rule:
        """The decision rule that the key `risk` names: from a `Prediction` to its scores."""
        return find_rule(self.hyperparameters.risk, self.measure)

    @cached_property
    def objective(self) -> Objective | None:
        """The risk of a whole episode that the key `risk` names, if it names one."""
        return read_objective(self.hyperparameters.risk)

    @cached_property
    def inputs(self) -> Interface:
        """What the networks read: the observation, and under an `objective` the situation."""
        leaves = (*self.interface.leaves, SITUATION)
        return replace(self.interface, leaves=leaves) if self.objective else self.interface

    @cached_property
    def schedule(self) -> Schedule:
        """ε, the learning rate's share and the target copies, as functions of steps or updates."""
        return keys.fill(Schedule, vars(self.hyperparameters))

    @cached_property
    def exploration(self) -> np.random.Generator:
        """The random stream to explore with. The trainer saves it."""
        return self.rng("exploration")

    @cached_property
    def repeats(self) -> Repeats | None:
        """The random actions that `epsilon_greedy` is holding. The trainer saves them."""
        config = self.hyperparameters
        if config.epsilon_repeat == 1:
            return None
        return Repeats(config.epsilon_repeat, config.num_envs, self.interface.actions)

    @cached_property
    def explored(self) -> Array:
        """[environments]: whether the last action was an exploring one."""
        return np.zeros(self.hyperparameters.num_envs, bool)

    @cached_property
    def recorder(self) -> Recorder:
        """It holds the graphs of `record`, which the trainer makes between rounds."""
        return Recorder(self.graphs)

    @cached_property
    def _filters(self) -> WeakValueDictionary[int, Tensor]:
        """By id, those that Muon may train. A built-in backbone must end in dense layers."""
        return WeakValueDictionary()

    def rng(self, name: str) -> np.random.Generator:
        """A new random stream, which the run's seed and this name decide."""
        return seeds.stream(self.hyperparameters.seed, name)

    def network(
        self,
        head: Callable[[int, int], Head],
        name: str,
        backbone: Callable[[Sequence[Leaf]], nn.Module] | None = None,
        *,
        dense: bool = True,
    ) -> Network:
        """The run's backbone with this head, on the device. `name` seeds its first weights.

        Unless `dense`, the backbone stops before the layers of the key `hidden`.
        """
        config, leaves = self.hyperparameters, self.inputs.leaves
        with seeded_torch(self.rng(name)):
            trunk: nn.Module
            if backbone:
                trunk = OwnBackbone(backbone(leaves))
            else:
                images = Convolutions(*(getattr(config, key) for key in keys.names(Convolutions)))
                layers = (
                    config.hidden if dense else (),
                    config.layer_norm,
                    images,
                    config.standardize,
                )
                if config.recurrent:
                    trunk = RecurrentBackbone(self.interface, *layers)
                else:
                    trunk = Backbone(leaves, *layers)
                if config.noisy:
                    make_noisy(trunk, config.noisy_sigma)
            with torch.no_grad():
                features = trunk([torch.from_numpy(leaf) for leaf in self.inputs.blank(1)])
            if features.ndim != 2:
                raise InputError(
                    f"a backbone must return [batch, features], not {list(features.shape)}"
                )
            top = head(features.shape[1], self.interface.actions)
            if config.clip_rewards:
                for layer in [x for x in top.modules() if isinstance(x, Rescaled)]:
                    layer.expect_clipped_rewards()
            if config.dueling:
                make_dueling(top)
            if config.noisy:
                make_noisy(top, config.noisy_sigma)
        kind = ThresholdNetwork if self.objective else Network
        network = kind(trunk, top, self.precision).to(self.device)
        if isinstance(trunk, OwnBackbone):
            self._filters.update((id(x), x) for x in trunk.filters())
        elif dense:
            self._filters.update((id(x), x) for x in trunk.parameters() if x.ndim == 4)
        return network

    def features(self, network: Network) -> int:
        """The width of the features that this network's backbone hands to its head."""
        return blank_prediction(network, self).features.shape[1]

    def module(self, make: Callable[[], Module], name: str) -> Module:
        """What `make()` returns, on the device. `name` seeds its first weights."""
        with seeded_torch(self.rng(name)):
            return make().to(self.device)

    def optimizer(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float | None = None,
        make: Callable[[Iterator[nn.Parameter], float], torch.optim.Optimizer] | None = None,
    ) -> Optimizer:
        """Adam, or what `make(parameters, lr)` returns. The rate is by default the run's `lr`.

        Under the key `muon`, Muon takes Adam's place for the filters of the run's backbone.
        """
        config, trained = self.hyperparameters, list(parameters)
        rate = config.lr if lr is None else lr
        filters = [each for each in trained if id(each) in self._filters]
        if not make and filters and config.muon:
            return Optimizer(Muon(trained, rate, config.adam_eps, filters, config.muon), trained)
        if not make:
            return Optimizer(Adam(trained, rate, config.adam_eps), trained)
        if self.graphs:
            raise InputError("the agent brings its own optimizer: leave --graphs out")
        return Optimizer(make(iter(trained), rate), trained)

    def epsilon_greedy(
        self, scores: Scores, view: View, step: int, greedy: Scores | None = None
    ) -> Array:
        """Each environment's allowed action of the highest score, or with chance ε a random one.

        It notes in `explored` which are not the best: by `greedy`, where the scores explore too.
        """
        epsilon = self.schedule.epsilon(step + np.arange(len(view.mask)))
        if self.repeats:
            drawn = self.repeats.draw(epsilon, self.exploration)
        else:
            drawn = single_steps(epsilon, view.mask.shape, self.exploration)
        action, is_best = epsilon_greedy(scores, self.device, view, *drawn)
        if greedy:
            best, _ = epsilon_greedy(greedy, self.device, view, np.zeros_like(is_best), drawn[1])
            is_best = action == best
        self.explored[: len(action)] = ~is_best
        return action

    def policy(
        self, network: Network, rule: Rule | None = None, kind: type[Policy] | None = None
    ) -> Policy:
        """A policy that plays by `rule`, or by the run's, with its own copy of the network.

        `kind` is a subclass of `Policy`, such as one whose `act` carries a state.
        """
        rule, epsilon = rule or self.rule, self.hyperparameters.epsilon_final
        kind = kind or (ActorPolicy if self.interface.is_continuous else Policy)
        network = deepcopy(network)
        network.support = deepcopy(self.support)
        return kind(network, rule, self.interface, epsilon, self.rng("predict"))

    def record(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        """The function of tensors, replayed from a recording of its kernels if graphs are on."""
        return self.recorder.wrap(function)


@torch.no_grad()
def blank_prediction(network: Network, context: Context) -> Prediction:
    """For one blank observation, from a copy, so that the network's random streams stay."""
    blank = [torch.from_numpy(leaf).to(context.device) for leaf in context.inputs.blank(1)]
    return deepcopy(network).eval()(blank)
