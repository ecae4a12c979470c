"""A key that would have no effect is refused, or the run would claim a setting that it lacks."""

from nqrl.algorithms import Algorithm
from nqrl.algorithms.hyperparameters import EPSILON_KEYS
from nqrl.config.resolving import Config
from nqrl.config.settings import Offline
from nqrl.data.hindsight import Hindsight
from nqrl.data.samplers import Replay, Sampler
from nqrl.errors import InputError

_FOR_IMPALA = {"impala_width", "impala_pool", "spectral_norm"}
_FOR_PRIORITIES = {"priority", "priority_alpha", "priority_beta"}
_FOR_PLAYING = {"warmup", "replay_size", "n_step", "max_n_step", "cut_at_exploration", "bonus"}
_FOR_PLAYING |= EPSILON_KEYS - {"epsilon_final"}  # which the policy's `predict` explores with
# These turn a method on, so they count even where a preset has set them.
_SWITCHES = {"dueling", "noisy", "double_q", "munchausen_alpha", "bonus"}
_SWITCHES |= {"prioritized", "hindsight"}


def refuse_idle_keys(config: Config, algorithm: Algorithm, sampler: Sampler) -> None:
    settings, offline = config.settings, config.offline
    implied = {"cql": offline.cql, "target_every": offline.iterations}
    implied |= {key: getattr(offline, key) != getattr(Offline, key) for key in ("bcq", "leeway")}
    if not offline.bcq:  # which is no setting, and what earlier releases did
        del implied["bcq"]
    changed = config.changed | {key for key, value in implied.items() if value}
    switched = {key for key in _SWITCHES if getattr(settings, key)}
    lacked = (Algorithm.keys | Replay.keys | Hindsight.keys) - algorithm.keys - sampler.keys
    if clashes := lacked & (changed | switched):
        raise InputError(
            f"{min(clashes)} would have no effect, as {config.agent.name} does not have that key: "
            "leave out the key, and any preset that sets it"
        )
    kinds = {leaf.kind for leaf in algorithm.context.interface.leaves}
    is_scored = config.env.name or (config.log and config.log.held_out)
    of_the_run = (
        (not settings.prioritized, _FOR_PRIORITIES, "--prioritized is off"),
        (not settings.recurrent, {"sequence"}, "--recurrent is off"),
        (config.env.vectorized and settings.workers, {"workers"}, "the environment is a vector"),
        (not settings.noisy, {"noisy_sigma"}, "--noisy is off"),
        (not settings.munchausen_alpha, {"munchausen_tau"}, "--munchausen-alpha is 0"),
        (settings.backbone != "impala", _FOR_IMPALA, "--backbone is not impala"),
        ("vector" not in kinds, {"standardize"}, "no part of the observation is a vector"),
        ("image" not in kinds, {"muon"}, "no part of the observation is an image"),
        (config.log, _FOR_PLAYING, "the run learns from a log's single transitions"),
        (not settings.init_from, {"init_checkpoint", "init_only"}, "there is no --init-from"),
        (not config.env.name, {"max_episode_steps"}, "there is no --env"),
        (not is_scored, {"eval_every"}, "there is no --env, and no episode is held out"),
        (algorithm.continuous, {"bcq"}, "the actions are a Box, for which there is --leeway"),
        (
            not algorithm.continuous,
            {"leeway"},
            "the actions are discrete, for which there is --bcq",
        ),
        (settings.policy != "greedy", {"bcq"}, "a fixed policy picks the actions"),
    )
    groups = config.agent.reporting(lambda: list(algorithm.idle_keys()))()
    for idle, reason in [*groups, *(group for applies, *group in of_the_run if applies)]:
        if clashes := changed.intersection(idle):
            raise InputError(f"{min(clashes)} would have no effect, as {reason}: leave it out")
