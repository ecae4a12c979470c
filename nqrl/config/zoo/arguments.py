"""The settings of RL Zoo's that nqrl can honour, with Stable-Baselines3's defaults."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from nqrl import keys
from nqrl.algorithms.hyperparameters import Steps
from nqrl.errors import InputError
from nqrl.keys import Count, Probability, Widths

Group = TypeVar("Group")
Positive = Annotated[float, Field(gt=0)]


def _in_steps(given: Any) -> Any:
    match given:
        case [count, "step"]:
            return count
        case [_, "episode"]:
            raise ValueError("nqrl updates after steps and never after episodes; give a number")
    return given


@dataclass(frozen=True, kw_only=True)
class OffPolicy:
    """What the three algorithms share. Of an argument without a default, each has its own."""

    n_timesteps: Count
    policy: Literal["mlppolicy", "cnnpolicy", "multiinputpolicy"]
    learning_rate: Positive
    n_envs: Count = 1
    buffer_size: Count = 1_000_000
    learning_starts: Steps = 100
    batch_size: Count = 32
    tau: Annotated[float, Field(gt=0, le=1)] = 1.0
    gamma: Probability = 0.99
    train_freq: Annotated[Count, BeforeValidator(_in_steps)] = 4
    gradient_steps: int = 1
    n_steps: Count = 1
    target_update_interval: Count = 10_000


@dataclass(frozen=True, kw_only=True)
class DQN(OffPolicy):
    learning_rate: Positive = 1e-4
    exploration_fraction: Positive = 0.1
    exploration_initial_eps: Probability = 1.0
    exploration_final_eps: Probability = 0.05
    max_grad_norm: Positive | None = 10.0


@dataclass(frozen=True, kw_only=True)
class QRDQN(DQN):
    learning_rate: Positive = 5e-5
    exploration_fraction: Positive = 0.005
    exploration_final_eps: Probability = 0.01
    max_grad_norm: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class TQC(OffPolicy):
    learning_rate: Positive = 3e-4
    batch_size: Count = 256
    tau: Annotated[float, Field(gt=0, le=1)] = 0.005
    train_freq: Annotated[Count, BeforeValidator(_in_steps)] = 1
    target_update_interval: Count = 1
    ent_coef: float | str = "auto"
    target_entropy: float | Literal["auto"] = "auto"
    top_quantiles_to_drop_per_net: int = 2


@dataclass(frozen=True)
class DQNPolicy:
    net_arch: Widths | None = None


@dataclass(frozen=True)
class QRDQNPolicy(DQNPolicy):
    n_quantiles: Count = 200


@dataclass(frozen=True)
class TQCPolicy:
    net_arch: dict[Literal["pi", "qf"], Widths] | Widths | None = None
    n_quantiles: Count = 25
    n_critics: Count = 2


@dataclass(frozen=True)
class Adam:
    eps: Positive = 1e-8


@dataclass(frozen=True)
class AtariWrapper:
    noop_max: int = 30
    terminal_on_life_loss: bool = True
    clip_reward: bool = True
    action_repeat_probability: Probability = 0.0


_OFF = (None, False)
_WRAPPERS = "nqrl's wrappers are given by --wrappers"
# The values that ask for just what nqrl does, and why any other is refused.
_FIXED: dict[str, tuple[tuple[Any, ...], str]] = {
    "use_sde": (_OFF, "nqrl has no gSDE"),
    "normalize": (_OFF, "nqrl has no VecNormalize"),
    "noise_type": (_OFF, "nqrl has no action noise"),
    "action_noise": (_OFF, "nqrl has no action noise"),
    "replay_buffer_class": ((None, "ReplayBuffer"), "nqrl has no HER, or other replay class"),
    "handle_timeout_termination": ((True,), "nqrl always bootstraps at a time limit"),
    "env_wrapper": ((None, []), _WRAPPERS),
    "vec_env_wrapper": ((None, []), _WRAPPERS),
    "frame_stack": ((None, 1), "off Atari, frames are stacked by --wrappers"),
    "callback": ((None, []), "nqrl's callbacks are given to nqrl.train"),
    "activation_fn": (("nn.ReLU", "th.nn.ReLU", "torch.nn.ReLU"), "nqrl's layers use ReLU"),
    "optimizer_class": (("th.optim.Adam", "torch.optim.Adam"), "nqrl trains with Adam"),
    "normalize_images": ((True,), "pixels are left unscaled by --encoding"),
    "weight_decay": ((0,), "nqrl's Adam has none"),
    "frame_skip": ((4,), "nqrl skips 4 frames"),
    "screen_size": ((84,), "nqrl's frames are 84 pixels wide"),
}
# These change no result. The last six are read only under a setting that is refused.
_IDLE = (
    *("optimize_memory_usage", "stats_window_size", "monitor_kwargs", "sde_sample_freq"),
    *("use_sde_at_warmup", "log_std_init", "use_expln", "clip_mean", "noise_std"),
)


class Sieve:
    """It sorts settings into those that are honoured, those that do nothing, and the refused."""

    def __init__(self) -> None:
        self.idle: list[str] = []
        self._refused: list[str] = []

    def read(self, group: type[Group], given: dict[str, Any]) -> Group:
        self.sort_out({k: x for k, x in given.items() if k not in keys.names(group)})
        return keys.read(group, given)

    def sort_out(self, settings: dict[str, Any]) -> None:
        """Those that no key of nqrl's stands for."""
        for name, value in settings.items():
            accepted, reason = _FIXED.get(name, ((), "nqrl knows no such setting here"))
            if name in _IDLE:
                self.idle.append(name)
            elif value not in accepted:
                self.refuse(name, reason)

    def refuse(self, name: str, reason: str) -> None:
        self._refused.append(f"{name} ({reason})")

    def raise_refusals(self) -> None:
        """All at once, so that one edit of the file is enough."""
        if self._refused:
            raise InputError(
                f"cannot honour {', '.join(self._refused)}: to train without "
                f"{'them' if self._refused[1:] else 'it'}, copy the file and edit the entry"
            )
