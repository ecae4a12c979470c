from concurrent.futures import Future

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.nn.utils import parameters_to_vector

from nqrl.accel.hardware import given_cores
from nqrl.algorithms.optimizer import Optimizer
from nqrl.algorithms.schedule import Schedule
from tests.helpers import (
    EVERY_OPTION,
    MUNCHAUSEN,
    Loop,
    advance,
    learn_from,
    register,
    same_weights,
    trainer_for,
)


def history(num_envs, **keys):
    """The exploration of each step, and the updates and target copies by each 8th step."""
    trainer = trainer_for("CartPole-v1", num_envs=num_envs, **keys)
    epsilons, events, by_step = [], [], {}
    draw, update = trainer.context.repeats.draw, trainer.algorithm.update
    trainer.context.repeats.draw = lambda epsilon, rng: (
        epsilons.extend(epsilon) or draw(epsilon, rng)
    )
    trainer.algorithm.update = lambda *given: events.append(given[-1]) or update(*given)
    trainer.algorithm.target.move_toward = lambda *_: events.append("copy")
    for step in range(8, 241, 8):
        advance(trainer, step)
        by_step[step] = list(events)
    return epsilons, by_step


@pytest.mark.parametrize(
    ("update_every", "updates", "target_every", "total", "copies"),
    [(4, 1, 20, 50, 9), (3, 2, 7, 132, 27), (50, 5, 10, 20, 3)],
)
def test_one_and_eight_environments_keep_one_schedule(
    update_every, updates, target_every, total, copies
):
    keys = {"update_every": update_every, "updates": updates, "target_every": target_every}
    keys |= {"steps": 240, "warmup": 40, "epsilon_steps": 100, "epsilon_final": 0.1}
    epsilons, by_step = history(1, **keys)
    assert history(8, **keys) == (epsilons, by_step)
    assert [epsilons[step] for step in (0, 40, 90, 140, 239)] == pytest.approx(
        [1, 1, 0.55, 0.1, 0.1]
    )
    assert by_step[240].count("copy") == copies
    assert len(by_step[240]) == total + copies


@pytest.mark.parametrize(
    ("kind", "shares"),
    [
        ("constant", [1] * 5),
        ("linear", [1, 1, 0.9, 0.1, 0]),
        ("cosine", [1, 1, 0.9755, 0.0245, 0]),
        ("cooldown", [1, 1, 1, 0.5, 0]),
    ],
)
def test_the_rate_falls_and_beta_rises_over_the_run(kind, shares):
    schedule = Schedule(
        **{"warmup": 100, "update_every": 10, "updates": 2, "target_every": 1},
        **{"epsilon_start": 1, "epsilon_final": 0, "epsilon_steps": 0},
        **{"steps": 200, "lr_schedule": kind, "priority_beta": 0.4, "bonus": 0, "average_over": 1},
        **{"replay_size": 100, "cut_at_exploration": True, "epsilon_schedule": "linear"},
    )
    rates = [schedule.lr_share(update) for update in (0, 1, 2, 19, 50)]
    assert rates == pytest.approx(shares, abs=1e-4)
    assert [schedule.beta(update) for update in (0, 10, 50)] == pytest.approx([0.4, 0.7, 1])
    assert schedule.epsilon([99, 101]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("choice", "steps", "early", "later"),
    [
        (True, 10_000, True, True),
        (False, 10_000, False, False),
        ("late", 10_000, False, True),
        ("late", 1_500, True, True),
    ],
)
def test_a_late_cut_spares_only_steps_that_replay_will_drop(choice, steps, early, later):
    keys = {"warmup": 100, "epsilon_steps": 300, "replay_size": 1_000, "steps": steps}
    schedule = trainer_for("CartPole-v1", cut_at_exploration=choice, **keys).context.schedule
    assert (schedule.cuts(399), schedule.cuts(400)) == (early, later)


