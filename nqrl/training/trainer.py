"""The state of a run, and the round that advances it."""

from copy import deepcopy
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from nqrl import keys, seeds
from nqrl.envs.game import Episode
from nqrl.envs.spaces import read_interface
from nqrl.envs.vector import Vector
from nqrl.nn.network import Network
from nqrl.replay.buffer import Replay
from nqrl.training import hardware
from nqrl.training.config import Config
from nqrl.training.learner import Learner
from nqrl.training.policy import Policy, build_network
from nqrl.training.schedule import Schedule


class Round(NamedTuple):
    episodes: list[Episode]  # the games that ended in it
    losses: list[Tensor]  # one for each update


class Trainer:
    """It does no I/O. Between rounds, `state_dict` holds all that the next round depends on."""

    def __init__(self, config: Config) -> None:
        self.settings = settings = config.settings
        self.step = 0
        hardware.keep_freed_memory()
        self.device = device = hardware.choose_device(settings.device)
        self.interface = interface = read_interface(config.env)
        self.precision = hardware.choose_precision(settings.precision, device, interface)
        self.replay = Replay(
            interface,
            capacity=settings.replay_size,
            games=settings.num_envs,
            n_step=settings.n_step,
            gamma=settings.gamma,
            rng=seeds.stream(settings.seed, "replay"),
            device=hardware.choose_replay_device(settings.replay_size, interface, device),
        )
        self._agent = agent = config.agent.build(config.options)
        online, frozen = self._network("online"), self._network("frozen")
        self.learner = Learner(agent, online, frozen, settings.double_q, settings.adam_eps)
        lr_zero_at = settings.steps if settings.lr_schedule == "linear" else None
        self.schedule = keys.fill(Schedule, vars(settings) | {"lr_zero_at": lr_zero_at})
        self.games = Vector(config.env.make, interface, settings.num_envs, settings.seed)
        self._exploration = seeds.stream(settings.seed, "exploration")
        self._actor = self._policy(online)

    def round(self) -> Round:
        """Take one step in every game, then make the updates that have fallen due."""
        epsilon = self.schedule.epsilon(self.step + np.arange(self.settings.num_envs))
        action = self._actor.act(self.games.view, epsilon, self._exploration)
        step, episodes = self.games.step(action)
        if self.settings.clip_rewards:
            step = step._replace(reward=step.reward.clip(-1, 1))
        self.replay.add(step)
        self.step += len(action)

        losses = []
        due = self.schedule.updates_due(self.step) if len(self.replay) else 0
        for update in range(self.learner.updates, due):
            if self.schedule.copies_before(update):
                self.learner.refresh_target()
            batch = self.replay.sample(self.settings.batch_size).to(self.device)
            losses.append(self.learner.update(batch, self.schedule.learning_rate(update)))
        return Round(episodes, losses)

    def snapshot(self) -> Policy:
        """A copy of the policy. Using it cannot disturb training, even with a random head."""
        return self._policy(deepcopy(self.learner.online))

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "schedule": asdict(self.schedule),
            "exploration": self._exploration.bit_generator.state,
            "games": self.games.state_dict(),
            "replay": self.replay.state_dict(),
            "learner": self.learner.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.schedule = Schedule(**state["schedule"])
        self._exploration.bit_generator.state = state["exploration"]
        self.games.load_state_dict(state["games"])
        self.replay.load_state_dict(state["replay"])
        self.learner.load_state_dict(state["learner"])

    def _network(self, role: str) -> Network:
        settings, rng = self.settings, seeds.stream(self.settings.seed, role)
        return build_network(
            self._agent, self.interface, settings.hidden, settings.layer_norm, rng, self.precision
        ).to(self.device)

    def _policy(self, network: Network) -> Policy:
        rng = seeds.stream(self.settings.seed, "predict")
        return Policy(network, self._agent.rule, self.interface, self.settings.epsilon_final, rng)
