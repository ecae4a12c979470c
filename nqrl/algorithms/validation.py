"""Checking an agent's parts against each other and the keys, before the run starts."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor

from nqrl.algorithms.agent import Agent
from nqrl.algorithms.context import Context, blank_prediction
from nqrl.algorithms.targets import Lookahead
from nqrl.data.batch import Batch, Window
from nqrl.errors import InputError
from nqrl.nn import Fit, Law, Prediction
from nqrl.nn.network import Network


@torch.no_grad()
def with_risk(agent: Agent, network: Network, context: Context) -> Agent:
    """The agent, with the decision rule that the key `risk` names."""
    chosen, rule = context.hyperparameters, context.rule
    risky = rule is not Prediction.mean
    if risky and agent.rule is not Prediction.mean:
        raise InputError("the agent brings its own decision rule: leave --risk out")
    if (risky or chosen.bonus) and blank_prediction(network, context).law().atoms.shape[-1] == 1:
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
    else:
        yield {"munchausen_tau"}, "--munchausen-alpha is 0"
    if not _try_parts(agent, network, context, window):
        yield {"double_q", "policy"}, "the agent's target never calls `next_action`"
    if context.fixed_policy:
        yield {"double_q", "bonus"}, "a fixed policy picks the actions"
    if agent.backbone:
        yield (
            {"backbone", "hidden", "layer_norm", "standardize", "muon"},
            "the agent brings its own backbone",
        )
    if agent.optimizer:
        yield {"adam_eps", "muon"}, "the agent brings its own optimizer"


def blank_batch(context: Context, rows: int, window: int) -> Batch:
    """A batch with the shapes of the run's own, and windows of this many steps."""
    interface, device = context.interface, context.device
    observation = tuple(torch.from_numpy(leaf).to(device) for leaf in interface.blank(rows))
    ones, spec = torch.ones(rows, device=device), interface.action_spec
    action = torch.zeros((rows, *spec.shape), dtype=getattr(torch, spec.dtype), device=device)
    mask = ones.bool()[:, None].repeat(1, interface.actions) if interface.masked else None

    def repeated(tensor: Tensor, times: int = window) -> Tensor:
        return torch.stack([tensor] * times, 1)

    steps = None
    if window:
        steps = Window(
            observation=tuple(repeated(leaf, window + 1) for leaf in observation),
            mask=None if mask is None else repeated(mask, window + 1),
            action=repeated(action),
            reward=repeated(ones),
            terminal=repeated(ones == 0),
            valid=repeated(ones == 1),
        )
    return Batch(
        observation=observation,
        action=action,
        reward=ones,
        discount=ones,
        next_observation=observation,
        mask=mask,
        next_mask=mask,
        weight=ones,
        index=torch.zeros_like(ones).long(),
        window=steps,
    )


def _try_parts(agent: Agent, network: Network, context: Context, window: int) -> bool:
    """Run each part on a blank batch. Returns whether the target asks for the next action."""
    interface, network, asked = context.interface, deepcopy(network), []
    batch = blank_batch(context, rows := interface.actions + 1, window)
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
