"""Using a stored run: loading its policy, and scoring it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nqrl import keys, seeds
from nqrl.agents.names import find_agent
from nqrl.envs.names import find_env
from nqrl.envs.spaces import read_interface
from nqrl.errors import InputError
from nqrl.training.assembly import build_agent, build_network
from nqrl.training.config import read_config
from nqrl.training.evaluation import Evaluation, play
from nqrl.training.hardware import choose_device, choose_workers, torch_threads
from nqrl.training.policy import Policy
from nqrl.training.progress import ProgressBar
from nqrl.training.run import Run
from nqrl.training.settings import Settings
from nqrl.training.trust import is_code, trusted, trusted_construction, warn_if_edited


@dataclass(frozen=True)
class _Games:
    episodes: Annotated[int, Field(ge=1, le=100_000)]
    seed: Annotated[int, Field(ge=0)]
    epsilon: keys.Probability


def load(
    run: str | os.PathLike[str],
    checkpoint: str = "last",
    *,
    device: str = "cpu",
    risk: str | None = None,
    agent: str | os.PathLike[str] | None = None,
) -> Policy:
    """The policy of a run's "last" or "best" checkpoint, in float32.

    `risk` replaces the run's decision rule. Where the run used an agent file, `agent` must
    name that file again.
    """
    folder = Run(Path(run))
    interface = folder.manifest().interface
    stored = read_config(folder.config_file)
    source = find_agent(str(_named_again(folder, "agent", stored, agent)))
    settings = keys.read(Settings, stored | ({} if risk is None else {"risk": risk}))
    parts = build_agent(source, keys.read(source.options, stored), settings)
    rng = seeds.stream(settings.seed, "predict")
    network = build_network(parts, interface, settings, rng)
    with folder.reading(checkpoint) as saved:
        network.load_state_dict(saved["network"])
    network.to(choose_device(device))
    return Policy(network, parts.rule, interface, settings.epsilon_final, rng)


def evaluate(
    run: str | os.PathLike[str],
    checkpoint: str = "last",
    *,
    episodes: int = 30,
    seed: int = 0,
    epsilon: float | None = None,
    risk: str | None = None,
    device: str = "auto",
    agent: str | os.PathLike[str] | None = None,
    env: str | os.PathLike[str] | Callable[..., Any] | None = None,
    wrappers: str | Sequence[Any] | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score a checkpoint under the run's protocol, on episodes that the run never saw.

    `epsilon` and `risk` are by default the run's own. Where the run used code of the user's,
    `agent`, `env` or `wrappers` must name it again.
    """
    policy = load(run, checkpoint, device=device, risk=risk, agent=agent)
    folder = Run(Path(run))
    stored = read_config(folder.config_file)
    settings = keys.read(Settings, stored)
    epsilon = settings.eval_epsilon if epsilon is None else epsilon
    games = keys.read(_Games, {"episodes": episodes, "seed": seed, "epsilon": epsilon})
    construction = trusted_construction(folder, stored, {"wrappers": wrappers})
    source = find_env(_named_again(folder, "env", stored, env), construction)
    protocol = vars(keys.read(type(source.protocol), stored)) if source.protocol else {}
    source = source.under(vars(settings) | protocol)
    if read_interface(source) != policy.interface:
        raise InputError(f"{source.name} has other spaces than {folder} was trained on")

    count, rng = games.episodes, seeds.stream(games.seed, "evaluation")
    with torch_threads(settings.threads), ProgressBar(count, "episodes", progress) as bar:

        def show(ended: int) -> None:
            if bar.due() or ended == count:
                bar.show(ended)

        workers = choose_workers(settings.workers, source.family)
        return play(policy, source, count, games.epsilon, rng, workers, show)


def _named_again(run: Run, key: str, stored: dict[str, Any], given: Any) -> Any:
    if given and not is_code(key, stored.get(key)) and key not in run.manifest().files:
        raise InputError(f"{run} used {stored.get(key)}, which is no file: leave --{key} out")
    chosen = trusted(run, key, stored, given)
    warn_if_edited(run, key, chosen)
    return chosen