@pytest.mark.parametrize("fall", ["linear", "exponential"])
def test_a_late_cut_waits_until_exploration_has_fallen(fall):
    keys = {"epsilon_steps": 300, "epsilon_final": 0.0, "replay_size": 1_000, "steps": 10_000}
    trainer = trainer_for("CartPole-v1", cut_at_exploration="late", epsilon_schedule=fall, **keys)
    schedule = trainer.context.schedule
    first = next(step for step in range(10_000) if schedule.cuts(step))
    assert schedule.epsilon(first) < 0.01 < schedule.epsilon(first // 2)


def test_with_no_warmup_updates_wait_for_the_first_transition():
    trainer = trainer_for("CartPole-v1", warmup=0, n_step=5, updates=2)
    advance(trainer, 80)
    assert trainer.updates == 20


@pytest.mark.parametrize("double_q", [False, True])
def test_double_q_lets_the_online_network_choose(double_q):
    trainer = trainer_for("CartPole-v1", double_q=double_q, warmup=10**6, rescale=False)
    advance(trainer, 80)
    learner, batch = trainer.algorithm, trainer.sampler.sample(8)
    learner.online.head.value.linear.bias.data = torch.tensor([0.0, 100.0])
    trainer.algorithm.target.head.value.linear.bias.data = torch.tensor([50.0, -50.0])
    target = trainer.algorithm.compute_target(batch)
    expected = batch.reward + batch.discount * (-50 if double_q else 50)
    torch.testing.assert_close(target.mean(), expected, atol=3, rtol=0)


@pytest.mark.parametrize("lag", [0, 1])
def test_double_q_chooses_with_the_trained_weights_and_not_their_average(lag):
    keys = {"double_q": True, "average_over": 100, "warmup": 10**6, "rescale": False}
    trainer = trainer_for("CartPole-v1", lag=lag, **keys)
    advance(trainer, 80)
    algorithm, batch = trainer.algorithm, trainer.sampler.sample(8)
    for network, values in ((algorithm.online, [0, 100]), (algorithm.acting, [100, 0])):
        network.head.value.linear.bias.data = torch.tensor(values).float()
    algorithm.target.head.value.linear.bias.data = torch.tensor([50.0, -50.0])
    algorithm.end_round(range(999, 1000))
    expected = batch.reward - 50 * batch.discount
    torch.testing.assert_close(algorithm.compute_target(batch).mean(), expected, atol=3, rtol=0)


def test_a_masked_action_is_never_played_explored_or_bootstrapped_from():
    class Forbidden(Loop):
        action_space = spaces.Discrete(3)

        def reset(self, **kwargs):
            return super().reset(**kwargs)[0], {"action_mask": np.array([1, 0, 1], np.int8)}

        def step(self, action):
            assert action != 1
            return *super().step(action)[:4], {"action_mask": np.array([1, 0, 1], np.int8)}

    trainer = trainer_for(register(Forbidden), epsilon_steps=100, rescale=False)
    trainer.algorithm.online.head.value.linear.bias.data[1] = 1000
    trainer.algorithm.target.move_toward(trainer.algorithm.online, 1)
    advance(trainer, 400)
    batch = trainer.sampler.spread(300)
    assert set(batch.action.tolist()) == {0, 2}
    assert trainer.algorithm.compute_target(batch).atoms.max() < 20


def test_fused_adam_on_channels_last_weights_equals_plain_adam():
    keys = {"num_envs": 2, "warmup": 10**6, "precision": "float32", "graphs": False, "lr": 2e-4}
    fused, plain = (trainer_for("Breakout", muon=0, **keys) for _ in range(2))
    advance(fused, 40)
    weights = plain.algorithm.online.to(memory_format=torch.contiguous_format).parameters()
    eps = plain.context.hyperparameters.adam_eps
    plain.algorithm.optimizers = [Optimizer(torch.optim.Adam(weights, 2e-4, eps=eps))]
    for _ in range(3):
        batch = fused.sampler.sample(4)
        learn_from(fused, batch)
        learn_from(plain, batch)
    assert not same_weights(fused.algorithm.online, fused.algorithm.target)
    states = (each.algorithm.online.state_dict() for each in (fused, plain))
    torch.testing.assert_close(*states, atol=5e-6, rtol=0)


@pytest.mark.parametrize(
    ("agent", "keys"),
    [(agent, {}) for agent in ("nq_dqn", "c51", "atomic_q", MUNCHAUSEN)]
    + [("qr_dqn", {key: True}) for key in ("double_q", "noisy", "prioritized")],
)
def test_targets_built_for_a_whole_burst_equal_those_built_one_by_one(agent, keys):
    keys |= {"update_every": 2, "updates": 3, "target_every": 6, "epsilon_final": 1}
    together, singly = (trainer_for("Taxi-v4", agent, **keys) for _ in range(2))
    singly.algorithm._targets_at_once = lambda: 1
    assert advance(together, 96) == advance(singly, 96)
    assert together.updates > 24
    torch.testing.assert_close(*(t.algorithm.online.state_dict() for t in (together, singly)))


class Serial:
    """In place of the second thread: its job runs wholly before the updates, or wholly after."""

    def __init__(self, late):
        self.late = late

    def submit(self, job, *arguments):
        future = Future()
        if self.late:
            future.result = lambda: job(*arguments)
        else:
            future.set_result(job(*arguments))
        return future


@pytest.mark.parametrize(
    ("agent", "env", "keys"),
    [
        ("iqn", "CartPole-v1", EVERY_OPTION),
        ("atomic_td", "Taxi-v4", EVERY_OPTION),
        ("nq_dqn", "Breakout", {"batch_size": 4, "num_envs": 8, "epsilon_steps": 0}),
    ],
)
def test_a_threaded_run_equals_a_serial_one_in_either_order(agent, env, keys):
    threaded, *serial = (trainer_for(env, agent, lag=1, replay_size=90, **keys) for _ in range(3))
    episodes = advance(threaded, 160)
    for trainer, late in zip(serial, (False, True), strict=True):
        trainer._second_thread = Serial(late)
        assert advance(trainer, 160) == episodes
        assert same_weights(trainer.algorithm.online, threaded.algorithm.online)
        assert same_weights(trainer.algorithm.acting, threaded.algorithm.acting)
    averaged = threaded.context.hyperparameters.average_over > 1
    assert same_weights(threaded.algorithm.acting, threaded.algorithm.online) is not averaged


def test_a_run_that_is_given_one_core_starts_no_thread_and_learns_the_same():
    with given_cores(1):
        alone = trainer_for("MinAtar/Breakout-v1", lag=1)
    with given_cores(2):
        threaded = trainer_for("MinAtar/Breakout-v1", lag=1)
    alone._second_thread.shutdown()  # so that a job for it would raise
    assert advance(alone, 160) == advance(threaded, 160)
    assert alone.updates > 2
    assert same_weights(alone.algorithm.online, threaded.algorithm.online)


BURSTS = {"update_every": 32, "updates": 11, "batch_size": 256, "target_every": 32, "lag": 0}


@pytest.mark.parametrize(
    ("keys", "threaded"),
    [
        ({}, True),
        ({"update_every": 4, "updates": 5, "target_every": 4}, False),  # a copy within the round
        ({"double_q": True}, False),
        ({"updates": 8}, False),
    ],
)
def test_a_burst_is_prepared_ahead_only_where_that_changes_nothing(keys, threaded):
    with given_cores(1):
        alone = trainer_for("CartPole-v1", **BURSTS | keys)
    with given_cores(2):
        trainer = trainer_for("CartPole-v1", **BURSTS | keys)
    assert advance(trainer, 200) == advance(alone, 200)
    assert trainer.updates == alone.updates > 30
    assert same_weights(trainer.algorithm.online, alone.algorithm.online)
    assert bool(trainer._second_thread._threads) is threaded


def test_a_burst_that_draws_from_torchs_own_stream_stays_in_one_thread():
    with given_cores(2):
        trainer = trainer_for("CartPole-v1", graphs=False, **BURSTS)
    trainer.algorithm.online.backbone.dense.append(torch.nn.Dropout())
    advance(trainer, 96)
    assert trainer.updates == 11
    assert not trainer._second_thread._threads


def test_a_lag_only_delays_the_updates_where_acting_and_targets_ignore_the_weights():
    keys = {"epsilon_final": 1, "target_every": 10**6, "updates": 2}
    prompt, lagging = (trainer_for("CartPole-v1", lag=lag, **keys) for lag in (0, 1))
    advance(prompt, 160)
    advance(lagging, 168)
    assert lagging.updates == prompt.updates == 24
    assert same_weights(lagging.algorithm.online, prompt.algorithm.online)


@pytest.mark.parametrize("lag", [0, 1])
def test_the_running_average_acts_and_is_what_the_target_copies(lag):
    keys = {"average_over": 2, "updates": 1, "target_every": 8, "rescale": False}
    trainer = trainer_for("CartPole-v1", lag=lag, **keys)
    average = parameters_to_vector(trainer.algorithm.online.parameters()).detach()
    advance(trainer, 64 + 8 * lag)
    for update in range(1, 15):
        previous = average
        trainer.round()
        latest = parameters_to_vector(trainer.algorithm.online.parameters()).detach()
        average = previous + (latest - previous) / min(2, 1 + update / 10)
    policy = parameters_to_vector(trainer.algorithm.policy().network.parameters())
    torch.testing.assert_close(policy, average)
    torch.testing.assert_close(
        parameters_to_vector(trainer.algorithm.target.parameters()), previous
    )
    assert not torch.allclose(average, latest, atol=1e-4)


def test_the_strong_presets_epsilon_follows_its_sources_recursion():
    schedule = trainer_for(
        "CartPole-v1", epsilon_schedule="exponential", epsilon_steps=2_000, epsilon_final=0.01
    ).context.schedule
    epsilon = 1.0
    for _ in range(2_200):
        epsilon -= (epsilon - 0.01) / 2_000
    assert schedule.epsilon(schedule.warmup + 2_200) == pytest.approx(epsilon, abs=1e-3)
    assert schedule.epsilon(schedule.warmup - 1) == 1


def test_the_error_priority_is_the_mean_absolute_difference_of_all_pairs():
    keys = {"prioritized": True, "priority": "error", "rescale": False, "tail_level": None}
    trainer = trainer_for("CartPole-v1", **keys)
    advance(trainer, 64)
    algorithm, batch = trainer.algorithm, trainer.sampler.spread(5)
    prediction, target = algorithm.online(batch.observation), algorithm.compute_target(batch)
    pairs = prediction.law(batch.action).atoms[:, :, None] - target.atoms[:, None]
    priority = algorithm.compute_loss(prediction, batch, target).priority
    assert priority.tolist() == pytest.approx(pairs.abs().mean((1, 2)).tolist(), rel=1e-4)
