"""Resolving a run's config: the recipe, then the preset, then the file, then the flags."""

import os
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from nqrl import keys, plugins
from nqrl.agents.registry import BUILT_IN, CONTINUOUS, AgentSource, agent_name, find_agent
from nqrl.algorithms.rules import Measure, split_risk
from nqrl.config import defaults
from nqrl.config.settings import Offline, Settings
from nqrl.config.task import read_task, under_stored_protocol
from nqrl.data.dataset import Dataset
from nqrl.envs.construction import Construction
from nqrl.envs.protocol import AtariProtocol
from nqrl.envs.registry import EnvSource
from nqrl.envs.spaces import read_interface
from nqrl.errors import HIDDEN, InputError, in_file, unknown
from nqrl.io.files import read_mapping, refuse_other_format
from nqrl.migrations.config import FORMAT, is_a_runs_own, upgrade
from nqrl.specs import Interface

# These decide what the other keys mean.
CHOICES = ("agent", "env", "preset", "format", *keys.names(Construction), *keys.names(Offline))

_RESERVED = {*CHOICES, *keys.names(Settings), *keys.names(AtariProtocol), "config", "out", "resume"}
_POLICIES = ("greedy", "uniform")
_OF_FITTING = ("cql", "bcq", "leeway", "holdout")
OF_READING = ("decimal", "exact_labels", "roles", "ignore")  # a log, which are stored if given


@dataclass(frozen=True)
class Config:
    agent: AgentSource
    options: Any  # the agent's own keys
    env: EnvSource
    settings: Settings
    changed: frozenset[str]  # the keys that the user moved from their recipe
    offline: Offline
    log: Dataset | None  # what `offline.data` holds
    measure: Measure | None  # the user's function, where `settings.risk` names one
    interface: Interface | None  # where it had to be read to choose the recipe

    @property
    def subject(self) -> str:
        return self.env.name or self.offline.data

    @property
    def graphs(self) -> bool:
        """`auto` leaves a user's code plain, as its Python may do more than call kernels."""
        chosen = self.settings.graphs
        plain = self.agent.is_built_in and not (self.measure or self.settings.recurrent)
        return plain if chosen == "auto" else chosen

    def read_spaces(self) -> Interface:
        """The log's, or else the environment's, before any encoding is chosen."""
        return self.interface or read_interface(self.env)

    def as_dict(self) -> dict[str, Any]:
        """Every key, as a config file that gives the same run."""
        reading = to_jsonable_python(self.offline)
        return (
            {"format": FORMAT, "agent": self.agent.name, "env": self.env.name or None}
            | ({"data": self.log.name} | {x: reading[x] for x in _OF_FITTING} if self.log else {})
            | {key: x for key in OF_READING if (x := reading[key]) not in (None, [], {})}
            | self.env.construction.as_dict()
            | (asdict(self.env.protocol) if self.env.protocol else {})
            | to_jsonable_python(asdict(self.options))
            | to_jsonable_python(asdict(self.settings))
        )


