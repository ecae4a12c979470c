"""What a run shows in TensorBoard. The tags are Stable-Baselines3's wherever it has one."""

import math
import time
from collections import deque
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from nqrl.envs.game import Episode
from nqrl.errors import InputError
from nqrl.events import EventWriter
from nqrl.training.evaluation import Evaluation
from nqrl.training.trainer import Round, Trainer


class Monitor:
    def __init__(self, folder: Path) -> None:
        self._events = EventWriter(folder)
        self._start = time.monotonic()
        self._episodes: deque[Episode] = deque(maxlen=100)
        self._losses: list[Tensor] = []  # since the last point

    def seconds(self) -> float:
        return time.monotonic() - self._start

    def recent_score(self) -> float | None:
        """The mean of the last 100 training games."""
        return fmean(episode.score for episode in self._episodes) if self._episodes else None

    def observe(self, result: Round) -> None:
        self._episodes.extend(result.episodes)
        self._losses.extend(result.losses)

    def log_training(self, trainer: Trainer) -> None:
        step, updates = trainer.step, trainer.learner.updates
        values = {
            "rollout/exploration_rate": float(trainer.schedule.epsilon(step)),
            "time/fps": step / self.seconds(),
        }
        if (score := self.recent_score()) is not None:
            values["rollout/ep_rew_mean"] = score
            values["rollout/ep_len_mean"] = fmean(episode.length for episode in self._episodes)
        if self._losses:
            values["train/loss"] = torch.stack(self._losses).mean().item()
            values["train/learning_rate"] = trainer.schedule.learning_rate(updates - 1)
            values["train/n_updates"] = updates
            self._losses.clear()
            if not math.isfinite(values["train/loss"]):
                raise InputError(
                    f"the loss is not finite by step {step:,}: lower --lr, and check that "
                    "the environment's rewards and observations are finite"
                )
        self._events.scalars(step, values)
        self._log_predictions(trainer)

    def log_evaluation(self, step: int, evaluation: Evaluation) -> None:
        length = fmean(evaluation.lengths)
        values = {"eval/mean_reward": evaluation.mean, "eval/mean_ep_length": length}
        self._events.scalars(step, values)

    def close(self) -> None:
        self._events.close()

    @torch.no_grad()
    def _log_predictions(self, trainer: Trainer) -> None:
        """The laws of the actions taken, over transitions spread evenly through replay."""
        if not len(trainer.replay):
            return
        batch = trainer.replay.spread(64).to(trainer.device)
        law = trainer.snapshot().network(batch.observation).law(batch.action)
        self._events.scalars(trainer.step, {"train/crossing_rate": law.crossing_rate().item()})
        atoms, weights = law.atoms.cpu(), law.weights.expand_as(law.atoms).cpu()
        self._events.histogram(trainer.step, "train/predicted_return", atoms, weights)
