"""The folders of sweeps that earlier releases began. The format is that of a sweep file too."""

import hashlib
import re
from pathlib import Path
from typing import Any

from nqrl.io.files import read_mapping
from nqrl.io.folders import slug
from nqrl.migrations import config

FORMAT = 1

_CHANGED_SINCE_0_2 = {
    *("kappa", "exact_mean", "rescale", "tail_level", "atoms", "fractions", "support"),
    *("initial_temperature", "plain_critic", "munchausen_tau", "cut_at_exploration"),
    *("lr_schedule", "replay_size", "target_every", "n_step", "standardize"),
    *("epsilon_schedule", "priority", "lr", "backbone", "max_n_step", "epsilon_repeat"),
}
_CHANGED_SINCE_0_1 = _CHANGED_SINCE_0_2 | {
    *("lag", "max_grad_norm", "epsilon_steps", "epsilon_final", "num_envs", "hidden"),
    *("updates", "batch_size", "average_over", "encoding", "init_from", "init_checkpoint"),
    *("init_only", "noisy_sigma", "spectral_norm", "eval_calibration", "impala_width"),
    *("impala_pool", "munchausen_alpha", "track", "muon"),
}


def upgrade(name: str, sweep: Path, env: dict[str, Any], agent: dict[str, Any], seed: int) -> str:
    """The folder of the run that would now be called `name`, from the keys of its two entries.

    Release 0.1 wrote each value as it was typed, so `steps: 5e5` gave `steps=500000.0`. Until
    release 0.3, the risk `step-cvar` was written `cvar`.
    """
    if not sweep.exists():
        return name
    former = f"{_as_typed(env, 'env')}/{_as_typed(agent, 'agent')}-{seed}"
    for folder in (re.sub("(?i)risk=step.", "risk=", each) for each in (former, name)):
        file = sweep / folder / "config.yaml"
        if folder not in (former, name) and file.exists():
            risk = config.upgrade(read_mapping(file)).get("risk")
            if str(risk).startswith("step"):
                return folder
    return former if (sweep / former).exists() else name


def former_defaults(release: str) -> set[str]:
    """The keys whose default, in some recipe or preset, is no longer this release's.

    A run of a sweep and a search keep their own values of these, unless their file sets them.
    """
    return {"0.1.0": _CHANGED_SINCE_0_1, "0.2.0": _CHANGED_SINCE_0_2}.get(release, set())


def _as_typed(entry: dict[str, Any], subject: str) -> str:
    pairs = (f"{key}={entry[key]}" for key in sorted(entry.keys() - {subject}))
    words = (re.sub(r"[^\w.=+-]+", "_", pair).strip("_") for pair in pairs)
    name = "-".join([slug(entry[subject]), *words])
    if len(name) > 100:
        return f"{name[:91]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return name
