"""Gymnasium's tasks whose simulator comes with one of nqrl's extras."""

from importlib import import_module

from gymnasium.envs.registration import EnvSpec

from nqrl.errors import needing

# Each extra is named after the package of Gymnasium's that imports these modules.
_MODULES = {"box2d": ("Box2D", "pygame"), "mujoco": ("mujoco", "imageio")}


def require_simulator(spec: EnvSpec) -> None:
    for extra, modules in _MODULES.items():
        if str(spec.entry_point).startswith(f"gymnasium.envs.{extra}"):
            with needing(extra, spec.id):
                for module in modules:
                    import_module(module)
