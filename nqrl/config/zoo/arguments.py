"""The arguments of Stable-Baselines3's algorithms, with its defaults, and the keys for them.

SB3 counts from step 0 and in shares of the run. nqrl counts from the end of warmup.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from nqrl.algorithms.hyperparameters import Steps
from nqrl.config.zoo.sieve import Sieve
from nqrl.errors import InputError
from nqrl.keys import Count, Probability, Widths

Keys = dict[str, Any]
Positive = Annotated[float, Field(gt=0)]

# What SB3 has no argument for, as it never does otherwise.
_ALWAYS: Keys = {"lag": 0, "layer_norm": False, "average_over": 1, "prioritized": False}
_ALWAYS |= {"clip_rewards": False, "precision": "float32", "recurrent": False, "hindsight": False}
_IN_Q_LEARNING: Keys = {"double_q": False, "dueling": False, "noisy": False, "munchausen_alpha": 0}
_IN_Q_LEARNING |= {"bonus": 0, "epsilon_repeat": 1, "epsilon_schedule": "linear", "muon": 0}


def _in_steps(given: Any) -> Any:
    match given:
        case [count, "step"]:
            return count
        case [_, "episode"]:
            raise ValueError("nqrl updates after steps and never after episodes; give a number")
    return given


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


@dataclass(frozen=True, kw_only=True)
class OffPolicy:
    """What the three algorithms share."""

    agent: ClassVar[str]  # nqrl's counterpart
    policy_kwargs: ClassVar[type[Any]]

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

    def shared_keys(self, rate_falls: bool, flags: Keys) -> Keys:
        """The schedules follow any `steps` and `warmup` among the flags."""
        period = self.train_freq * self.n_envs
        steps = flags.get("steps", self.n_timesteps)
        # SB3 updates at each multiple of its period beyond `learning_starts`.
        warmup = flags.get("warmup", self.learning_starts // period * period)
        left = 1 - warmup / steps if rate_falls and warmup < steps else 1
        return {
            "steps": steps,
            "num_envs": self.n_envs,
            "gamma": self.gamma,
            "n_step": self.n_steps,
            "replay_size": self.buffer_size,
            "batch_size": self.batch_size,
            "warmup": warmup,
            "update_every": period,
            "updates": period if self.gradient_steps < 0 else self.gradient_steps,
            "lr": _rounded(self.learning_rate * left),
            "lr_schedule": "linear" if rate_falls else "constant",
            **_ALWAYS,
        }


@dataclass(frozen=True, kw_only=True)
class DQN(OffPolicy):
    agent, policy_kwargs = "dqn", DQNPolicy

    learning_rate: Positive = 1e-4
    exploration_fraction: Positive = 0.1
    exploration_initial_eps: Probability = 1.0
    exploration_final_eps: Probability = 0.05
    max_grad_norm: Positive | None = 10.0

    def own_keys(self, layers: Any, shared: Keys, on_atari: bool) -> Keys:
        if self.policy == "cnnpolicy":  # whose convolutions end in a dense layer
            hidden = [512, *(layers or ())]
        else:
            hidden = [64, 64] if layers is None else list(layers)
        first, final = self.exploration_initial_eps, self.exploration_final_eps
        warmup, end = shared["warmup"], self.exploration_fraction * shared["steps"]
        every = max(self.target_update_interval // self.n_envs, 1) * self.n_envs
        # Several refreshes between two bursts all move toward the same weights, so they make one.
        refreshes = max(shared["update_every"] / every, 1)
        return {
            "epsilon_start": _rounded(first + (final - first) * min(warmup / end, 1)),
            "epsilon_final": final,
            "epsilon_steps": max(round(end) - warmup, 0),
            "eval_epsilon": final if on_atari else 0,
            "target_every": every,
            "polyak": _rounded(1 - (1 - self.tau) ** refreshes),
            "max_grad_norm": self.max_grad_norm,
            "hidden": hidden,
            **_IN_Q_LEARNING,
        }


@dataclass(frozen=True, kw_only=True)
class QRDQN(DQN):
    agent, policy_kwargs = "qr_dqn", QRDQNPolicy

    learning_rate: Positive = 5e-5
    exploration_fraction: Positive = 0.005
    exploration_final_eps: Probability = 0.01
    max_grad_norm: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class TQC(OffPolicy):
    agent, policy_kwargs = "tqc", TQCPolicy

    learning_rate: Positive = 3e-4
    batch_size: Count = 256
    tau: Annotated[float, Field(gt=0, le=1)] = 0.005
    train_freq: Annotated[Count, BeforeValidator(_in_steps)] = 1
    target_update_interval: Count = 1
    ent_coef: float | str = "auto"
    target_entropy: float | Literal["auto"] = "auto"
    top_quantiles_to_drop_per_net: int = 2

    def own_keys(self, layers: Any, sieve: Sieve) -> Keys:
        if self.policy == "cnnpolicy":
            sieve.refuse("policy", "nqrl lays out an actor-critic for images differently")
        if self.target_update_interval > 1:
            sieve.refuse("target_update_interval", "nqrl's target critics move at every update")
        if not isinstance(layers, dict):
            layers = dict.fromkeys(("pi", "qf"), (256, 256) if layers is None else layers)
        if len(layers) < 2:
            raise InputError("net_arch needs both parts: write dict(pi=[…], qf=[…])")
        word, _, first = str(self.ent_coef).lower().partition("_")
        is_learned, has_target = word == "auto", self.target_entropy != "auto"
        if has_target and not is_learned:
            sieve.idle.append("target_entropy")
        return {
            "polyak": self.tau,
            "max_grad_norm": None,
            "hidden": list(layers["qf"]),
            "actor_hidden": None if layers["pi"] == layers["qf"] else list(layers["pi"]),
            "drop": self.top_quantiles_to_drop_per_net,
            "temperature": None if is_learned else self.ent_coef,
            "initial_temperature": first if is_learned and first else 1.0,
            "target_entropy": self.target_entropy if is_learned and has_target else None,
        }


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
