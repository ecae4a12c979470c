"""The values of the keys that a user leaves out: recipes, presets, and what other keys imply."""

from pathlib import Path
from typing import Any

from nqrl import keys
from nqrl.agents.registry import AgentSource
from nqrl.algorithms.rules import risk_level
from nqrl.config.settings import Settings
from nqrl.config.task import Task
from nqrl.errors import InputError, unknown
from nqrl.io.files import read_mapping
from nqrl.nn.images import PYRAMIDS
from nqrl.objective import read_objective
from nqrl.slices import LEAST_TAIL_LEVEL

# Each preset, and whether it is for Atari alone.
PRESETS = {"published": False, "strong": True, "paper": True, "rainbow": False, "100k": True}
_FAMILIES = ("atari", "minatar", "tabular", "discrete", "continuous", "log")


def recipe(name: str, agent: AgentSource, family: str) -> dict[str, Any]:
    """A recipe's shared keys, with what its sections set for this agent and this kind of task."""
    general = read_mapping(Path(__file__).parent / "recipes" / f"{name}.yaml")
    sections = {each: general.pop(each, {}) for each in _FAMILIES}
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for section in (general, sections.get(family, {})):
        own |= section.pop("agents", {}).get(agent.base, {})
        shared |= section
    return shared | {key: x for key, x in own.items() if not agent.redefines(key)}


def from_recipes(
    task: Task, agent: AgentSource, preset: Any, given: dict[str, Any]
) -> dict[str, Any]:
    """The task's recipe, under the agent's own, under any preset, under what a method needs."""
    env = task.env
    values = recipe(task.family, agent, task.family)
    if "n_step" in agent.recipe | given:  # a length that someone chose stays as it is
        values["max_n_step"] = None
    values |= agent.recipe
    if env.gamma is not None:
        values["gamma"] = env.gamma
    if preset:
        name = keys.spelled(preset)
        if name not in PRESETS:
            raise unknown("preset", name, PRESETS, f"use {', '.join(PRESETS)}")
        if PRESETS[name] and env.family != "atari":
            raise InputError(
                f"the preset {name!r} is for Atari: leave it out for {env.name or 'a log'}"
            )
        values |= recipe("published", agent, task.family) | recipe(name, agent, task.family)
    if task.interface and task.interface.is_factored:
        values |= recipe("factored", agent, task.family)
    for method in ("recurrent", "hindsight"):
        if given.get(method, values.get(method)):
            values |= recipe(method, agent, task.family)
    if env.copies:
        values["num_envs"] = env.copies
    if read_objective(str(given.get("risk"))):
        values |= recipe("episode", agent, task.family) | {
            "gamma": 1 if env.gamma is None else env.gamma
        }
    if task.log:
        values |= recipe("offline", agent, task.family)
    if not (env.name or (task.log and task.log.held_out)):
        values["eval_every"] = 0
    return values


def implied(task: Task, agent: AgentSource, values: dict[str, Any]) -> dict[str, Any]:
    """The defaults that follow from these checked values of other keys."""
    settings, found = keys.fill(Settings, values), dict[str, Any]()
    if settings.polyak < 1 and task.family != "continuous":
        found["target_every"] = settings.update_every
    if settings.policy != "greedy":  # as in the exact operators
        found["n_step"] = 1
    normalized = settings.layer_norm and settings.hidden  # which undoes the filters' growth
    if settings.muon and not (settings.backbone in PYRAMIDS and normalized):
        found["muon"] = 0.0
    if task.family == "minatar" and not task.shows_small_images(settings):
        found["backbone"] = "auto"
    has_grid = agent.base == "c51" and not agent.redefines("support")
    if has_grid and (support := task.return_range(settings)):
        found["support"] = support
    tail = values.get("tail_level", getattr(agent.options, "tail_level", None))
    if agent.base and tail and (asked := risk_level(settings.risk)):
        # Uneven slices reach as far into the tail as the risk rule reads.
        found["tail_level"] = max(min(tail, asked[1], 1 - asked[1] or 1), LEAST_TAIL_LEVEL)
    return found
