"""Resolving a run's config: the recipe, then the preset, then the file, then the flags."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from nqrl import keys, plugins
from nqrl.agents.registry import BUILT_IN, CONTINUOUS, AgentSource, agent_name, find_agent
from nqrl.algorithms.rules import Measure, split_risk
from nqrl.config.settings import LATER_KEYS, Offline, Settings, without
from nqrl.data.log import Log
from nqrl.data.log_files import read_log
from nqrl.envs.construction import Construction
from nqrl.envs.finite import read_finite
from nqrl.envs.protocol import MAX_STEPS, VARIANT, AtariProtocol
from nqrl.envs.registry import EnvSource, find_env
from nqrl.envs.spaces import read_interface
from nqrl.errors import InputError, in_file, unknown
from nqrl.io.files import read_mapping, refuse_other_format
from nqrl.specs import Interface
from nqrl.tabular import Operator

FORMAT = 1
# Each preset, and whether it is for Atari alone.
PRESETS = {"strong": True, "paper": True, "rainbow": False, "100k": True}

_POLICIES = ("greedy", "uniform")
_RECIPES = Path(__file__).parent / "recipes"
# These decide what the other keys mean.
CHOICES = ("agent", "env", "preset", "format", *keys.names(Construction), *keys.names(Offline))


@dataclass(frozen=True)
class Config:
    agent: AgentSource
    options: Any  # the agent's own keys
    env: EnvSource
    settings: Settings
    changed: frozenset[str]  # the keys that the user moved from their recipe
    offline: Offline
    log: Log | None  # what `offline.data` holds
    measure: Measure | None  # the user's function, where `settings.risk` names one
    interface: Interface | None  # where it had to be read to choose the recipe
    reads_by_shape: bool = False  # as release 0.1 did, whose configs have no key `encoding`

    @property
    def subject(self) -> str:
        return self.env.name or self.offline.data

    @property
    def graphs(self) -> bool:
        """`auto` leaves a user's code plain, as its Python may do more than call kernels."""
        chosen = self.settings.graphs
        return self.agent.is_built_in and not self.measure if chosen == "auto" else chosen

    def read_spaces(self) -> Interface:
        """The log's, or else the environment's, before any encoding is chosen."""
        return self.interface or read_interface(self.env)

    def as_dict(self) -> dict[str, Any]:
        """Every key, as a config file that gives the same run."""
        shared = asdict(self.settings)
        if self.reads_by_shape:
            del shared["encoding"]
        return (
            {"format": FORMAT, "agent": self.agent.name, "env": self.env.name or None}
            | ({"data": self.log.name, "cql": self.offline.cql} if self.log else {})
            | self.env.construction.as_dict()
            | (asdict(self.env.protocol) if self.env.protocol else {})
            | to_jsonable_python(asdict(self.options))
            | to_jsonable_python(without(shared, self.options))
        )


