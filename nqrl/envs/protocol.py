"""The choices that an Atari score depends on."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from nqrl.keys import Probability, doc

FRAME_SKIP = 4
STACK = 4
SIDE = 84


@dataclass(frozen=True)
class AtariProtocol:
    """The defaults are those of the `ALE/…-v5` ids."""

    sticky_actions: Annotated[
        Probability, doc("chance that a frame repeats the previous frame's action")
    ] = 0.25
    noops: Annotated[
        int, Field(ge=0, le=1000), doc("a game starts with 1 to this many idle frames")
    ] = 0
    fire_reset: Annotated[bool, doc("press FIRE at the start of a game")] = False
    full_action_space: Annotated[bool, doc("all 18 actions, not the game's minimal set")] = False
    life_loss: Annotated[
        bool, doc("a lost life ends the learning episode; the game and its score go on")
    ] = False

    def __str__(self) -> str:
        return ", ".join(
            [
                f"sticky actions {self.sticky_actions:g}",
                f"up to {self.noops} no-ops" if self.noops else "no no-ops",
                "FIRE at reset" if self.fire_reset else "no FIRE at reset",
                "full action set" if self.full_action_space else "minimal action set",
                f"life loss {'ends' if self.life_loss else 'does not end'} the learning episode",
                f"frame skip {FRAME_SKIP}",
                f"a stack of {STACK} grey {SIDE}x{SIDE} frames",
            ]
        )
