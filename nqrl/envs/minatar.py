"""MinAtar, the optional miniature Atari games."""

from typing import Any

import gymnasium as gym

from nqrl import plugins
from nqrl.errors import needing

GAMES = ("Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders")
IDS = tuple(f"MinAtar/{game}-v{version}" for game in GAMES for version in (0, 1))


def make_minatar(env_id: str, keywords: dict[str, Any], max_steps: int) -> gym.Env[Any, Any]:
    if env_id not in gym.registry:
        with needing("minatar", env_id):
            from minatar.gym import register_envs
        register_envs()
    make = plugins.blaming(env_id, gym.make)
    return _SeededGames(make(env_id, max_steps, disable_env_checker=True, **keywords))


class _SeededGames(gym.Wrapper[Any, Any, Any, Any]):
    """MinAtar's sticky action survives a reset, which would tie each game to the one before.

    A seed goes to the game's generator, since the new one that MinAtar would make costs many steps.
    """

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        game = self.get_wrapper_attr("game")
        game.last_action = 0
        if seed is not None:
            game.random.seed(seed)
            game.env.random = game.random
        return super().reset(options=options)
