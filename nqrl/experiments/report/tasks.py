"""Which task an environment's id means, as nqrl and as other tools spell it."""

import re
from collections.abc import Mapping
from functools import cache

from ale_py import roms
from ale_py.registration import rom_id_to_name

_FULL_ID = re.compile(r"ALE/(\w+)-v5|(\w+)NoFrameskip-v\d")
_ANY_ID = re.compile(r"(?P<game>\w+?)(noframeskip|deterministic)?(v[045])?")


def squeezed(env: str) -> str:
    """Without letter case or separators. The point of a number stays."""
    return re.sub(r"[\s_/*'-]|\.(?!\d)", "", env.casefold())


@cache
def games() -> dict[str, str]:
    """Atari's, by their squeezed names."""
    return {squeezed(rom): rom_id_to_name(rom) for rom in roms.get_all_rom_ids()}


def game_of_run(env: str) -> str | None:
    """The Atari game of a run's full id."""
    match = _FULL_ID.fullmatch(env)
    return match and (match[1] or match[2])


def game_of(env: str) -> str | None:
    """The Atari game under any spelling: `ms_pacman`, `MsPacman-v5` or `ALE-MsPacman-v5`."""
    match = _ANY_ID.fullmatch(squeezed(env).removeprefix("ale"))
    return match and games().get(match["game"])


def sticky_actions(env: str) -> float | None:
    """The chance that an Atari id is registered with. A game's bare name does not say."""
    version = re.search(r"-v([045])$", env)
    return version and (0.0 if version[1] == "4" else 0.25)


def task_of(env: str, known: Mapping[str, str]) -> str:
    """`known` has the task of each id so far. A name without a version takes that of its one id."""
    for pattern in (r"$", r"-v\d+$"):
        alike = (x for x in known if squeezed(re.sub(pattern, "", x)) == squeezed(env))
        if len(tasks := {known[x] for x in alike}) == 1:
            return tasks.pop()
    return game_of(env) or env
