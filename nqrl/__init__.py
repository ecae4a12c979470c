"""Distributional reinforcement learning: fast, and checked against exact answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nqrl.errors import InputError

if TYPE_CHECKING:
    from nqrl.envs.names import make_env
    from nqrl.interop.export import export
    from nqrl.training.callbacks import Report
    from nqrl.training.launch import train
    from nqrl.training.trained import evaluate, load

__all__ = ["InputError", "Report", "evaluate", "export", "load", "make_env", "train"]
__version__ = "0.1.0"

# Imported on first use, so that `import nqrl` does not wait for torch.
_HOMES = {
    "Report": "nqrl.training.callbacks",
    "evaluate": "nqrl.training.trained",
    "export": "nqrl.interop.export",
    "load": "nqrl.training.trained",
    "make_env": "nqrl.envs.names",
    "train": "nqrl.training.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nqrl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
