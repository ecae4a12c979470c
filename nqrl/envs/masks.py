"""The ways in which an environment says which actions are allowed."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from nqrl.specs import Array

MaskReader = Callable[[Any], Any]  # from an observation to a mask


def flat_mask(given: Any) -> Array:
    """A copy, as booleans. Gymnasium's mask of a MultiDiscrete is a tuple, which is joined."""
    return np.array(np.hstack(given) if isinstance(given, tuple) else given, bool)


def mask_readers(env: gym.Env[Any, Any], size: int) -> list[MaskReader]:
    """Those that it has beside `info["action_mask"]`. It must have been reset.

    sb3-contrib calls a method `action_masks`. PettingZoo puts `action_mask` in the observation.
    """
    readers: list[MaskReader] = []
    if env.has_wrapper_attr("action_masks"):
        if callable(method := env.get_wrapper_attr("action_masks")):
            readers.append(lambda _: method())
        else:
            readers.append(lambda _: env.get_wrapper_attr("action_masks"))
    space = env.observation_space
    part = space.get("action_mask") if isinstance(space, gym.spaces.Dict) else None
    if part is not None and part.shape == (size,):
        readers.append(lambda observation: observation["action_mask"])
    return readers
