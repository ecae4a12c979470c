"""Using a stored run: loading its policy, and scoring it."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nqrl import keys, plugins, seeds
from nqrl.agents.names import find_agent
from nqrl.envs.names import find_env, is_mdp_file, runs_code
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
    source = find_agent(_trusted(folder, "agent", stored, agent))
    settings = _stored(Settings, stored | ({} if risk is None else {"risk": risk}))
    parts = build_agent(source, _stored(source.options, stored), settings)
    rng = seeds.stream(settings.seed, "predict")
    network = build_network(parts, interface, settings, rng)
    folder.restore(checkpoint, network)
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
    env: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score a checkpoint under the run's protocol, on episodes that the run never saw.

    `epsilon` and `risk` are by default the run's own. Where the run used an agent file, an
    environment file or a `module:id`, `agent` or `env` must name it again.
    """
    policy = load(run, checkpoint, device=device, risk=risk, agent=agent)
    folder = Run(Path(run))
    stored = read_config(folder.config_file)
    settings = _stored(Settings, stored)
    epsilon = settings.eval_epsilon if epsilon is None else epsilon
    games = _stored(_Games, {"episodes": episodes, "seed": seed, "epsilon": epsilon})
    source = find_env(_trusted(folder, "env", stored, env))
    protocol = vars(_stored(type(source.protocol), stored)) if source.protocol else {}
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


def _stored(group: type[keys.Group], stored: dict[str, Any]) -> keys.Group:
    own = {name: stored[name] for name in keys.names(group) if name in stored}
    return keys.fill(group, keys.check(own, group))


def _trusted(
    run: Run, key: str, stored: dict[str, Any], given: str | os.PathLike[str] | None
) -> str:
    """The agent or environment to use. Only the caller, never the run, may name code."""
    recorded = str(stored.get(key))
    if key == "env" and is_mdp_file(recorded):  # plain data, so it need not be named again
        given = given or recorded
    elif not runs_code(recorded):
        if given:
            raise InputError(f"{run} used {recorded}, which is no file: leave --{key} out")
        return recorded
    if not given:
        raise InputError(
            f"{run} used {recorded}, and opening a run never runs code by itself: "
            f"if you trust it, add --{key} {recorded}"
        )
    if Path(given).is_file() and plugins.digest(Path(given)) != run.manifest().files.get(key):
        warnings.warn(f"{given} differs from the file that {run} was trained with", stacklevel=3)
    return os.fspath(given)