def resolve(overrides: dict[str, Any], file: Path | None = None) -> Config:
    overrides, measure = split_risk(keys.respell(overrides.items()))
    from_file = read_config(file) if file else {}
    if from_file.get("graphs") is True and _changes_agent(from_file, overrides):
        del from_file["graphs"]  # which was said of another agent's code
    given = from_file | overrides
    for key, example in (("agent", "nq_dqn"), ("env", "CartPole-v1")):
        if not given.get(key) and not (key == "env" and given.get("data")):
            raise InputError(f"no {key} is given: add --{key} {example}, for example")
    with in_file(file):
        keys.read(Construction, from_file)
    agent = find_agent(given["agent"])
    env = find_env(given.get("env"), keys.read(Construction, given))
    if by_shape := _is_released(from_file) and "encoding" not in overrides:
        env = as_released(env, from_file)
    _refuse_shadowing(agent)
    offline = _offline(given, overrides)
    log = None
    if offline.data:
        log = read_log(offline.data, read_interface(env) if env.name else None)

    def checked(layer: dict[str, Any]) -> dict[str, Any]:
        rest = {key: value for key, value in layer.items() if key not in CHOICES}
        _refuse_foreign_options(rest, agent)
        if "policy" in rest:
            rest["policy"] = _policy(rest["policy"])
        return env.check(rest, Settings, agent.options, Construction)

    interface = log.interface if log else read_interface(env) if env.family == "general" else None
    family = _family(env, log, interface)
    if agent.is_built_in and not log:  # any other tells its kind of action only once it is built
        agent.require_actions(family == "continuous", takes_continuous=agent.name in CONTINUOUS)
    values = checked(_recipe(family, agent, env)) if family else {}
    if _is_stored(from_file):  # a run that is older than a key keeps what it ran with
        values |= without(LATER_KEYS, agent.options)
    if env.gamma is not None:
        values["gamma"] = env.gamma
    if given.get("preset"):
        values |= checked(_recipe(_preset(keys.spelled(given["preset"]), env), agent, env))
    if log:
        values |= checked(_recipe("offline", agent, env)) | ({} if env.name else {"eval_every": 0})
    with in_file(file):
        chosen = checked(from_file)
    chosen |= checked(overrides)

    def shared(values: dict[str, Any]) -> Settings:
        return keys.fill(Settings, without(values, agent.options))

    recipe = without(vars(shared(values)), agent.options)
    whole = "format" in from_file and bool(from_file.get("data")) == bool(log)
    typed = overrides if whole else chosen  # a run's own config has every key
    changed = frozenset(key for key in recipe.keys() & typed if chosen[key] != recipe[key])
    if family == "discrete":  # release 0.1 had the keys' own defaults here, and let them pass
        changed = frozenset(key for key in changed if chosen[key] != getattr(Settings, key))
    values |= _implied(shared(values | chosen), agent, env) | chosen
    if offline.iterations:
        values["target_every"] = -(-shared(values).steps // offline.iterations)
    settings = shared(values)
    _refuse_tiny_replay(settings)
    options = plugins.reporting(Path(agent.name), keys.fill)(agent.options, values)
    env = env.under(without(values, options))
    return Config(
        agent, options, env, settings, changed, offline, log, measure, interface, by_shape
    )


def as_released(env: EnvSource, stored: dict[str, Any]) -> EnvSource:
    """Release 0.1 played an Atari id without its registered mode, difficulty and time limit."""
    if not (env.protocol and _is_released(stored) and stored.get("env") == env.name):
        return env
    protocol = replace(env.protocol, mode=None, difficulty=None)
    return replace(env, protocol=protocol, max_steps=MAX_STEPS)


def former_defaults(stored: dict[str, Any]) -> set[str]:
    """The keys of a run of release 0.1 that a recipe or preset may since have set otherwise."""
    changed = {"backbone", "kappa", "lag", "max_grad_norm", "epsilon_steps", "epsilon_final"}
    changed |= {"num_envs", "hidden", "n_step", "replay_size", "updates", "batch_size"}
    changed |= {"target_every", "average_over"}
    return changed if _is_released(stored) else set()


def _is_released(stored: dict[str, Any]) -> bool:
    """Whether it is the config of a run of release 0.1: it has every key but the later ones."""
    return _is_stored(stored) and "encoding" not in stored


def _is_stored(values: dict[str, Any]) -> bool:
    return {"format", "eval_epsilon", "log_every"} <= values.keys()


def read_config(path: Path) -> dict[str, Any]:
    content = read_mapping(path)
    with in_file(path):
        values = keys.respell(content.items())
    refuse_other_format(path, values.get("format", FORMAT), FORMAT)
    return values


def _changes_agent(from_file: dict[str, Any], overrides: dict[str, Any]) -> bool:
    """Whether a flag replaces the file's agent. An agent file that has moved is the same one."""
    names = [Path(agent_name(x["agent"])).name for x in (from_file, overrides) if x.get("agent")]
    return len(set(names)) > 1


def _offline(given: dict[str, Any], overrides: dict[str, Any]) -> Offline:
    offline = keys.read(Offline, given | {"data": str(given.get("data") or "")})
    if not offline.data and offline != Offline():
        raise InputError("iterations and cql are for learning from a log: add --data FILE")
    if offline.iterations and "target_every" in overrides:
        raise InputError("iterations sets target_every: give one of the two")
    return offline


def _family(env: EnvSource, log: Log | None, interface: Interface | None) -> str | None:
    """The name of the task's recipe. A log of a general task starts from the keys' own defaults."""
    if env.family != "general":
        return env.family
    if log:
        return "tabular" if not env.name and log.is_tabular() else None
    return "continuous" if interface and interface.is_continuous else "discrete"


def _recipe(name: str, agent: AgentSource, env: EnvSource) -> dict[str, Any]:
    """A recipe's shared keys, with what its sections set for Atari and for this agent."""
    values = read_mapping(_RECIPES / f"{name}.yaml")
    atari, agents = values.pop("atari", {}), values.pop("agents", {})
    own = {key: x for key, x in agents.get(agent.base, {}).items() if not agent.redefines(key)}
    shared = values | (atari if env.family == "atari" else {})
    taken = LATER_KEYS.keys() & keys.names(agent.options)  # which mean something else there
    return {key: x for key, x in shared.items() if key not in taken} | own


def _preset(name: str, env: EnvSource) -> str:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS, f"use {', '.join(PRESETS)}")
    if PRESETS[name] and env.family != "atari":
        raise InputError(
            f"the preset {name!r} is for Atari: leave it out for {env.name or 'a log'}"
        )
    return name


