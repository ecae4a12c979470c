"""The round that moves data between the environments, the store and the algorithm."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nqrl.accel.hardware import cores
from nqrl.accel.process import (
    second_thread,
    set_torch_rng_state,
    torch_rng_state,
    without_denormals,
)
from nqrl.algorithms import Algorithm, Update, state
from nqrl.algorithms.policy import Policy
from nqrl.data.batch import Batch
from nqrl.data.samplers import Sampler
from nqrl.envs.copies import EndlessEnvs
from nqrl.envs.own_vector import OwnVector
from nqrl.envs.rollout import Decision, Rollout
from nqrl.envs.slot import Episode
from nqrl.envs.vector import View
from nqrl.io.tables import some
from nqrl.training.fixed_policy import FixedPolicy

PreparedBatch = tuple[Batch, Any]  # and what the algorithm's `prepare` made of it
Decided = tuple[View, Decision] | None
_PIECES = 8  # in which a burst's batches pass from one thread to the other


class Round(NamedTuple):
    episodes: list[Episode]  # those that ended in it
    logs: list[Mapping[str, Tensor]]  # of each update


class Trainer:
    """It does no I/O. Between rounds, `state_dict` and the store's rings hold all its state.

    A round plays a step, prepares the batches that have fallen due, and learns from them. At a
    lag of 1 it learns from the batches of the round before, while a second thread plays and
    prepares. The two share nothing until both are done, so their timing cannot change the result.

    Without `envs` a dataset has filled the store, and a round only counts its steps and learns.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        sampler: Sampler,
        envs: EndlessEnvs | OwnVector | None,
        fixed_policy: FixedPolicy | None,
    ) -> None:
        self.algorithm, self.sampler, self.store = algorithm, sampler, sampler.store
        self.envs, self._rollout = envs, Rollout(envs) if envs else None
        self.fixed_policy, self.context = fixed_policy, algorithm.context
        self.step = self.updates = 0
        self._waiting: list[PreparedBatch] = []
        self._serial = False  # whether the second thread's work is done in this one
        self.one_core = self.context.device.type == "cpu" and cores() == 1
        self._second_thread = second_thread(self.context.device)  # starts with its first job

    def round(self) -> Round:
        """Take one step in every environment, and make the updates that have fallen due."""
        first = self.updates
        if self.context.hyperparameters.lag:
            episodes, made = self._lagging_round()
        else:
            episodes = self._play()
            made = self._learn_due(self._due(first))
        if made:
            self.algorithm.end_round(range(first, self.updates))
            self._prioritize(made)
        self.context.recorder.record_due(self._learning_state, self._load_learning_state)
        return Round(episodes, [update.logs for _, update in made])

    def policy(self) -> Policy:
        """The algorithm's, with what the environments' wrappers have learned."""
        policy = self.algorithm.policy()
        policy.wrappers = self.envs.learned() if self.envs else ()
        return policy

    @contextmanager
    def lending_the_simulator(self) -> Iterator[None]:
        """Another copy of the environment may move it meanwhile, so the episode is played again."""
        saved = self.envs and self.envs.state_dict()
        yield
        if self.envs and saved:
            self.envs.play_again(saved)

    def close(self) -> None:
        self._second_thread.shutdown()
        if self.envs:
            self.envs.close()

    def state_dict(self) -> dict[str, Any]:
        return self._learning_state() | {
            "step": self.step,
            "serial": self._serial,
            "updates": self.updates,
            "policy": self.fixed_policy and self.fixed_policy.state_dict(),
            "envs": self.envs and self.envs.state_dict(),
            "state": state.saved(self._rollout.state if self._rollout else {}),
            "sampler": state.of_attributes(self.sampler),
            "prepared": state.encode(self._waiting),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.step, self.updates = saved["step"], saved["updates"]
        self._serial = saved["serial"]
        self._load_learning_state(saved)
        state.restore_attributes(self.sampler, saved["sampler"], self.context.device)
        if self._rollout:
            self._rollout.state = state.restored({}, saved["state"], self.context.device)
        self._waiting = state.decode(saved["prepared"], self.context.device)
        if self.envs and (lost := self.envs.load_state_dict(saved["envs"])):
            warnings.warn(
                "the environment has changed, or cannot be put back as it was in mid-play, so "
                f"{len(lost)} of {len(self.envs)} games go on from a fresh episode",
                stacklevel=1,
            )
        if self.envs and (names := self.envs.unrestored(saved["envs"])):
            warnings.warn(
                f"the environment's {some(names, 5)} did not come back: to keep what lasts from "
                "one episode to the next, give it `state_dict` and `load_state_dict`",
                stacklevel=1,
            )

    def _learning_state(self) -> dict[str, Any]:
        """What a call of the algorithm can change."""
        return {
            "algorithm": self.algorithm.state_dict(),
            "exploration": self.context.exploration.bit_generator.state,
            "repeats": self.context.repeats and self.context.repeats.state_dict(),
            "torch": torch_rng_state(self.context.device),  # dropout draws from it
        }

    def _load_learning_state(self, saved: dict[str, Any]) -> None:
        self.algorithm.load_state_dict(saved["algorithm"])
        self.context.exploration.bit_generator.state = saved["exploration"]
        if self.context.repeats:
            self.context.repeats.load_state_dict(saved["repeats"])
        set_torch_rng_state(saved["torch"], self.context.device)

    def _lagging_round(self) -> tuple[list[Episode], list[tuple[Tensor, Update]]]:
        """Two threads would race for torch's global random stream, so its use ends threading."""
        waiting, stream = self._waiting, torch_rng_state(self.context.device)
        ahead = partial(self._look_ahead, self.updates + len(waiting))
        if self.algorithm.concurrent and self.updates and not (self._serial or self.one_core):
            # A GPU's work is one queue. Acting behind the updates would keep the games waiting.
            decided = self._decide() if self.context.device.type == "cuda" else None
            job = self._second_thread.submit(ahead, decided)
            made = self._learn(waiting)
            episodes, self._waiting = job.result()
        else:
            episodes, self._waiting = ahead()
            made = self._learn(waiting)
        self._serial |= self._has_drawn_since(stream)
        return episodes, made

    def _learn_due(self, updates: range) -> list[tuple[Tensor, Update]]:
        """Where it can, the second thread prepares most of a burst while this one begins on it."""
        batches, device = self._prepare(updates), self.context.device
        if device.type != "cpu" or self.one_core or not self.algorithm._prepares_ahead(updates):
            return self._learn(batches)
        stream = torch_rng_state(device)
        made = self._learn(islice(batches, 1))
        if self._has_drawn_since(stream):
            return made + self._learn(batches)
        size = math.ceil(len(updates) / _PIECES)
        lead, submit = list(islice(batches, size - 1)), self._second_thread.submit
        jobs = [submit(lambda: list(islice(batches, size))) for _ in range(_PIECES - 1)]
        return made + self._learn(chain(lead, (each for job in jobs for each in job.result())))

    def _has_drawn_since(self, stream: list[Tensor]) -> bool:
        return not all(map(torch.equal, stream, torch_rng_state(self.context.device)))

    @torch.no_grad()
    def _decide(self) -> Decided:
        act = partial(self.algorithm.decide, step=self.step)
        return self._rollout.decide(act) if self._rollout else None

    @torch.no_grad()
    def _play(self, decided: Decided = None) -> list[Episode]:
        episodes: list[Episode] = []
        if self._rollout and (decided := decided or self._decide()):
            step = self._rollout.carry_out(*decided)
            episodic = self.algorithm.episodic
            self.store.add(step._replace(terminated=step.ended) if episodic else step)
            episodes = [episode for episode in step.episodes if episode]
        self.step += self.context.hyperparameters.num_envs
        return episodes

    def _due(self, first: int) -> range:
        """The updates that are due, from this index on."""
        due = self.context.schedule.updates_due(self.step) if len(self.store) else 0
        return range(first, due)

    @torch.no_grad()
    def _prepare(self, updates: range) -> Iterator[PreparedBatch]:
        yield from self.algorithm.batches(self._sample, updates)

    def _sample(self, updates: range) -> Batch:
        rows = len(updates) * self.context.hyperparameters.batch_size
        batch = self.sampler.sample(rows, self.context.schedule.beta(updates.start))
        return batch.to(self.context.device)

    def _look_ahead(
        self, first: int, decided: Decided = None
    ) -> tuple[list[Episode], list[PreparedBatch]]:
        return self._play(decided), list(self._prepare(self._due(first)))

    def _learn(self, batches: Iterable[PreparedBatch]) -> list[tuple[Tensor, Update]]:
        """Each update, with the serial numbers of its rows."""
        made = []
        for batch, prepared in batches:
            with without_denormals():
                made.append((batch.index, self.algorithm.update(batch, prepared, self.updates)))
            self.updates += 1
        return made

    def _prioritize(self, made: list[tuple[Tensor, Update]]) -> None:
        """Once a round, as it waits for a GPU, which acting does anyway."""
        given = [(rows, update.priority) for rows, update in made if update.priority is not None]
        if given and self.context.hyperparameters.prioritized:
            self.sampler.prioritize(*map(torch.cat, zip(*given, strict=True)))
