"""From an agent's name or file to its definition."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from nqrl import keys, plugins
from nqrl.agents import Agent, atomic_q, atomic_td, c51, dqn, iqn, nq_dqn, one_step_dqn, qr_dqn
from nqrl.errors import InputError, unknown

BUILT_IN = {
    module.__name__.rpartition(".")[2]: module
    for module in (nq_dqn, qr_dqn, one_step_dqn, atomic_td, atomic_q, dqn, c51, iqn)
}


@dataclass(frozen=True)
class AgentSource:
    name: str  # a built-in name, or a file's absolute path
    options: type[Any]  # a dataclass whose fields become config keys
    build: Callable[[Any], Agent]


def find_agent(name: str) -> AgentSource:
    if plugins.is_file(name):
        module = plugins.load_file(Path(name), export="build")
        if not is_dataclass(getattr(module, "Options", None)):
            raise InputError(f"{name} has no dataclass `Options`: define it, even if empty")
        for option in fields(module.Options):
            if option.default is MISSING and option.default_factory is MISSING:
                raise InputError(f"{name}: the option {option.name!r} has no default: give it one")
        build = plugins.reporting(Path(name), module.build)
        return AgentSource(str(Path(name).resolve()), module.Options, build)
    if keys.spelled(name) not in BUILT_IN:
        raise unknown("agent", name, BUILT_IN, f"use {', '.join(BUILT_IN)} or a .py file")
    module = BUILT_IN[keys.spelled(name)]
    return AgentSource(keys.spelled(name), module.Options, module.build)
