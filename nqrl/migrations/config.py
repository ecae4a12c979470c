"""A run's config.yaml, and the configs inside a checkpoint or a search.

A run's config holds every key of its release. A key that came later gets the value under which the
run behaves as it did. An agent of the user's may have had an option with the name of such a key.
That option becomes the key `agent_<name>`.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import field, fields, make_dataclass
from functools import partial
from itertools import takewhile
from typing import Any, get_type_hints

FORMAT = 2

_ALWAYS = {
    *("format", "steps", "seed", "num_envs", "max_episode_steps", "lag", "backbone", "hidden"),
    *("layer_norm", "dueling", "noisy", "risk", "policy", "gamma", "n_step", "double_q", "warmup"),
    *("clip_rewards", "replay_size", "prioritized", "priority_alpha", "priority_beta", "updates"),
    *("update_every", "batch_size", "target_every", "polyak", "average_over", "lr", "adam_eps"),
    *("lr_schedule", "max_grad_norm", "epsilon_start", "epsilon_final", "epsilon_steps", "bonus"),
    *("eval_every", "eval_episodes", "eval_epsilon", "checkpoint_every", "log_every"),
}
# The shared keys that came with release 0.2, and then with 0.3.
_SINCE_0_1: dict[str, Any] = {
    "encoding": "by_shape",
    "init_from": None,
    "init_checkpoint": None,
    "init_only": None,
    "noisy_sigma": 0.5,
    "spectral_norm": False,
    "eval_calibration": False,
    "impala_width": 1,
    "impala_pool": None,
    "munchausen_alpha": 0.0,
    "munchausen_tau": 0.03,
    "epsilon_repeat": 1,
    "standardize": False,
    "track": None,
    "muon": 0.0,
}
_SINCE_0_2: dict[str, Any] = {
    "max_n_step": None,
    "cut_at_exploration": False,
    "epsilon_schedule": "linear",
    "priority": "loss",
    "recurrent": False,
    "sequence": 32,
    "hindsight": False,
}
_OF_A_LOG = {"bcq": 0.0, "leeway": 1.0, "holdout": 0.0}  # since 0.3
_VARIANT = {"mode": None, "difficulty": None}  # of an Atari game, since 0.2
_LATER_NAMES = {*_SINCE_0_1, *_SINCE_0_2, *_VARIANT, "decimal", "exact_labels", "roles", "ignore"}
_LATER_NAMES |= _OF_A_LOG.keys()
_ALE_ID = re.compile(r"ALE/|\w+NoFrameskip-v[04]$")  # any other was registered by a user


def is_a_runs_own(values: dict[str, Any]) -> bool:
    """Whether it has the keys that every release stored, and so was not written by hand."""
    return values.keys() >= _ALWAYS


def upgrade(values: dict[str, Any], options: Collection[str] | None = None) -> dict[str, Any]:
    """A config in the present format. One that was written by hand, with some keys, keeps those.

    `options` names the agent's own keys, where its code is at hand.
    """
    if values.get("format") != 1:
        return values
    if not is_a_runs_own(values):
        return step_by_step(values) | {"format": FORMAT}
    clashes = _LATER_NAMES.intersection(_options_in(values) if options is None else options)
    values = {f"agent_{key}" if key in clashes else key: x for key, x in values.items()}
    if "sticky_actions" in values:
        values = _VARIANT | values
        if "encoding" not in values and not _ALE_ID.match(values["env"]):
            # Release 0.1 did not read the time limit that an id was registered with.
            values["max_episode_steps"] = values["max_episode_steps"] or 27_000
    return since_0_2(_SINCE_0_1 | values, options) | {"format": FORMAT}


def upgrade_agent(
    options: type[Any], build: Callable[[Any], Any], values: dict[str, Any]
) -> tuple[type[Any], Callable[[Any], Any]]:
    """An agent's `Options` and `build`, for a config in which `upgrade` renamed some options."""
    own = {each.name: each for each in fields(options)}
    renamed = {x for x in _LATER_NAMES & own.keys() if f"agent_{x}" in values.keys() - own}
    if not renamed:
        return options, build
    key_of = {name: f"agent_{name}" if name in renamed else name for name in own}
    types, defaults = get_type_hints(options, include_extras=True), options()
    keys = [
        (key, types[name], field(default_factory=partial(getattr, defaults, name)))
        for name, key in key_of.items()
    ]

    def build_renamed(given: Any) -> Any:
        return build(options(**{name: getattr(given, key) for name, key in key_of.items()}))

    return make_dataclass("Options", keys), build_renamed


def has_own_agent(values: dict[str, Any]) -> bool:
    """Whether the agent was a file or a Python object. A built-in one has a bare name."""
    return not str(values.get("agent")).isidentifier()


def since_0_2(values: dict[str, Any], options: Collection[str] | None = None) -> dict[str, Any]:
    """The keys of a run of release 0.2, with those that came later."""
    later = {
        key: x for key, x in _later_options(values).items() if options is None or key in options
    }
    whole = _SINCE_0_2 | (_OF_A_LOG if values.get("data") else {}) | later | step_by_step(values)
    if (values.get("munchausen_alpha"), values.get("munchausen_tau")) == (0, 0.03):
        whole["munchausen_tau"] = None  # as it is never read, the run equals a new one in it
    if "critics" in values and values.get("polyak") == 1:  # target_every was never read then
        whole["target_every"] = 1
    return whole


def step_by_step(values: dict[str, Any]) -> dict[str, Any]:
    """Until release 0.3, `cvar` named the rule that acts step by step."""
    if re.match(r"\s*cvar\b", risk := str(values.get("risk")), re.IGNORECASE):
        return values | {"risk": f"step-{risk.strip()}"}
    return values


def _options_in(values: dict[str, Any]) -> set[str]:
    """The keys that may be a user's agent's own. A run stored those before `steps`."""
    if not has_own_agent(values):
        return set()
    before = set(takewhile(lambda key: key != "steps", values))
    if "sticky_actions" in values and before >= _VARIANT.keys():
        before -= {key for key in _VARIANT if isinstance(values[key], int | None)}
    return before


def _later_options(values: dict[str, Any]) -> dict[str, Any]:
    """Told by the agent's other keys, since an agent file may extend a built-in agent's."""
    later: dict[str, Any] = {}
    if "kappa" in values:
        later["rescale"] = False
        if values.keys() & {"quantiles", "samples", "fractions"}:
            later["tail_level"] = None
        if "quantiles" in values and "critics" not in values:
            later["exact_mean"] = False
    if "atoms" in values and "support" not in values:
        later["tail_level"] = None
    if "critics" in values:
        later["plain_critic"] = False
    return later
