"""Loading a user's own Python file, such as an agent or an environment."""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from nqrl.errors import InputError, describe


def is_file(name: str) -> bool:
    """Whether an agent's or an environment's name stands for a file."""
    return name.endswith(".py")


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def load_file(path: Path, export: str) -> ModuleType:
    """Run the file as a module, which must define the function `export`."""
    if not path.is_file():
        raise InputError(f"there is no file {path}: check the path")
    spec = importlib.util.spec_from_file_location(f"nqrl_plugin_{digest(path)[:16]}", path)
    assert spec is not None and spec.loader is not None  # noqa: PT018 - true of any .py file
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)  # a worker could not import it by this name
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # so that it can import its neighbours, as a script can
    reporting(path, spec.loader.exec_module)(module)
    if not callable(getattr(module, export, None)):
        raise InputError(
            f"{path} has no function `{export}`: define it, as docs/extending.md shows"
        )
    return module


def name_of(function: Callable[..., Any]) -> str:
    """What a run records of a function or class that it was given in Python."""
    function = getattr(function, "func", function)  # inside a partial
    return f"<{getattr(function, '__name__', type(function).__name__).strip('<>')}>"


def was_callable(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")


def reporting(path: Path, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with any error reported as one line that gives its place in the file."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [
                each.lineno for each in frames if Path(each.filename).resolve() == path.resolve()
            ]
            place = f"{path}, line {lines[-1]}" if lines else path  # a SyntaxError names its own
            cause = error if isinstance(error, InputError) else describe(error)
            raise InputError(f"{place}: {cause}") from error

    return call


def blaming(culprit: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with any error reported as one line that gives the place that raised it."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except InputError:
            raise
        except Exception as error:
            *_, last = traceback.extract_tb(error.__traceback__)
            inside = last.filename != __file__
            place = f" in {Path(last.filename).name}, line {last.lineno}" if inside else ""
            raise InputError(f"{culprit} failed{place}: {describe(error)}") from error

    return call
