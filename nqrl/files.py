"""Reading the YAML that people type, and writing files that are never left half done."""

import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import yaml

from nqrl.errors import InputError

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_DIGITS = r"\d+(?:_\d+)*"


class _Loader(yaml.SafeLoader):
    """PyYAML without its surprises: `1e-4` is a number, `010` is ten, and keys are unique."""

    yaml_implicit_resolvers = {  # noqa: RUF012 - PyYAML's own class attribute
        first: [(tag, pattern) for tag, pattern in resolvers if tag not in (_INT, _FLOAT)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(_INT, re.compile(rf"[-+]?{_DIGITS}$"), None)
_Loader.add_implicit_resolver(
    _FLOAT, re.compile(rf"[-+]?({_DIGITS}\.?({_DIGITS})?|\.{_DIGITS})([eE][-+]?\d+)?$"), None
)
_Loader.add_constructor(_INT, lambda _, node: int(node.value))


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def read_mapping(path: Path) -> dict[Any, Any]:
    """The keys and values of a YAML or JSON file. An empty file has none."""
    try:
        content = parse_yaml(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}; correct that line") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not Unicode text: save it as UTF-8") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{path} holds no keys: write one `key: value` on each line")
    return content or {}


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
