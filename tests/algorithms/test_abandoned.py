"""Sums of rewards end before an action that was greedy when it was played, and is no longer."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from nqrl.algorithms.abandoned import ReviewedReplay, is_abandoned
from nqrl.nn import Law
from tests.agents.test_distributions import QUICK, Days
from tests.helpers import advance, trainer_for
from tests.runs.test_stored import windowed


@pytest.mark.parametrize(
    ("other", "allowed", "expected"),
    [
        ([8.9, 10.9], True, False),  # a near tie
        ([8, 10], True, True),  # a lower mean
        ([-0.1, 19.9], True, True),  # nearly the same mean, and ten times the spread
        ([8, 10], False, False),  # the better action is masked
    ],
)
def test_an_action_is_abandoned_where_its_return_is_unlike_the_greedy_ones(
    other, allowed, expected
):
    law = Law(torch.tensor([[[9.0, 11], other]]), torch.full([2], 0.5))
    batch = SimpleNamespace(action=torch.tensor([1]), mask=torch.tensor([[allowed, True]]))
    found = is_abandoned(SimpleNamespace(law=lambda: law), batch, lambda _: law.mean())
    assert found.tolist() == [expected]


@pytest.mark.parametrize("capacity", [4000, 1500])  # the second has been written over
def test_every_sum_ends_just_before_the_first_abandoned_action_that_follows(capacity):
    keys = {"warmup": 10**6, "num_envs": 4, "cut_at_exploration": False, "replay_size": capacity}
    trainer = trainer_for(Days, **keys)
    store, rng = trainer.store, np.random.default_rng(0)
    replay = ReviewedReplay(store, 1, rng, 3, None, lambda batch: batch.action == 1)
    for steps in range(400, 3600, 400):  # the store grows between reviews
        advance(trainer, steps)
        replay.sample(4096)
    replay.sample(5 * 4096)
    serials = np.arange(store.oldest, store.written - 12)
    single = store.transitions(np.arange(store.oldest, store.written), 1)
    expected = []
    for row in range(len(serials)):
        total, step = float(single.reward[row]), row
        while step < row + 8 and single.discount[step] and single.action[step + 4] == 0:
            total, step = total + 1, step + 4
        expected.append(total)
    assert set(expected) == {1, 2, 3, -5, -4, -3}
    assert replay.read(serials).reward.tolist() == expected


@pytest.mark.parametrize("agent", ["nq_dqn", "c51"])
def test_a_policy_that_was_played_earlier_leaves_no_risk_in_the_distribution(agent):
    """Replay keeps an early stretch in which half of the unexplored actions lost 5."""
    keys = QUICK | {"gamma": 1, "n_step": 3, "steps": 12_000, "replay_size": 12_000}
    trainer = trainer_for(Days, agent, **keys | {"warmup": 3200})
    advance(trainer, 3200)
    trainer.store.rings["transitions"].arrays["explored"][:] = False
    advance(trainer, 12_000)
    law = trainer.algorithm.policy().distribution(0)[0]
    assert law.mean() == pytest.approx(4, abs=0.3)
    assert law.cvar(0.1) > 3  # one such action makes the return −2


def test_replay_is_reviewed_on_a_gpu(gpu):
    trainer = trainer_for(Days, device=gpu, batch_size=256, lr=0.01, target_every=16)
    advance(trainer, 400)
    marked = trainer.sampler.marked
    batch = trainer.store.transitions(marked[marked >= 0], 1)
    assert batch.action.float().mean() > 0.9  # nearly all are the action that loses


def test_an_algorithm_that_asks_for_windows_gets_them_in_place_of_the_review():
    trainer = trainer_for(Days, windowed, n_step=3)
    advance(trainer, 80)
    assert trainer.sampler.sample(16).window.valid[:, 0].all()
