"""One environment in play: its score so far, and what it takes to restore it."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from nqrl.interface import Array, Arrays, Interface


class Episode(NamedTuple):
    """A whole game, with its unclipped score."""

    score: float
    length: int
    cut: bool  # stopped by the time limit


class Game:
    """Each episode is seeded at its reset, so the seed and the actions since are its state.

    That restores any environment whose randomness comes from its seed, Atari included, with no
    need to pickle it.
    """

    observation: Arrays
    mask: Array  # [actions]: which are allowed now

    def __init__(self, env: gym.Env[Any, Any], interface: Interface) -> None:
        self.env = env
        self._interface = interface
        self._any_action = np.ones(interface.actions, bool)

    def begin(self, seed: int) -> None:
        self._seed, self._score = seed, 0.0
        self.actions: list[int] = []
        self._see(*self.env.reset(seed=seed))

    def play(self, action: int) -> tuple[float, bool, Episode | None]:
        """The reward, whether the return ends here, and the episode if it is over."""
        outcome = self.env.step(action + self._interface.first_action)
        observation, reward, terminated, truncated, info = outcome
        self._see(observation, info)
        self._score += float(reward)
        self.actions.append(action)
        episode = None
        if terminated or truncated:
            episode = Episode(self._score, len(self.actions), cut=not terminated)
        return float(reward), bool(terminated or info.get("ends_learning_episode")), episode

    def state_dict(self) -> dict[str, Any]:
        return {"seed": self._seed, "actions": list(self.actions)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.begin(state["seed"])
        for action in state["actions"]:
            self.play(action)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation = self._interface.encode(observation)
        masked = self._interface.masked and "action_mask" in info
        self.mask = np.array(info["action_mask"], bool) if masked else self._any_action
