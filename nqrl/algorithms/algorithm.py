"""What the trainer asks of an algorithm. docs/architecture.md shows where each call falls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn

from nqrl.algorithms import state
from nqrl.algorithms.agent import Exact
from nqrl.algorithms.context import Context
from nqrl.algorithms.hyperparameters import TRAINER_KEYS, Hyperparameters
from nqrl.algorithms.policy import Policy
from nqrl.data.batch import Batch
from nqrl.data.dataset import Dataset
from nqrl.data.hindsight import Hindsight
from nqrl.data.samplers import Replay, Sampler
from nqrl.data.store import Store
from nqrl.envs.rollout import Decision
from nqrl.envs.vector import Step, View
from nqrl.keys import names
from nqrl.specs import Array


class Update(NamedTuple):
    """What one update reports. It stays on the device, so that nothing waits for a GPU."""

    logs: Mapping[str, Tensor]
    """Scalars, one of them named "loss". TensorBoard gets their means as train/<name>."""
    priority: Tensor | None = None
    """[batch] values of at least 0, by which prioritized replay draws these rows again."""


class Algorithm(ABC):
    """A way to learn. It owns its networks, optimizers, target copies and exploration.

    In each round the trainer calls `act` once, `prepare` and `update` for each update that has
    fallen due, and then `end_round`. It stores the steps, logs, evaluates and saves.

    A checkpoint holds every attribute that is a module, an optimizer, a tensor, an array, a random
    generator or a number, or a list or dict of those. So an algorithm resumes with no code for it.
    """

    context: Context
    """What `setup` was given."""

    keys: frozenset[str] = frozenset({*names(Hyperparameters), "cql"}) - TRAINER_KEYS
    keys -= Replay.keys | Hindsight.keys
    """The shared config keys that it follows, beside the trainer's and its sampler's.

    By default they are all the others. A run that changes one which is left out here is refused.
    """

    exact: Exact | None = None
    """The tabular operator and projection that it approximates, if there are such."""

    continuous: bool = False
    """Whether it is for `Box` actions, and not for discrete ones. It is refused on the other kind.

    Its actions are then flat float32 vectors, in which −1 and 1 stand for the bounds. Its policy
    needs a network with the head of an `ActorCritic`, so subclass that.
    """

    episodic: bool = False
    """Whether a return is a whole episode's, which a time limit ends and a lost life does not."""

    window: int = 0
    """How many single steps each row of a batch brings in its `window`. Set it by `setup`'s end."""

    concurrent: bool = False
    """Whether `act` and `prepare` share nothing that changes with `update`, until `end_round`.

    At a lag of 1 they then run in a second thread. Otherwise they run first, with the same result.
    """

    def setup(self, context: Context) -> None:
        """Build the networks and optimizers. It is called once, before anything else."""
        self.context = context

    def sampler(self, store: Store) -> Sampler:
        """What draws its batches from the stored steps. By default, `Replay` or `Hindsight`."""
        config, alpha = self.context.hyperparameters, self._priority_alpha()
        rng = self.context.rng("replay")
        if self.context.goals and not self.window:
            return Hindsight(store, config.gamma, rng, alpha, self.context.goals)
        return Replay(store, config.gamma, rng, config.n_step, self.window, alpha)

    def _priority_alpha(self) -> float | None:
        """As `Replay` takes it: None draws rows uniformly."""
        config = self.context.hyperparameters
        return config.priority_alpha if config.prioritized else None

    def read_log(self, log: Dataset) -> Step:
        """The transitions that fill the store in a run on a log, with any extras that it needs."""
        return log.step

    @abstractmethod
    def act(self, view: View, step: int) -> Array | Decision:
        """[environments] actions to train with, once `step` steps have been taken.

        In a `Decision`, they may come with a state for the next step, and extras to be stored.
        """

    def decide(self, view: View, step: int) -> Decision:
        """What the trainer plays: `act`'s result, with any extras that a base class adds to it."""
        return Decision.of(self.act(view, step))

    def prepare(self, batch: Batch, update: int) -> Any:
        """The work for the update with this index that needs no gradient, such as its target.

        At a lag of 1 it runs a round before its update, and a checkpoint may hold its result. So
        it returns tensors, `Law`s and `Batch`es, alone or in plain tuples, lists and dicts.
        """
        return None

    @abstractmethod
    def update(self, batch: Batch, prepared: Any, update: int) -> Update:
        """Learn from a batch, and from what `prepare` made of it."""

    def end_round(self, updates: range) -> None:  # noqa: B027 - most algorithms need nothing here
        """Called after each round that made these updates, while no other thread is at work."""

    @abstractmethod
    def policy(self) -> Policy:
        """A copy of the policy to evaluate and save, as `Context.policy` makes one."""

    def batches(
        self, sample: Callable[[range], Batch], updates: range
    ) -> Iterator[tuple[Batch, Any]]:
        """Each update's batch with what was prepared for it. None is drawn before it is needed.

        `sample` draws the rows of any run of updates, so that a subclass can prepare them at once.
        """
        for update in updates:
            batch = sample(range(update, update + 1))
            yield batch, self.prepare(batch, update)

    def _prepares_ahead(self, updates: range) -> bool:
        """Whether a second thread should draw from `batches` while these updates are made.

        No batch but the first may then read what an update changes.
        """
        return False

    def idle_keys(self) -> Iterator[tuple[Collection[str], str]]:
        """Those of its `keys` that others make idle, in groups with a reason. They are refused."""
        return iter(())

    def is_finite(self) -> bool:
        """Whether no weight of any network is NaN or infinite."""
        networks = (x for x in vars(self).values() if isinstance(x, nn.Module))
        return all(weight.isfinite().all() for net in networks for weight in net.parameters())

    def state_dict(self) -> dict[str, Any]:
        """All that changes as it learns, as tensors and plain data."""
        return state.of_attributes(self)

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Take up a `state_dict`. Networks and tensors are written in place."""
        state.restore_attributes(self, saved, self.context.device)
