"""Checking an agent's parts against each other and the keys, before the run starts."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nqrl.algorithms.agent import Agent
from nqrl.algorithms.context import Context, blank_prediction
from nqrl.algorithms.targets import Lookahead
from nqrl.data.batch import Batch
from nqrl.data.store import Store
from nqrl.envs.rollout import Act, Rollout
from nqrl.envs.vector import Step, View
from nqrl.errors import InputError
from nqrl.nn import Fit, Law, Prediction
from nqrl.nn.backbone import OwnBackbone
from nqrl.nn.network import Network
from nqrl.specs import Array, Interface


@torch.no_grad()
def with_risk(agent: Agent, network: Network, context: Context) -> Agent:
    """The agent, with the decision rule that the key `risk` names."""
    config, rule = context.hyperparameters, context.rule
    risky = rule is not Prediction.mean
    if risky and agent.rule is not Prediction.mean:
        raise InputError("the agent brings its own decision rule: leave --risk out")
    if (risky or config.bonus) and blank_prediction(network, context).law().atoms.shape[-1] == 1:
        raise InputError(
            f"--{'risk' if risky else 'bonus'} reads the spread of the return, and this agent "
            "predicts a single value: use an agent with several atoms, such as nq_dqn"
        )
    return replace(agent, rule=rule) if risky else agent


def idle_keys(
    agent: Agent, network: Network, context: Context, window: int
) -> Iterator[tuple[Collection[str], str]]:
    if context.hyperparameters.munchausen_alpha:
        yield {"double_q", "policy"}, "Munchausen's target mixes all the next actions"
    if window:
        yield {"cut_at_exploration"}, "an algorithm with a window sums across exploring actions"
    if not _try_parts(agent, network, context, window):
        yield {"double_q", "policy"}, "the agent's target never calls `next_action`"
    if context.fixed_policy:
        yield {"double_q", "bonus"}, "a fixed policy picks the actions"
    if isinstance(network.backbone, OwnBackbone):
        own = "the agent brings its own backbone"
        yield {"backbone", "hidden", "layer_norm", "standardize"}, own
        if not network.backbone.filters():
            yield {"muon"}, f"{own}, without both sparse layers and a layer norm"
    if agent.optimizer:
        yield {"adam_eps", "muon"}, "the agent brings its own optimizer"


class BlankEnvs:
    """A vector environment whose observations are blank, and whose steps all pay 1."""

    def __init__(self, interface: Interface, count: int) -> None:
        mask = np.ones((count, interface.actions), bool)
        self.view = View.at_start(interface.blank(count), mask)

    def __len__(self) -> int:
        return len(self.view.mask)

    def step(self, action: Array) -> Step:
        before, never = self.view, np.zeros(len(self), bool)
        self.view = before._replace(reward=np.ones(len(self)), first=never)
        return Step(before, action, self.view, never, never)


def blank_store(context: Context, act: Act, rounds: int = 1) -> Store:
    """A store of that many rounds of `BlankEnvs`."""
    interface, width = context.interface, context.hyperparameters.num_envs
    store = Store(interface, rounds * width, width, context.device)
    rollout = Rollout(BlankEnvs(interface, width))
    for _ in range(rounds):
        store.add(rollout.step(act))
    return store


def _try_parts(agent: Agent, network: Network, context: Context, window: int) -> bool:
    """Run each part on a blank batch. Returns whether the target asks for the next action."""
    interface, network, asked = context.interface, deepcopy(network), []
    store = blank_store(context, lambda view: np.zeros(len(view.mask), np.int64))
    batch = store.transitions(np.zeros(rows := interface.actions + 1, np.int64), 1, 1, window)
    observation, action = batch.observation, batch.action

    def next_action(batch: Batch, prediction: Prediction) -> Tensor:
        asked.append(True)
        return action

    with torch.no_grad():
        expect_shape("the rule", agent.rule(network(observation)), [rows, interface.actions])
        lookahead = Lookahead(online=network, frozen=network, next_action=next_action)
        target = agent.target(batch, lookahead)
    if not isinstance(target, Law) or target.atoms.shape[:-1] != (rows,):
        raise TypeError("the target must return a Law of [batch, J] atoms")
    fit = agent.loss(network(observation), action, target)
    if not isinstance(fit, Fit):
        raise TypeError("the loss must return a Fit(loss, priority)")
    expect_shape("a Fit's loss", fit.loss, [rows])
    expect_shape("a Fit's priority", fit.priority, [rows])
    if not all(isinstance(value, Tensor) for value in fit.logs.values()):
        raise TypeError("a Fit's logs must be tensors")
    return bool(asked)


def expect_shape(what: str, value: object, shape: list[int]) -> None:
    given = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
    if given != shape:
        raise TypeError(
            f"for a batch of {shape[0]}, {what} must give a {shape} tensor, not {given}"
        )
