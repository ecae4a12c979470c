"""What a run shows in TensorBoard. The tags are Stable-Baselines3's wherever it has one."""

import math
import time
from collections import defaultdict, deque
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from nqrl.envs.game import Episode
from nqrl.errors import InputError
from nqrl.events import EventWriter
from nqrl.training.evaluation import Evaluation
from nqrl.training.exact import ExactAnswer
from nqrl.training.policy import Policy
from nqrl.training.trainer import Round, Trainer


class Monitor:
    def __init__(self, folder: Path, exact: ExactAnswer | None) -> None:
        self._events, self._exact = EventWriter(folder), exact
        self._start = time.monotonic()
        self._episodes: deque[Episode] = deque(maxlen=100)
        self._logs: dict[str, list[Tensor]] = defaultdict(list)  # since the last point

    def seconds(self) -> float:
        return time.monotonic() - self._start

    def recent_score(self) -> float | None:
        """The mean of the last 100 training games."""
        return fmean(episode.score for episode in self._episodes) if self._episodes else None

    def observe(self, result: Round) -> None:
        self._episodes.extend(result.episodes)
        for logs in result.logs:
            for name, value in logs.items():
                self._logs[name].append(value)

    def log_training(self, trainer: Trainer, policy: Policy) -> dict[str, float]:
        step, updates = trainer.step, trainer.learner.updates
        values = {
            "rollout/exploration_rate": float(trainer.schedule.epsilon(step)),
            "time/fps": step / self.seconds(),
        }
        if (score := self.recent_score()) is not None:
            values["rollout/ep_rew_mean"] = score
            values["rollout/ep_len_mean"] = fmean(episode.length for episode in self._episodes)
        if self._logs:
            values |= {f"train/{k}": torch.stack(x).mean().item() for k, x in self._logs.items()}
            share = trainer.schedule.lr_share(updates - 1)
            values["train/learning_rate"] = trainer.settings.lr * share
            values["train/n_updates"] = updates
            self._logs.clear()
            if not math.isfinite(values["train/loss"]):
                raise InputError(
                    f"the loss is not finite by step {step:,}: lower --lr, and check that "
                    "the environment's rewards and observations are finite"
                )
        if len(trainer.replay):
            values |= self._log_predictions(trainer, policy)
        if self._exact:
            values |= self._exact.distances(policy)
        return self.log(step, values)

    def log_evaluation(self, step: int, evaluation: Evaluation) -> dict[str, float]:
        length = fmean(evaluation.lengths)
        return self.log(step, {"eval/mean_reward": evaluation.mean, "eval/mean_ep_length": length})

    def log(self, step: int, values: dict[str, float]) -> dict[str, float]:
        if values:
            self._events.scalars(step, values)
        return values

    def close(self) -> None:
        self._events.close()

    @torch.no_grad()
    def _log_predictions(self, trainer: Trainer, policy: Policy) -> dict[str, float]:
        """The laws of the actions taken, over transitions spread evenly through replay."""
        batch = trainer.replay.spread(64).to(trainer.device)
        law = policy.network(batch.observation).law(batch.action)
        atoms, weights = law.atoms.cpu(), law.weights.expand_as(law.atoms).cpu()
        self._events.histogram(trainer.step, "train/predicted_return", atoms, weights)
        return {"train/crossing_rate": law.crossing_rate().item()}
