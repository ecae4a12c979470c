"""The one store of single steps, which playing or a dataset fills, and samplers read."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nqrl.data.batch import Batch, Window
from nqrl.data.ring import Layout, Ring, item_bytes
from nqrl.envs.vector import Step, View
from nqrl.jit import compiled
from nqrl.specs import Array, Interface

_EXTRA = "extras/"


def transition_bytes(interface: Interface) -> int:
    """The memory that one step takes, with its frame."""
    return item_bytes(_frame_layout(interface)) + item_bytes(_step_layout(interface))


class Store:
    """The newest `capacity` steps of `width` environments, numbered in the order [time, env].

    So the step after the one with the serial number s is s + `width`, if its episode goes on. A
    step holds an observation as the serial numbers of its frames, which are kept once each, on the
    `device`. An episode that a time limit cuts keeps its last frame too, and so may cost a step.
    """

    width: int
    """How many environments add a step in each round."""
    oldest: int
    """The serial number of the oldest step that is still held."""
    keeps_ends = False
    """Whether the observation after a termination is kept, though no target bootstraps from it."""

    def __init__(
        self,
        interface: Interface,
        capacity: int,
        width: int,
        device: torch.device,
        clip_rewards: bool = False,
    ) -> None:
        self.capacity, self.width, self.oldest = capacity, width, 0
        self._interface, self._device = interface, device
        self._reward_limit = 1.0 if clip_rewards else np.inf
        reach = 2 * width * (interface.stack + 1)  # a round writes up to two frames for each
        self._frames = Ring(_frame_layout(interface), capacity + reach, device)
        self._steps = Ring(_step_layout(interface), capacity, torch.device("cpu"))
        self.rings = {"frames": self._frames, "transitions": self._steps}
        self._current = np.zeros((width, interface.stack), np.int64)  # each game's frames now

    def __len__(self) -> int:
        return self.written - self.oldest

    @property
    def written(self) -> int:
        """The serial number that the next step will get."""
        return self._steps.written

    # Writing

    def add(self, step: Step) -> None:
        """One step of each environment.

        Its extra named "explored" ends the sums of rewards before it, as in Watkins's Q(λ) (1989).
        """
        if (first := step.before.first).any():  # a first stack is the first frame, repeated
            self._current[first] = self._keep(step.before, first)[:, None]
        before, after = self._current, self._current.copy()
        needed = ~(step.terminated & step.ended) | self.keeps_ends
        after[needed, :-1] = before[needed, 1:]
        after[needed, -1] = self._keep(step.after, needed)
        self._current = after
        self._append(step, before, after)

    def fill(self, steps: Step) -> None:
        """Any number of steps that need not follow each other. They take two frames each."""
        every = np.ones(len(steps.action), bool)
        self._append(steps, *(self._keep(x, every)[:, None] for x in (steps.before, steps.after)))

    def clipped(self, reward: Array) -> Array:
        """Rewards as they are learned from."""
        return reward.clip(-self._reward_limit, self._reward_limit)

    def _keep(self, view: View, rows: Array) -> Array:
        """Store these rows' newest frames, and return their serial numbers."""
        stacked = self._interface.stack > 1
        frames = {
            f"leaf{i}": leaf[rows, -1] if stacked else leaf[rows]
            for i, leaf in enumerate(view.observation)
        }
        if self._interface.masked:
            frames["mask"] = view.mask[rows]
        return self._frames.append(frames)

    def _append(self, step: Step, before: Array, after: Array) -> None:
        extras = {x if x == "explored" else _EXTRA + x: values for x, values in step.extras.items()}
        extras |= {} if step.filler is None else {"filler": step.filler}
        fields = {
            "observation": before,
            "action": step.action,
            "reward": self.clipped(step.reward),
            "discount": ~step.terminated,
            "next_observation": after,
            "floor": np.full(len(before), before[:, 0].min()),
        }
        self._steps.append(fields | extras)
        self._drop_old()

    def _drop_old(self) -> None:
        floor, self.oldest = self._steps.arrays["floor"], max(self.oldest, self._steps.oldest)
        while len(self) and floor[self.oldest % self.capacity] < self._frames.oldest:
            self.oldest += 1

    def state_dict(self) -> dict[str, Any]:
        """All but the `rings`, whose items never change and are saved as they come."""
        return {"current": torch.tensor(self._current), "oldest": self.oldest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Once the rings are filled."""
        self._current, self.oldest = state["current"].numpy().copy(), state["oldest"]
        self._drop_old()

    # Reading

    def transitions(
        self, serials: Array, gamma: float, n: int | Array = 1, window: int = 0
    ) -> Batch:
        """A row for each of these steps, summed over up to `n` steps, with a `window` if asked.

        Each row may have its own `n`. A sum stops early where the return or the episode ends,
        before a step that explored, and at the newest step.
        """
        real = self.real(serials)
        steps, first = self._steps.arrays, real % self.capacity
        last, reward, discount = self._summed(real, gamma, n)
        observation, mask = self.observations(steps["observation"][first])
        next_observation, next_mask = self.observations(steps["next_observation"][last])
        return Batch(
            observation=observation,
            action=self._tensor(steps["action"][first]),
            reward=self._tensor(reward),
            discount=self._tensor(discount),
            next_observation=next_observation,
            mask=mask,
            next_mask=next_mask,
            weight=self._tensor(np.ones_like(reward)),
            index=self._tensor(serials),
            window=self._window(real, window) if window else None,
            extras=self._extras(first),
        )

    def real(self, serials: Array) -> Array:
        """With any step that only reset a vector environment replaced by the one after it."""
        if (filler := self._steps.arrays.get("filler")) is None:
            return serials
        shift = np.where(serials + self.width < self.written, self.width, -self.width)
        return serials + shift * filler[serials % self.capacity]

    def steps_from(self, serials: Array, most: int) -> Array:
        """How many steps, up to `most`, there are from each of these on in the same return."""
        limits = np.full(len(serials), most)
        return _lengths(serials, limits, *self._links(), self._steps.arrays["discount"])

    def steps_summed(self, serials: Array, n: int) -> Array:
        """How many steps each row of `transitions` spans."""
        return (self._summed(serials, 1, n)[0] - serials) % self.capacity // self.width + 1

    def extra(self, name: str, serials: Array) -> Array:
        """One of the extras of these steps' `Decision`s."""
        return self._steps.arrays[_EXTRA + name][serials % self.capacity]

    def _summed(self, serials: Array, gamma: float, n: int | Array) -> tuple[Array, Array, Array]:
        parts = (self._steps.arrays[name] for name in ("reward", "discount", "explored"))
        return _sum(serials, np.full(len(serials), n), float(gamma), *self._links(), *parts)

    def observations(self, frames: Array) -> tuple[tuple[Tensor, ...], Tensor | None]:
        """The [..., *leaf] observations and [..., actions] masks of [..., stack] frames."""
        taken, (*rows, stack) = self._frames.take(frames.ravel()), frames.shape
        leaves = enumerate(self._interface.leaves)
        observation = tuple(taken[f"leaf{i}"].view(*rows, *leaf.shape) for i, leaf in leaves)
        if "mask" not in taken:
            return observation, None
        return observation, taken["mask"][stack - 1 :: stack].unflatten(0, rows)

    def _window(self, serials: Array, length: int) -> Window:
        steps = self._steps.arrays
        counts = self.steps_from(serials, length)
        valid = np.arange(length) < counts[:, None]  # [batch, K]
        places = (serials[:, None] + (valid.cumsum(1) - 1) * self.width) % self.capacity
        frames = [steps["observation"][places[:, :1]], steps["next_observation"][places]]
        observation, mask = self.observations(np.concatenate(frames, 1))
        return Window(
            observation=observation,
            mask=mask,
            action=self._tensor(steps["action"][places]),
            reward=self._tensor(steps["reward"][places] * valid),
            terminal=self._tensor((steps["discount"][places] == 0) & valid),
            valid=self._tensor(valid),
            extras=self._extras(places),
        )

    def _links(self) -> tuple[int, int, Array, Array]:
        steps = self._steps.arrays
        return self.width, self.written, steps["observation"], steps["next_observation"]

    def _extras(self, places: Array) -> dict[str, Tensor]:
        return {
            name.removeprefix(_EXTRA): self._tensor(values[places])
            for name, values in self._steps.arrays.items()
            if name.startswith(_EXTRA)
        }

    def _tensor(self, values: Array) -> Tensor:
        tensor = torch.from_numpy(values)
        return tensor if self._frames.arrays else tensor.to(self._device, non_blocking=True)


@compiled()
def _goes_on(serial: int, width: int, written: int, before: Array, after: Array) -> bool:
    """Whether the next step has been played, and starts from the frame that this one led to."""
    size = len(before)
    return (
        serial + width < written and before[(serial + width) % size, -1] == after[serial % size, -1]
    )


@compiled()
def _lengths(
    serials: Array,
    most: Array,
    width: int,
    written: int,
    before: Array,
    after: Array,
    discount: Array,
) -> Array:
    lengths = np.ones(len(serials), np.int64)
    for row, serial in enumerate(serials):
        while lengths[row] < most[row] and discount[serial % len(before)] != 0:
            if not _goes_on(serial, width, written, before, after):
                break
            serial += width
            lengths[row] += 1
    return lengths


@compiled()
def _sum(
    serials: Array,
    n: Array,
    gamma: float,
    width: int,
    written: int,
    before: Array,
    after: Array,
    reward: Array,
    discount: Array,
    explored: Array,
) -> tuple[Array, Array, Array]:
    """For each row: the place of its last step, its summed reward, and the discount after it."""
    lengths = _lengths(serials, n, width, written, before, after, discount)
    last = np.empty(len(serials), np.int64)
    totals, discounts = np.empty(len(serials), np.float32), np.empty(len(serials), np.float32)
    for row, serial in enumerate(serials):
        total, ahead = 0.0, 1.0
        for k in range(lengths[row]):
            place = (serial + k * width) % len(before)
            if k and explored[place]:
                break
            total += ahead * reward[place]
            ahead *= gamma * discount[place]
            last[row] = place
        totals[row], discounts[row] = total, ahead
    return last, totals, discounts


def _frame_layout(interface: Interface) -> Layout:
    layout = {
        f"leaf{i}": (leaf.shape[1:] if interface.stack > 1 else leaf.shape, leaf.dtype)
        for i, leaf in enumerate(interface.leaves)
    }
    return layout | ({"mask": ((interface.actions,), "bool")} if interface.masked else {})


def _step_layout(interface: Interface) -> Layout:
    return {
        "observation": ((interface.stack,), "int64"),
        "action": (interface.action_spec.shape, interface.action_spec.dtype),
        "reward": ((), "float32"),
        "discount": ((), "float32"),  # which γ multiplies: 1, or 0 where the return ends
        "next_observation": ((interface.stack,), "int64"),
        "explored": ((), "bool"),
        "floor": ((), "int64"),  # no step from this one on has a frame below it
    }
