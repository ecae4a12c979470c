"""Scoring a policy on whole games."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from nqrl import seeds
from nqrl.envs.game import Episode, Game
from nqrl.envs.names import EnvSource
from nqrl.envs.vector import view_of
from nqrl.training.policy import Policy

_WIDTH = 16  # games played at once


@dataclass(frozen=True)
class Evaluation:
    returns: list[float]  # each game's undiscounted, unclipped score
    lengths: list[int]
    cut: int  # how many of the games the time limit stopped
    max_episode_steps: int
    epsilon: float

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std(self) -> float:
        return float(np.std(self.returns))

    def __str__(self) -> str:
        text = f"mean {self.mean:.2f}, std {self.std:.2f}, over {len(self.returns)} episodes"
        if self.cut:
            text += f" ({self.cut} stopped at the cap of {self.max_episode_steps:,} steps)"
        return text


def play(
    policy: Policy,
    env: EnvSource,
    episodes: int,
    epsilon: float,
    rng: np.random.Generator,
    on_step: Callable[[int], None],
) -> Evaluation:
    """Start exactly `episodes` games and finish each, so short ones are not favoured.

    `on_step` is told how many have ended so far.
    """
    waiting = [(index, seeds.draw_seed(rng)) for index in range(episodes)]
    ended: dict[int, Episode] = {}
    playing: dict[Game, int] = {}  # and each one's index

    def begin(game: Game) -> None:
        playing[game], seed = waiting.pop()
        game.begin(seed)

    with ExitStack() as stack:
        for _ in range(min(episodes, _WIDTH)):
            begin(Game(stack.enter_context(env.make()), policy.interface))
        while games := list(playing):
            actions = policy.act(view_of(games), epsilon, rng)
            for game, action in zip(games, actions.tolist(), strict=True):
                if episode := game.play(action)[2]:
                    ended[playing.pop(game)] = episode
                    if waiting:
                        begin(game)
            on_step(len(ended))
    returns, lengths, cut = zip(*(ended[index] for index in range(episodes)), strict=True)
    return Evaluation(list(returns), list(lengths), sum(cut), env.max_steps, epsilon)
