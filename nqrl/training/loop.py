"""The training loop: rounds, and between them logging, evaluation and checkpoints."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rich import filesize

from nqrl import seeds
from nqrl.files import refuse_existing
from nqrl.replay.buffer import transition_bytes
from nqrl.training.config import Config, resolve
from nqrl.training.evaluation import play
from nqrl.training.hardware import torch_threads
from nqrl.training.interrupts import held_interrupts
from nqrl.training.monitor import Monitor
from nqrl.training.progress import ProgressBar
from nqrl.training.run import Run, create_run
from nqrl.training.schedule import crossed
from nqrl.training.trainer import Trainer


def train(
    agent: str | os.PathLike[str] | None = None,
    env: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **overrides: Any,
) -> Run:
    """Train an agent, and return its run folder. Any config key may be a keyword argument.

    Ctrl-C saves the last checkpoint, and then raises KeyboardInterrupt.
    """
    choices = {"agent": agent, "env": env, "preset": preset}
    overrides |= {key: os.fspath(value) for key, value in choices.items() if value}
    resolved = resolve(overrides, Path(config) if config else None)
    return train_config(resolved, Path(out) if out else None, progress)


def train_config(config: Config, out: Path | None, progress: bool) -> Run:
    if out:
        refuse_existing(out)
    with torch_threads(config.settings.threads):
        trainer = Trainer(config)
        with closing(trainer.games), held_interrupts() as interrupted:
            run = create_run(out, config, trainer.interface, trainer.device, trainer.precision)
            bar = ProgressBar(config.settings.steps, "steps", progress)
            for line in _summary(config, trainer, run):
                bar.say(line)
            with bar, closing(Monitor(run.path)) as monitor:
                _Loop(config, trainer, run, monitor, bar, interrupted).run()
    return run


class _Loop:
    def __init__(
        self,
        config: Config,
        trainer: Trainer,
        run: Run,
        monitor: Monitor,
        bar: ProgressBar,
        interrupted: Callable[[], bool],
    ) -> None:
        self._env, self._settings, self._trainer = config.env, config.settings, trainer
        self._run, self._monitor, self._bar, self._interrupted = run, monitor, bar, interrupted
        self._best = -math.inf

    def run(self) -> None:
        settings, trainer = self._settings, self._trainer
        while trainer.step < settings.steps:
            self._monitor.observe(trainer.round())
            saving, evaluating = (
                self._due(settings.checkpoint_every),
                self._due(settings.eval_every),
            )
            if saving or evaluating or self._due(settings.log_every):
                self._monitor.log_training(trainer)  # first, as it refuses a loss that diverged
            if saving:
                self._save("last")
            if evaluating:
                self._evaluate()
            if self._bar.due() or trainer.step >= settings.steps:
                self._bar.show(trainer.step, self._monitor.recent_score())
            self._stop_if_interrupted()

    def _due(self, period: int) -> bool:
        """Whether the round just played reached a multiple of `period`, or the run's end."""
        step, settings = self._trainer.step, self._settings
        finished = period > 0 and step >= settings.steps
        return finished or crossed(step - settings.num_envs, step, period)

    def _evaluate(self) -> None:
        settings, step = self._settings, self._trainer.step
        evaluation = play(
            self._trainer.snapshot(),
            self._env,
            settings.eval_episodes,
            settings.eval_epsilon,
            seeds.stream(settings.seed, "periodic evaluation", step),
            on_step=lambda _: self._stop_if_interrupted(),
        )
        self._monitor.log_evaluation(step, evaluation)
        self._run.record(step, self._monitor.seconds(), evaluation)
        best = evaluation.mean >= self._best  # of equals, the one trained for longer
        if best:
            self._best = evaluation.mean
            self._save("best")
        self._bar.say(f"step {step:,}: evaluation {evaluation}{', the best so far' * best}")

    def _save(self, checkpoint: str) -> None:
        self._run.save(checkpoint, self._trainer.step, self._trainer.learner.online)

    def _stop_if_interrupted(self) -> None:
        if self._interrupted():
            self._save("last")
            self._bar.say(f"Interrupted at step {self._trainer.step:,}, and saved in {self._run}")
            raise KeyboardInterrupt


def _summary(config: Config, trainer: Trainer, run: Run) -> Iterator[str]:
    settings, env = config.settings, config.env
    replay = filesize.decimal(settings.replay_size * transition_bytes(trainer.interface))
    precision = str(trainer.precision).removeprefix("torch.")
    yield f"{config.agent.name} on {env.name}, {settings.steps:,} steps, seed {settings.seed}"
    protocol = [
        *([str(env.protocol)] if env.protocol else []),
        f"at most {env.max_steps:,} steps an episode",
        "rewards clipped for learning only" if settings.clip_rewards else "rewards unclipped",
        f"evaluation at epsilon {settings.eval_epsilon:g}",
    ]
    yield f"Protocol: {', '.join(protocol)}"
    yield f"Device: {trainer.device} in {precision}, with up to {replay} of replay"
    yield f"Run: {run}"
    if not trainer.schedule.updates_due(settings.steps):
        yield f"Nothing will be learned: warmup takes {settings.warmup:,} steps. Lower --warmup."
