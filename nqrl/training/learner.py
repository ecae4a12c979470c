"""One gradient step, for any agent."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nqrl.agents import Agent, Batch, Lookahead
from nqrl.nn import Prediction
from nqrl.nn.network import Network
from nqrl.training.policy import best_action


class Update(NamedTuple):
    """All of it is still on the device: nothing in an update waits for a GPU."""

    logs: dict[str, Tensor]  # the loss, and the agent's own values
    rows: Tensor  # [batch] serial numbers in replay
    priority: Tensor


class Learner:
    """`evaluated` scores the actions of a fixed policy. Without one, targets are greedy."""

    def __init__(
        self,
        agent: Agent,
        online: Network,
        frozen: Network,
        *,
        lr: float,
        adam_eps: float,
        max_grad_norm: float | None,
        polyak: float,
        double_q: bool,
        evaluated: Callable[[Sequence[Tensor]], Tensor] | None,
    ) -> None:
        self.online, self.frozen = online, frozen.requires_grad_(False)
        self.updates = 0
        self._agent, self._double_q, self._evaluated = agent, double_q, evaluated
        self._max_grad_norm, self._polyak = max_grad_norm, polyak
        if agent.optimizer:
            self._optimizer = agent.optimizer(online.parameters(), lr)
        else:
            self._optimizer = torch.optim.Adam(online.parameters(), lr, eps=adam_eps, fused=True)
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._lookahead = Lookahead(online=online, frozen=frozen, next_action=self._next_action)
        frozen.move_toward(online, 1)

    def update(self, batch: Batch, lr_share: float) -> Update:
        with torch.no_grad():
            target = self._agent.target(batch, self._lookahead)
            self.online.head.adapt(target)
        fit = self._agent.loss(self.online(batch.observation), batch.action, target)
        loss = (fit.loss * batch.weight).mean()
        loss.backward()
        logs = {name: value.detach().float().mean() for name, value in fit.logs.items()}
        if self._max_grad_norm:
            parameters = self.online.parameters()
            logs["grad_norm"] = torch.nn.utils.clip_grad_norm_(parameters, self._max_grad_norm)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * lr_share
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.updates += 1
        return Update(logs | {"loss": loss.detach()}, batch.index, fit.priority.detach())

    def refresh_target(self) -> None:
        self.frozen.move_toward(self.online, self._polyak)

    def state_dict(self) -> dict[str, Any]:
        return {
            "online": self.online.state_dict(),
            "frozen": self.frozen.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "updates": self.updates,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.online.load_state_dict(state["online"])
        self.frozen.load_state_dict(state["frozen"])
        self._optimizer.load_state_dict(state["optimizer"])
        self.updates = state["updates"]

    def _next_action(self, batch: Batch, frozen: Prediction) -> Tensor:
        if self._evaluated:
            return best_action(self._evaluated(batch.next_observation), batch.next_mask)
        chooser = self.online(batch.next_observation) if self._double_q else frozen
        return best_action(self._agent.rule(chooser), batch.next_mask)
