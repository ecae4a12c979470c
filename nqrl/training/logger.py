"""A run's logs. The TensorBoard tags are Stable-Baselines3's wherever it has one."""

import os
import time
from collections import defaultdict, deque
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import torch
from torch import Tensor

from nqrl.algorithms.policy import Policy
from nqrl.data.samplers import Replay
from nqrl.envs.slot import Episode
from nqrl.evaluation.episodes import Evaluation, info_means
from nqrl.io.events import PATTERN, EventWriter
from nqrl.runs.evaluations import EVALUATIONS, Evaluations, Score
from nqrl.training.exact_error import Answer, ExactAnswer, ExactOptimum
from nqrl.training.trainer import Round, Trainer


def _tagged(group: str, means: dict[str, float]) -> dict[str, float]:
    """The numbers from episodes' last `info`. Stable-Baselines3 has a tag for one of them."""
    return {
        f"{group}/{'success_rate' if name == 'is_success' else f'info/{name}'}": value
        for name, value in means.items()
    }


class Logger:
    def __init__(self, folder: Path, exact: Answer | None, device: torch.device) -> None:
        self._folder, self._exact, self._device = folder, exact, device
        self._start, self.saving_seconds = time.monotonic(), 0.0
        self._episodes: deque[Episode] = deque(maxlen=100)
        self._logs: dict[str, list[Tensor]] = defaultdict(list)  # since the last point
        self._steps: list[int] = []  # at which each of those updates was made
        self._sizes: dict[str, int] = {}  # of the event files, at the checkpoint taken up
        self._evaluations = Evaluations(folder)

    def open(self, after: int) -> Self:
        """Start to write, after dropping what was logged since the checkpoint: beyond `after`."""
        self._evaluations.drop_after(after)
        for path in self._folder.glob(PATTERN):
            if path.name not in self._sizes:
                path.unlink()
            elif path.stat().st_size > self._sizes[path.name]:
                os.truncate(path, self._sizes[path.name])
        self._events = EventWriter(self._folder, after)
        return self

    def seconds(self) -> float:
        return time.monotonic() - self._start

    def recent_score(self) -> float | None:
        """The mean of the last 100 training games."""
        return fmean(episode.score for episode in self._episodes) if self._episodes else None

    def observe(self, result: Round, step: int) -> None:
        self._steps += [step] * len(result.logs)
        self._episodes.extend(result.episodes)
        for logs in result.logs:
            for name, value in logs.items():
                self._logs[name].append(value)

    def divergence(self, trainer: Trainer) -> int | None:
        """The first step since the last point at which the loss or its gradient was not finite."""
        if not self._steps:
            return None
        sound = torch.stack(self._logs["loss"]).isfinite().tolist()
        sound[-1] &= trainer.algorithm.is_finite()
        return None if all(sound) else self._steps[sound.index(False)]

    def log_training(self, trainer: Trainer, policy: Policy) -> dict[str, float]:
        step, updates, schedule = trainer.step, trainer.updates, trainer.context.schedule
        values = {
            "time/fps": step / self.seconds(),
            "time/saving_share": self.saving_seconds / self.seconds(),
        }
        if not trainer.algorithm.continuous:
            values["rollout/exploration_rate"] = float(schedule.epsilon(step))
        if (score := self.recent_score()) is not None:
            values["rollout/ep_rew_mean"] = score
            values["rollout/ep_len_mean"] = fmean(episode.length for episode in self._episodes)
            values |= _tagged("rollout", info_means(episode.info for episode in self._episodes))
        if self._logs:
            values |= {f"train/{k}": torch.stack(x).mean().item() for k, x in self._logs.items()}
            share = schedule.lr_share(updates - 1)
            values["train/learning_rate"] = trainer.context.hyperparameters.lr * share
            values["train/n_updates"] = updates
            self._logs.clear()
            self._steps.clear()
        if isinstance(replay := trainer.sampler, Replay) and replay.lengthening:
            values |= {"train/n_step": replay.n, "train/overestimate": replay.lengthening.excess}
        if len(trainer.store):
            values |= self._log_predictions(trainer, policy)
        if isinstance(self._exact, ExactAnswer):
            values |= self._exact.distances(policy)
        return self.log(step, values)

    def log_evaluation(self, step: int, evaluation: Evaluation, policy: Policy) -> dict[str, float]:
        mean, std = (float(f"{x:g}") for x in (evaluation.mean, evaluation.std))
        self._evaluations.append(Score(step, round(self.seconds(), 1), mean, std, evaluation.cut))
        length = fmean(evaluation.lengths)
        values = {"eval/mean_reward": evaluation.mean, "eval/mean_ep_length": length}
        values["eval/cvar_0.25"] = evaluation.cvar(0.25)
        if isinstance(self._exact, ExactOptimum):
            values |= self._exact.distances(policy)
        return self.log(step, values | _tagged("eval", evaluation.info_means))

    def log(self, step: int, values: dict[str, float]) -> dict[str, float]:
        if values:
            self._events.scalars(step, values)
        return values

    def close(self) -> None:
        self._events.close()

    def state_dict(self) -> dict[str, Any]:
        return {
            "seconds": self.seconds(),
            "saving_seconds": self.saving_seconds,
            "episodes": [tuple(episode) for episode in self._episodes],
            "logs": {name: torch.stack(values) for name, values in self._logs.items()},
            "steps": list(self._steps),
            "sizes": {path.name: path.stat().st_size for path in self._folder.glob(PATTERN)},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._start = time.monotonic() - state["seconds"]
        self.saving_seconds = state["saving_seconds"]
        self._episodes.extend(Episode(*episode) for episode in state["episodes"])
        self._logs.update({name: list(x.to(self._device)) for name, x in state["logs"].items()})
        self._steps, self._sizes = state["steps"], state["sizes"]

    def files(self) -> list[Path]:
        return [*self._folder.glob(PATTERN), *self._folder.glob(EVALUATIONS)]

    @torch.no_grad()
    def _log_predictions(self, trainer: Trainer, policy: Policy) -> dict[str, float]:
        """The distributions of the actions taken, over transitions spread evenly through replay."""
        batch = trainer.sampler.spread(64).to(self._device)
        law = policy.network.head.reported(policy.network(batch.observation).features, batch.action)
        atoms, weights = law.atoms.cpu(), law.weights.expand_as(law.atoms).cpu()
        tag = f"train/predicted_{policy.return_name.replace(',', '').replace(' ', '_')}"
        self._events.histogram(trainer.step, tag, atoms, weights)
        return {"train/crossing_rate": law.crossing_rate().item()}