def resolve(overrides: dict[str, Any], file: Path | None = None) -> Config:
    flags, measure = split_risk(keys.respell(overrides.items()))
    if not (name := ((read_config(file) if file else {}) | flags).get("agent")):
        raise InputError("no agent is given: add --agent nq_dqn, for example")
    agent, from_file = find_agent(name), {}
    if file:
        from_file = _beneath(flags, read_config(file, keys.names(agent.options)))
        agent = agent.as_in(from_file)
        with in_file(file):
            keys.read(Construction, from_file)
    if clashes := _RESERVED.intersection(keys.names(agent.options)):
        raise InputError(f"{agent.name}: the option {min(clashes)!r} is a key already: rename it")
    if HIDDEN in str(from_file.get("env_kwargs")):
        flags["env_kwargs"] = added_keywords(from_file, flags)

    task = read_task(from_file | flags, agent.base in CONTINUOUS)
    env, offline, log = task.env, task.offline, task.log
    if agent.is_built_in:  # any other tells its kind of action only once it is built
        continuous = bool(task.interface and task.interface.is_continuous)
        agent.require_actions(continuous, takes_continuous=agent.name in CONTINUOUS)
    if offline.iterations and "target_every" in flags:
        raise InputError("iterations sets target_every: give one of the two")

    with in_file(file):
        given = _checked(from_file, agent, env)
    given |= _checked(flags, agent, env)
    preset = (from_file | flags).get("preset")
    recipe = _checked(defaults.from_recipes(task, agent, preset, given), agent, env)
    values = recipe | defaults.implied(task, agent, recipe | given) | given
    if offline.iterations:
        values["target_every"] = -(-keys.fill(Settings, values).steps // offline.iterations)
    settings = keys.fill(Settings, values)
    _refuse_tiny_replay(settings)
    if settings.max_n_step and settings.max_n_step < settings.n_step:
        raise InputError(
            f"max_n_step {settings.max_n_step} is below n_step {settings.n_step}: raise it, "
            "or give --max-n-step null"
        )
    options = plugins.reporting(Path(agent.name), keys.fill)(agent.options, values)

    typed = given.keys()
    if is_a_runs_own(from_file):
        if bool(from_file.get("data")) == bool(log):  # its idle keys were nobody's choice
            typed = flags.keys()
        if from_file.get("env") == env.name:
            env = under_stored_protocol(env, from_file)
    usual = vars(keys.fill(Settings, recipe))
    changed = frozenset(key for key in usual.keys() & typed if given[key] != usual[key])
    env = env.under(values)
    return Config(agent, options, env, settings, changed, offline, log, measure, task.interface)


def read_config(path: Path, options: Collection[str] | None = None) -> dict[str, Any]:
    """A file's keys, in the present format. `options` names its agent's, where they are known."""
    content = read_mapping(path)
    with in_file(path):
        values = upgrade(keys.respell(content.items()), options)
    refuse_other_format(path, values.get("format", FORMAT), FORMAT)
    return values


def added_keywords(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The stored `env_kwargs` with the given ones, so that a secret can be given again alone."""
    own, asked = (
        keys.read(Construction, {"env_kwargs": x.get("env_kwargs")}) for x in (stored, given)
    )
    return own.env_kwargs | asked.env_kwargs


def _beneath(flags: dict[str, Any], from_file: dict[str, Any]) -> dict[str, Any]:
    """The file's keys, less those that were said of an agent or a run that the flags replace."""
    agents = {Path(agent_name(x["agent"])).name for x in (from_file, flags) if x.get("agent")}
    if from_file.get("graphs") is True and len(agents) > 1:
        del from_file["graphs"]
    own, asked = from_file.get("init_from"), flags.get("init_from")
    if is_a_runs_own(from_file) and own and asked and Path(asked).resolve() != Path(own):
        from_file |= {"init_checkpoint": None, "init_only": None}
    return from_file


def _checked(layer: dict[str, Any], agent: AgentSource, env: EnvSource) -> dict[str, Any]:
    """The typed values of a layer's keys, apart from `CHOICES`."""
    values = {key: value for key, value in layer.items() if key not in CHOICES}
    own = keys.names(agent.options)
    others = {key for module in BUILT_IN.values() for key in keys.names(module.Options)}
    if foreign := others.intersection(values).difference(own):
        listed = ", ".join(own) or "none"
        raise InputError(f"{min(foreign)} is no option of {agent.name}: it has {listed}")
    if "policy" in values:
        values["policy"] = _policy(values["policy"])
    return env.check(values, Settings, agent.options, Construction)


def _policy(given: Any) -> str:
    name = os.fspath(given) if isinstance(given, os.PathLike) else str(given)
    if keys.spelled(name) in _POLICIES:
        return keys.spelled(name)
    if not (Path(name).is_dir() or Path(name).is_absolute()):  # a stored one may have moved
        raise unknown("policy", name, _POLICIES, "use greedy, uniform or a run's folder")
    return str(Path(name).resolve())


def _refuse_tiny_replay(settings: Settings) -> None:
    least = max(settings.batch_size, settings.num_envs * settings.n_step)
    if settings.replay_size < least:
        raise InputError(
            f"replay_size {settings.replay_size} holds less than a batch, or than n_step steps "
            f"of each environment: make it at least {least}"
        )
