"""Using a stored run: loading its policy, and scoring it."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nqrl import keys, seeds
from nqrl.agents.names import find_agent
from nqrl.envs.construction import Construction
from nqrl.envs.names import EnvSource, find_env
from nqrl.envs.spaces import read_interface
from nqrl.errors import InputError
from nqrl.interface import Interface
from nqrl.nn.process import torch_threads
from nqrl.training.assembly import build_agent, build_network
from nqrl.training.config import read_config
from nqrl.training.evaluation import Evaluation, Watch, play
from nqrl.training.hardware import choose_device, choose_workers
from nqrl.training.policy import Policy
from nqrl.training.progress import ProgressBar
from nqrl.training.run import Run
from nqrl.training.settings import Settings
from nqrl.training.trust import is_code, trusted, trusted_construction, warn_if_edited


@dataclass(frozen=True)
class Games:
    episodes: Annotated[int, Field(ge=1, le=100_000)] = 30
    seed: Annotated[int, Field(ge=0)] = 0
    epsilon: keys.Probability = 0


class Trained:
    """A checkpoint's policy, with what its run says of how to play it."""

    def __init__(
        self,
        run: str | os.PathLike[str],
        checkpoint: str = "last",
        device: str = "cpu",
        risk: str | None = None,
        agent: str | os.PathLike[str] | None = None,
    ) -> None:
        self.run = Run(Path(run))
        interface = self.run.manifest().interface
        self._stored = stored = read_config(self.run.config_file)
        source = find_agent(str(_named_again(self.run, "agent", stored, agent)))
        self.name = Path(source.name).name
        self.settings = keys.read(Settings, stored | ({} if risk is None else {"risk": risk}))
        self.agent = build_agent(source, keys.read(source.options, stored), self.settings)
        rng = seeds.stream(self.settings.seed, "predict")
        network = build_network(self.agent, interface, self.settings, rng)
        with self.run.reading(checkpoint) as saved:
            network.load_state_dict(saved["network"])
        network.to(choose_device(device))
        self.policy = Policy(network, self.agent.rule, interface, self.settings.epsilon_final, rng)

    def games(self, **given: Any) -> Games:
        values = {key: value for key, value in given.items() if value is not None}
        return keys.read(Games, {"epsilon": self.settings.eval_epsilon} | values)

    def source(self, env: Any = None, wrappers: Any = None) -> EnvSource:
        """The run's environment, under its protocol."""
        run, stored = self.run, self._stored
        if not stored.get("env"):
            return self._any_source(env, wrappers)
        construction = trusted_construction(run, stored, {"wrappers": wrappers})
        source = find_env(_named_again(run, "env", stored, env), construction)
        protocol = vars(keys.read(type(source.protocol), stored)) if source.protocol else {}
        source = source.under(vars(self.settings) | protocol)
        if read_interface(source) != self.policy.interface:
            raise InputError(f"{source.name} has other spaces than {run} was trained on")
        return source

    def _any_source(self, env: Any, wrappers: Any) -> EnvSource:
        """For a run that knows its spaces only from a log."""
        source = find_env(env, keys.read(Construction, {"wrappers": wrappers or []}))
        own, theirs = self.policy.interface, read_interface(source)
        if _layout(own) != _layout(theirs):
            raise InputError(
                f"{source.name} has other spaces than {self.run} read from its log: "
                "train with --env beside --data"
            )
        self.policy.interface = replace(own, first_action=theirs.first_action, masked=theirs.masked)
        return source

    def threads(self) -> AbstractContextManager[None]:
        return torch_threads(self.settings.threads)

    def play(
        self, source: EnvSource, games: Games, progress: bool, watchers: Sequence[Watch] = ()
    ) -> Evaluation:
        count, rng = games.episodes, seeds.stream(games.seed, "evaluation")
        with self.threads(), ProgressBar(count, "episodes", progress) as bar:

            def show(ended: int) -> None:
                if bar.due() or ended == count:
                    bar.show(ended)

            workers = choose_workers(self.settings.workers, source.family)
            return play(self.policy, source, count, games.epsilon, rng, workers, show, watchers)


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
    return Trained(run, checkpoint, device, risk, agent).policy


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
    trained = Trained(run, checkpoint, device, risk, agent)
    games = trained.games(episodes=episodes, seed=seed, epsilon=epsilon)
    return trained.play(trained.source(env, wrappers), games, progress)


def _named_again(run: Run, key: str, stored: dict[str, Any], given: Any) -> Any:
    if given and not is_code(key, stored.get(key)) and key not in run.manifest().files:
        raise InputError(f"{run} used {stored.get(key)}, which is no file: leave --{key} out")
    chosen = trusted(run, key, stored, given)
    warn_if_edited(run, key, chosen)
    return chosen


def _layout(interface: Interface) -> object:
    return interface.actions, [(leaf.shape, leaf.starts, leaf.sizes) for leaf in interface.leaves]
