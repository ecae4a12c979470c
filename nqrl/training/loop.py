"""The training loop: rounds, and between them logging, evaluation and checkpoints."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rich import filesize

from nqrl import seeds
from nqrl.envs.finite import read_finite
from nqrl.errors import InputError
from nqrl.files import refuse_existing
from nqrl.replay.buffer import transition_bytes
from nqrl.training.callbacks import Callback, Report
from nqrl.training.config import Config, resolve
from nqrl.training.evaluation import play
from nqrl.training.exact import ExactAnswer
from nqrl.training.hardware import torch_threads
from nqrl.training.interrupts import held_interrupts
from nqrl.training.monitor import Monitor
from nqrl.training.policy import Policy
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
    callbacks: Sequence[Callback] = (),
    **overrides: Any,
) -> Run:
    """Train an agent, and return its run folder. Any config key may be a keyword argument.

    Each callback is called with a `Report`, and may log or stop. Ctrl-C saves the last
    checkpoint, and then raises KeyboardInterrupt.
    """
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise InputError("callbacks must be a list of functions, each taking a report")
    choices = {"agent": agent, "env": env, "preset": preset}
    overrides |= {key: os.fspath(value) for key, value in choices.items() if value}
    resolved = resolve(overrides, Path(config) if config else None)
    return train_config(resolved, Path(out) if out else None, progress, callbacks)


def train_config(
    config: Config, out: Path | None, progress: bool, callbacks: Sequence[Callback] = ()
) -> Run:
    if out:
        refuse_existing(out)
    with torch_threads(config.settings.threads):
        trainer = Trainer(config)
        exact, notes = _exact_answer(config, trainer)
        with closing(trainer), held_interrupts() as interrupted:
            run = create_run(out, config, trainer.interface, trainer.device, trainer.precision)
            bar = ProgressBar(config.settings.steps, "steps", progress)
            for line in (*_summary(config, trainer, run), *notes):
                bar.say(line)
            with bar, closing(Monitor(run.path, exact)) as monitor:
                _Loop(config, trainer, run, monitor, bar, interrupted).run(callbacks)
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

    def run(self, callbacks: Sequence[Callback]) -> None:
        settings, trainer = self._settings, self._trainer
        periods = (settings.checkpoint_every, settings.eval_every, settings.log_every)
        while trainer.step < settings.steps:
            self._monitor.observe(trainer.round())
            if any(map(self._due, periods)) and self._report(callbacks).stopped:
                self._save("last")
                self._bar.say(f"A callback stopped the run at step {trainer.step:,}")
                return
            if self._bar.due() or trainer.step >= settings.steps:
                self._bar.show(trainer.step, self._monitor.recent_score())
            self._stop_if_interrupted()

    def _report(self, callbacks: Sequence[Callback]) -> Report:
        step, policy = self._trainer.step, self._trainer.snapshot()
        values = self._monitor.log_training(self._trainer, policy)  # first: it refuses a NaN loss
        if self._due(self._settings.checkpoint_every):
            self._save("last")
        if self._due(self._settings.eval_every):
            values |= self._evaluate(policy)
        report = Report(self._run, step, values, policy)
        for callback in callbacks:
            callback(report)
        self._monitor.log(step, report.logged)
        return report

    def _due(self, period: int) -> bool:
        """Whether the round just played reached a multiple of `period`, or the run's end."""
        step, settings = self._trainer.step, self._settings
        finished = period > 0 and step >= settings.steps
        return finished or crossed(step - settings.num_envs, step, period)

    def _evaluate(self, policy: Policy) -> dict[str, float]:
        settings, step = self._settings, self._trainer.step
        evaluation = play(
            policy,
            self._env,
            settings.eval_episodes,
            settings.eval_epsilon,
            seeds.stream(settings.seed, "periodic evaluation", step),
            self._trainer.workers,
            on_step=lambda _: self._stop_if_interrupted(),
        )
        self._run.record(step, self._monitor.seconds(), evaluation)
        best = evaluation.mean >= self._best  # of equals, the one trained for longer
        if best:
            self._best = evaluation.mean
            self._save("best")
        self._bar.say(f"step {step:,}: evaluation {evaluation}{', the best so far' * best}")
        return self._monitor.log_evaluation(step, evaluation)

    def _save(self, checkpoint: str) -> None:
        self._run.save(checkpoint, self._trainer.step, self._trainer.learner.online)

    def _stop_if_interrupted(self) -> None:
        if self._interrupted():
            self._save("last")
            self._bar.say(f"Interrupted at step {self._trainer.step:,}, and saved in {self._run}")
            raise KeyboardInterrupt


def _exact_answer(config: Config, trainer: Trainer) -> tuple[ExactAnswer | None, list[str]]:
    """Where the environment is a known MDP: the answer, and what the user should know of it."""
    settings, fixed = config.settings, trainer.fixed_policy
    try:
        finite = read_finite(config.env, settings.gamma, settings.clip_rewards)
        if finite is None:
            return None, []
        if trainer.agent.exact is None:
            raise InputError("the agent states no `exact` operator")
        evaluated = fixed.table(finite.allowed) if fixed else None
        exact = ExactAnswer(trainer.agent, finite, evaluated, trainer.snapshot().distribution(0))
    except InputError as error:
        return None, [f"The distance from the exact answer is not logged: {error}"]
    caveat = "; n_step above 1 learns another one" * (settings.n_step > 1)
    return exact, [f"exact/w1 and exact/w_inf log the distance from the exact fixed point{caveat}"]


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
    if (settings.risk, settings.policy) != ("mean", "greedy"):
        yield f"It learns the return of the {settings.policy} policy, and acts by {settings.risk}"
    yield f"Protocol: {', '.join(protocol)}"
    yield f"Device: {trainer.device} in {precision}, with up to {replay} of replay"
    yield f"Run: {run}"
    if not trainer.schedule.updates_due(settings.steps):
        yield f"Nothing will be learned: warmup takes {settings.warmup:,} steps. Lower --warmup."
