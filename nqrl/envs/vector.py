"""Several games stepped together, so that one network pass acts for them all."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from nqrl import seeds
from nqrl.envs.game import Episode, Game
from nqrl.interface import Array, Arrays, Interface, batched


class View(NamedTuple):
    """What an agent sees of each game."""

    observation: Arrays
    mask: Array  # [games, actions]


class Step(NamedTuple):
    """One real transition in each game. The arrays are [games]."""

    before: View
    action: Array
    reward: Array
    after: View  # at the end of a game, its last observation and not the next game's first
    terminal: Array  # the return ends here: a termination or a lost life, never a time limit
    first: Array  # `before` starts a game
    last: Array  # `after` ends a game, for whatever reason


def view_of(games: Sequence[Game]) -> View:
    return View(batched([g.observation for g in games]), np.array([g.mask for g in games]))


class Vector:
    """A game that ends starts again within the same step, so there is no filler transition."""

    def __init__(
        self, make: Callable[[], gym.Env[Any, Any]], interface: Interface, count: int, seed: int
    ) -> None:
        self.games = [Game(make(), interface) for _ in range(count)]
        self._streams = [seeds.stream(seed, "games", index) for index in range(count)]
        for index in range(count):
            self._restart(index)
        self.view = view_of(self.games)

    def step(self, action: Array) -> tuple[Step, list[Episode]]:
        """Play [games] actions. Also returns the games that they ended."""
        before, first = self.view, np.array([not game.actions for game in self.games])
        outcomes = [game.play(a) for game, a in zip(self.games, action.tolist(), strict=True)]
        reward, terminal, episodes = zip(*outcomes, strict=True)
        after = self.view = view_of(self.games)
        last = np.array([episode is not None for episode in episodes])
        if last.any():
            for index in np.flatnonzero(last).tolist():
                self._restart(index)
            self.view = view_of(self.games)
        step = Step(before, action, np.array(reward), after, np.array(terminal), first, last)
        return step, [episode for episode in episodes if episode]

    def close(self) -> None:
        for game in self.games:
            game.env.close()

    def state_dict(self) -> dict[str, Any]:
        return {
            "games": [game.state_dict() for game in self.games],
            "streams": [rng.bit_generator.state for rng in self._streams],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for game, saved in zip(self.games, state["games"], strict=True):
            game.load_state_dict(saved)
        for rng, saved in zip(self._streams, state["streams"], strict=True):
            rng.bit_generator.state = saved
        self.view = view_of(self.games)

    def _restart(self, index: int) -> None:
        self.games[index].begin(seeds.draw_seed(self._streams[index]))
