"""Resolving a run's config: the recipe, then the preset, then the file, then the flags."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nqrl import keys
from nqrl.agents.names import AgentSource, find_agent
from nqrl.envs.names import EnvSource, find_env
from nqrl.envs.protocol import AtariProtocol
from nqrl.errors import InputError, unknown
from nqrl.files import read_mapping
from nqrl.training.settings import Settings

FORMAT = 1
PRESETS = {"paper": "atari"}  # and the family of environment that each is for

_RECIPES = Path(__file__).parent / "recipes"
_CHOICES = ("agent", "env", "preset", "format")  # these decide what the other keys mean


@dataclass(frozen=True)
class Config:
    agent: AgentSource
    options: Any  # the agent's own keys
    env: EnvSource
    settings: Settings

    def as_dict(self) -> dict[str, Any]:
        """Every key, as a config file that gives the same run."""
        return (
            {"format": FORMAT, "agent": self.agent.name, "env": self.env.name}
            | asdict(self.options)
            | (asdict(self.env.protocol) if self.env.protocol else {})
            | asdict(self.settings)
        )


def resolve(overrides: dict[str, Any], file: Path | None = None) -> Config:
    overrides = keys.respell(overrides.items())
    from_file = read_config(file) if file else {}
    given = from_file | overrides
    for key, example in (("agent", "nq_dqn"), ("env", "CartPole-v1")):
        if not given.get(key):
            raise InputError(f"no {key} is given: add --{key} {example}, for example")
    agent, env = find_agent(str(given["agent"])), find_env(str(given["env"]))
    _refuse_shadowing(agent)

    def checked(layer: dict[str, Any]) -> dict[str, Any]:
        rest = {key: value for key, value in layer.items() if key not in _CHOICES}
        return env.check(rest, Settings, agent.options)

    values = checked(_recipe(env.family, agent)) if env.family != "general" else {}
    if env.gamma is not None:
        values["gamma"] = env.gamma
    if given.get("preset"):
        values |= checked(_recipe(_preset(keys.spelled(given["preset"]), env), agent))
    try:
        values |= checked(from_file)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    values |= checked(overrides)
    settings = keys.fill(Settings, values)
    _refuse_tiny_replay(settings)
    return Config(agent, keys.fill(agent.options, values), env.under(values), settings)


def read_config(path: Path) -> dict[str, Any]:
    content = read_mapping(path)
    try:
        values = keys.respell(content.items())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if values.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path} has format {values['format']}, not {FORMAT}: upgrade nqrl")
    return values


def _recipe(name: str, agent: AgentSource) -> dict[str, Any]:
    """A recipe's shared keys, with what its `agents` section sets for this agent."""
    values = read_mapping(_RECIPES / f"{name}.yaml")
    own = values.pop("agents", {}).get(agent.name, {})
    return values | own


def _preset(name: str, env: EnvSource) -> str:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS, f"use {', '.join(PRESETS)}")
    if PRESETS[name] != env.family:
        family = PRESETS[name].capitalize()
        raise InputError(f"the preset {name!r} is for {family}: leave it out for {env.name}")
    return name


def _refuse_shadowing(agent: AgentSource) -> None:
    taken = {*keys.names(Settings), *keys.names(AtariProtocol), *_CHOICES, "config", "out"}
    if clashes := taken.intersection(keys.names(agent.options)):
        raise InputError(f"{agent.name}: the option {min(clashes)!r} is a key already: rename it")


def _refuse_tiny_replay(settings: Settings) -> None:
    least = max(settings.batch_size, settings.num_envs * settings.n_step)
    if settings.replay_size < least:
        raise InputError(
            f"replay_size {settings.replay_size} holds less than a batch, or than n_step steps "
            f"of each environment: make it at least {least}"
        )
