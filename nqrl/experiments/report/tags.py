"""What a logged value measures, which decides how it may be compared."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Literal, NamedTuple, TypeAlias

from nqrl.errors import InputError
from nqrl.io.tables import some

Better: TypeAlias = Literal["higher", "lower"]

EVALUATION, TRAINING, CVAR = "eval/mean_reward", "rollout/ep_rew_mean", "eval/cvar_0.25"
_SCORES = {EVALUATION: "evaluation score", TRAINING: "training score", CVAR: "CVaR at 0.25"}
_LOWER = re.compile(
    r"exact/.*|train/(loss|critic_loss|crossing_rate|off_grid)|eval/calibration_error"
)
_RATE = re.compile(r"(eval|rollout)/success_rate")


class Tag(NamedTuple):
    name: str
    better: Better | None  # None where neither is known to be

    @property
    def is_score(self) -> bool:
        """Whether it is a sum of the task's rewards, as a human's score is."""
        return self.name in _SCORES

    @property
    def is_rate(self) -> bool:
        return bool(_RATE.fullmatch(self.name))

    @property
    def label(self) -> str:
        return _SCORES.get(self.name, self.name)

    @property
    def noun(self) -> str:
        return "score" if self.is_score else "value"


def describe_tag(name: str, better: Better | None) -> Tag:
    tag = Tag(name, better)
    if tag.is_score or tag.is_rate:
        if better == "lower":
            raise InputError(f"a higher {name} is always better: leave out --better")
        return Tag(name, "higher")
    return Tag(name, better or ("lower" if _LOWER.fullmatch(name) else None))


def refuse_unknown(name: str, logged: Collection[str]) -> None:
    if name not in logged:
        near = [tag for tag in sorted(logged) if name.lower() in tag.lower()]
        near = near or get_close_matches(name.lower(), logged, n=4)
        advice = f"the nearest are {some(near)}" if near else f"use {some(sorted(logged), 30)}"
        raise InputError(f"no run logs the tag {name!r}: {advice}")
