"""Names that a package imports on first use, so that importing it waits for nothing."""

from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from nqrl.errors import needing


def names(package: str, extra: str | None = None, /, **homes: str) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` has each name's module, and `extra` what they need."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with needing(extra, name) if extra else nullcontext():
            return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
