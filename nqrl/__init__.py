"""Distributional reinforcement learning: fast, and checked against exact answers."""

from typing import TYPE_CHECKING

from nqrl import lazy
from nqrl.errors import InputError

if TYPE_CHECKING:
    from nqrl.envs.names import make_env
    from nqrl.interop.export import export
    from nqrl.training.callbacks import Report
    from nqrl.training.launch import train
    from nqrl.training.trained import evaluate, load

__all__ = ["InputError", "Report", "evaluate", "export", "load", "make_env", "train"]
__version__ = "0.1.0"

__getattr__ = lazy.names(
    __name__,
    Report="training.callbacks",
    evaluate="training.trained",
    export="interop.export",
    load="training.trained",
    make_env="envs.names",
    train="training.launch",
)