def _policy(given: Any) -> str:
    name = os.fspath(given) if isinstance(given, os.PathLike) else str(given)
    if keys.spelled(name) in _POLICIES:
        return keys.spelled(name)
    if not (Path(name).is_dir() or Path(name).is_absolute()):  # a stored one may have moved
        raise unknown("policy", name, _POLICIES, "use greedy, uniform or a run's folder")
    return str(Path(name).resolve())


def _implied(settings: Settings, agent: AgentSource, env: EnvSource) -> dict[str, Any]:
    """Defaults that follow from other keys."""
    values: dict[str, Any] = {}
    if settings.polyak < 1:
        values["target_every"] = settings.update_every
    if settings.policy != "greedy":  # longer targets would include the exploring actions
        values["n_step"] = 1
    normalized = settings.layer_norm and settings.hidden  # which undoes the filters' growth
    if settings.muon and not (settings.backbone == "pyramid" and normalized):
        values["muon"] = 0.0
    if env.family == "minatar" and not _keeps_its_board(env, settings):
        values["backbone"] = "auto"
    if agent.base == "c51" and env.name and not agent.redefines("support"):
        with suppress(InputError):  # the recipe's grid stays where the returns cannot be found
            if finite := read_finite(env, settings.gamma, settings.clip_rewards):
                policy = "optimal" if settings.policy == "greedy" else "uniform"
                grid = Operator(finite.mdp, 2, projection="categorical", policy=policy).grid
                values["support"] = tuple(round(end, 9) for end in grid.tolist())
    return values


def _keeps_its_board(env: EnvSource, settings: Settings) -> bool:
    """Whether the network is still shown a small image, which the recipe's backbone needs."""
    if "vector" in str(settings.encoding).lower():
        return False
    leaves = read_interface(env).leaves if env.construction.wrappers else None
    return not leaves or {leaf.is_large_image for leaf in leaves if leaf.kind == "image"} == {False}


def _refuse_foreign_options(values: dict[str, Any], agent: AgentSource) -> None:
    own = keys.names(agent.options)
    others = {key for module in BUILT_IN.values() for key in keys.names(module.Options)}
    for key in others.intersection(values).difference(own):
        raise InputError(f"{key} is no option of {agent.name}: it has {', '.join(own) or 'none'}")


def _refuse_shadowing(agent: AgentSource) -> None:
    taken = {
        *set(keys.names(Settings)).difference(LATER_KEYS),
        *set(keys.names(AtariProtocol)).difference(VARIANT),  # an agent's own `mode` wins
        *CHOICES,
        "config",
        "out",
        "resume",
    }
    if clashes := taken.intersection(keys.names(agent.options)):
        raise InputError(f"{agent.name}: the option {min(clashes)!r} is a key already: rename it")


def _refuse_tiny_replay(settings: Settings) -> None:
    least = max(settings.batch_size, settings.num_envs * settings.n_step)
    if settings.replay_size < least:
        raise InputError(
            f"replay_size {settings.replay_size} holds less than a batch, or than n_step steps "
            f"of each environment: make it at least {least}"
        )
