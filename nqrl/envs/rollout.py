"""The one loop between an agent and its environments: for training, evaluation, video and logs."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from nqrl.envs.vector import Step, VectorEnv, View
from nqrl.specs import Array


class Decision(NamedTuple):
    """What `act` returns where it has more than its actions. Each array is [environments, ...]."""

    action: Array
    """The actions to play."""
    state: Mapping[str, Array] = {}
    """What the next `View` of the same episode brings back, as its `state`."""
    extras: Mapping[str, Array] = {}
    """What is stored with this step, and comes back in a batch's `extras`."""

    @staticmethod
    def of(result: "Array | Decision") -> "Decision":
        """From either form that `act` may return."""
        return result if isinstance(result, Decision) else Decision(result)


Act = Callable[[View], Array | Decision]


class Rollout:
    """It carries the agent's `state` from each step of an episode to the next."""

    def __init__(self, envs: VectorEnv) -> None:
        self.envs = envs
        self.state: dict[str, Array] = {}  # with a row for each of the present view's

    def step(self, act: Act) -> Step:
        return self.carry_out(*self.decide(act))

    def decide(self, act: Act) -> tuple[View, Decision]:
        """The first half of a step: what the agent sees, and what it makes of that."""
        view = self.envs.view
        if self.state:
            for values in self.state.values():
                values[view.first] = 0
            view = view._replace(state=self.state)
        return view, Decision.of(act(view))

    def carry_out(self, view: View, decision: Decision) -> Step:
        action, state, extras = decision
        step = self.envs.step(action)
        self.state = {name: self._carried(values[~step.ended]) for name, values in state.items()}
        after = step.after._replace(state=state) if state else step.after
        return step._replace(before=view, after=after, extras=extras)

    def play(self, act: Act) -> Iterator[Step]:
        """Every step, until no environment is left in play."""
        while len(self.envs):
            yield self.step(act)

    def _carried(self, going_on: Array) -> Array:
        """The values of the episodes that go on, each in its row of the new view."""
        rows = np.zeros((len(self.envs), *going_on.shape[1:]), going_on.dtype)
        if len(going_on):
            rows[~self.envs.view.first] = going_on
        return rows
