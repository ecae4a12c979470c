"""Several games stepped together, so that one network pass acts for them all."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from nqrl import seeds
from nqrl.envs.game import Episode, Game, Moment
from nqrl.envs.pool import Method, Pool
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


def view_of(moments: Collection[Moment], interface: Interface) -> View:
    observation = batched([moment.observation for moment in moments])
    interface.check(observation, "correct the environment that gave it")
    return View(observation, np.array([moment.mask for moment in moments]))


class Vector:
    """A game that ends starts again within the same step, so there is no filler transition."""

    def __init__(self, pool: Pool, seed: int) -> None:
        self.pool = pool
        self._streams = [seeds.stream(seed, "games", index) for index in range(pool.count)]
        self._show(self._begin(range(pool.count)))

    def step(self, action: Array) -> tuple[Step, list[Episode]]:
        """Play [games] actions. Also returns the games that they ended."""
        before, first = self.view, self._first
        moments = self._all(Game.play, action.tolist())
        self._show(moments)
        after, (*_, reward, terminal, episodes) = self.view, zip(*moments.values(), strict=True)
        last = np.array([episode is not None for episode in episodes])
        if last.any():
            self._show(moments | self._begin(np.flatnonzero(last).tolist()))
        step = Step(before, action, np.array(reward), after, np.array(terminal), first, last)
        return step, [episode for episode in episodes if episode]

    def state_dict(self) -> dict[str, Any]:
        games = self.pool.each(Game.state_dict, dict.fromkeys(range(self.pool.count), ()))
        return {
            "games": list(games.values()),
            "streams": [rng.bit_generator.state for rng in self._streams],
        }

    def load_state_dict(self, state: dict[str, Any]) -> list[int]:
        """Returns the games that could not be restored. Those start a new episode."""
        for rng, saved in zip(self._streams, state["streams"], strict=True):
            rng.bit_generator.state = saved
        moments = self._all(Game.load_state_dict, state["games"])
        lost = [index for index, moment in moments.items() if moment is None]
        self._show(moments | self._begin(lost))
        return lost

    def _all(self, method: Method, arguments: Iterable[Any]) -> dict[int, Any]:
        return self.pool.each(method, {index: (each,) for index, each in enumerate(arguments)})

    def _begin(self, games: Iterable[int]) -> dict[int, Moment]:
        return self.pool.each(Game.begin, {i: (seeds.draw_seed(self._streams[i]),) for i in games})

    def _show(self, moments: dict[int, Moment]) -> None:
        self.view = view_of(moments.values(), self.pool.interface)
        self._first = np.array([moment.first for moment in moments.values()])
