"""Nothing that a release made public is lost.

`stored/public-names-0.1.0.yaml` is what `public_names` found in release 0.1.0, with the members of
the `Policy` and `Evaluation` that it returned, and a `Run`'s `path`. Each later release stores its
own list beside it, with `python -m tests.test_public_names`. Never edit a stored list.
"""

import inspect
import io
import re
from contextlib import redirect_stdout, suppress
from functools import cache
from importlib import import_module
from inspect import Parameter
from pathlib import Path

import pytest
import yaml

import nqrl
from nqrl.agents.registry import BUILT_IN, CONTINUOUS
from nqrl.bandits.registry import POLICIES
from nqrl.cli import _COMMANDS, main
from nqrl.config.resolving import PRESETS, resolve
from tests.helpers import PUBLIC_MODULES

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "release", sorted(STORED.glob("public-names-*.yaml")), ids=lambda x: x.stem
)
def test_no_public_name_argument_command_flag_or_key_is_lost(release):
    released = yaml.load(release.read_text(), yaml.BaseLoader)
    assert len(released) > 100
    assert lost(released, public_names()) == []


def test_a_renamed_or_moved_argument_counts_as_lost():
    released = {"f()": arguments(lambda a, b, *, c: None)}
    assert lost(released, {"f()": arguments(lambda a, b, c, d=0: None)}) == []
    assert lost(released, {"f()": arguments(lambda a, c, b: None)}) == ["f(): 1=b"]
    assert lost(released, {"f()": arguments(lambda a, b, *, d: None)}) == ["f(): c"]
    assert lost({"g()": []}, {}) == ["g()"]


def lost(released, current):
    return [owner for owner in released if owner not in current] + [
        f"{owner}: {name}"
        for owner, names in released.items()
        for name in names
        if name not in current.get(owner, names)
    ]


@cache
def public_names():
    """The names in each module and class, each call's arguments, and the flags and keys."""
    found = {"commands": list(_COMMANDS), "agents": list(BUILT_IN), "presets": list(PRESETS)}
    found["bandit policies"] = list(POLICIES)
    exports = {name: import_module(name).__all__ for name in PUBLIC_MODULES}
    exports |= {f"nqrl.agents.{agent}": ["Options", "build"] for agent in BUILT_IN}
    for module, names in exports.items():
        found[module] = list(names)
        for name in names:
            found |= described(f"{module}.{name}", getattr(import_module(module), name))
    for command in ([], *([name] for name in _COMMANDS)):
        found[" ".join(["flags of nqrl", *command])] = flags(command)
    for agent in BUILT_IN:
        env = "Pendulum-v1" if agent in CONTINUOUS else "CartPole-v1"
        found[f"keys of {agent}"] = list(resolve({"agent": agent, "env": env}).as_dict())
    found["keys on Atari"] = list(resolve({"agent": "nq_dqn", "env": "Pong"}).as_dict())
    return found


def described(name, thing):
    """How it is called, and for a class, the members that nqrl gives it."""
    found = {}
    with suppress(ValueError, TypeError):  # which is what a property or an exception gives
        found[f"{name}()"] = arguments(thing)
    if inspect.isclass(thing):
        own = [kind for kind in thing.__mro__ if kind.__module__.startswith("nqrl")]
        members = {x for kind in own for x in (*vars(kind), *inspect.get_annotations(kind))}
        found[name] = sorted(x for x in members if not x.startswith("_"))
        for member in found[name]:
            method = getattr(thing, member, None)
            if inspect.isroutine(method) and callable(method):
                found[f"{name}.{member}()"] = arguments(method)
    return found


def arguments(function):
    """Each way to pass each one: `seed` as a keyword, and `2=seed` in the third place."""
    ways = []
    given = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    for place, argument in enumerate(given):
        if argument.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD):
            ways.append(f"{place}={argument.name}")
        if argument.kind in (Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD):
            ways.append(argument.name)
        if argument.kind is Parameter.VAR_KEYWORD:
            ways.append("any keyword")
    return ways


def flags(command):
    with redirect_stdout(io.StringIO()) as text, suppress(SystemExit):
        main([*command, "--help"])
    entries = re.findall(r"^  (-.*?)(?:  |$)", text.getvalue(), re.MULTILINE)
    return [flag for entry in entries for flag in re.findall(r"(?<!\S)--?[a-z][\w-]*", entry)]


if __name__ == "__main__":
    with (STORED / f"public-names-{nqrl.__version__}.yaml").open("x") as file:
        yaml.safe_dump(public_names(), file, default_flow_style=None, width=100)
