"""One gradient step, for any agent."""

from typing import Any

import torch
from torch import Tensor

from nqrl.agents import Agent, Batch, Lookahead
from nqrl.nn import Prediction
from nqrl.nn.network import Network
from nqrl.training.policy import best_action


class Learner:
    def __init__(
        self, agent: Agent, online: Network, frozen: Network, double_q: bool, adam_eps: float
    ) -> None:
        self.online, self.frozen = online, frozen.requires_grad_(False)
        self.updates = 0
        self._agent, self._double_q = agent, double_q
        self._optimizer = torch.optim.Adam(online.parameters(), eps=adam_eps, fused=True)
        self._lookahead = Lookahead(online=online, frozen=frozen, next_action=self._next_action)
        self.refresh_target()

    def update(self, batch: Batch, lr: float) -> Tensor:
        """The mean loss, still on the device: nothing here waits for a GPU."""
        with torch.no_grad():
            target = self._agent.target(batch, self._lookahead)
        fit = self._agent.loss(self.online(batch.observation), batch.action, target)
        loss = (fit.loss * batch.weight).mean()
        loss.backward()
        self._optimizer.param_groups[0]["lr"] = lr
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.updates += 1
        return loss.detach()

    def refresh_target(self) -> None:
        self.frozen.copy_from(self.online)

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
        chooser = self.online(batch.next_observation) if self._double_q else frozen
        return best_action(self._agent.rule(chooser), batch.next_mask)
