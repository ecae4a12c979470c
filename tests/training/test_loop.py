import csv
import os
import signal
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nqrl
from nqrl.evaluation.episodes import Evaluation
from nqrl.training import loop
from tests.helpers import EXAMPLE_AGENTS, PLAIN, TINY, Counter, Loop, register, same_weights


def train(env="CartPole-v1", agent="nq_dqn", **keys):
    return nqrl.train(agent, env, **TINY | keys)


def events_of(run):
    return EventAccumulator(str(run), size_guidance={"histograms": 0}).Reload()


def saved_step(run, checkpoint):
    return torch.load(Path(run, f"{checkpoint}.pt"), weights_only=True)["step"]


def test_tensorboard_gets_the_true_values_under_stable_baselines3s_tags():
    events = events_of(
        train(register(Counter, length=4), eval_every=100, lr_schedule="constant", **PLAIN)
    )
    final = {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]}
    assert final.pop("time/fps") > 0
    assert 0 < final.pop("time/saving_share") < 1
    assert final.pop("train/loss") > 0
    assert final == pytest.approx(
        {
            "rollout/ep_rew_mean": 10,
            "rollout/ep_len_mean": 4,
            "rollout/exploration_rate": 1 - 0.98 * 136 / 10_000,
            "train/learning_rate": 1e-3,
            "train/n_updates": 34,
            "train/crossing_rate": 0,
            "eval/mean_reward": 10,
            "eval/mean_ep_length": 4,
            "eval/cvar_0.25": 10,
        }
    )
    assert [point.step for point in events.Scalars("eval/mean_reward")] == [104, 200]
    histogram = events.Histograms("train/predicted_return")[-1].histogram_value
    assert sum(histogram.bucket) == pytest.approx(64)


def test_free_quantiles_do_cross():
    assert events_of(train(agent="qr_dqn")).Scalars("train/crossing_rate")[-1].value > 0.1


def test_the_best_and_the_last_checkpoint_are_kept(monkeypatch):
    scores = iter([1.0, 5.0, 5.0, 2.0, 3.0])
    monkeypatch.setattr(loop, "play", lambda *_, **__: Evaluation([next(scores)], [1], 0, 500, 0))
    run = train(eval_every=40)
    assert (saved_step(run, "best"), saved_step(run, "last")) == (120, 200)
    assert not same_weights(nqrl.load(run).network, nqrl.load(run, "best").network)
    with (run.path / "evaluations.csv").open() as file:
        rows = [(row["step"], row["mean"]) for row in csv.DictReader(file)]
    assert rows == [("40", "1.0"), ("80", "5.0"), ("120", "5.0"), ("160", "2.0"), ("200", "3.0")]


@pytest.mark.parametrize("agent", ["nq_dqn", *EXAMPLE_AGENTS])
def test_the_seed_alone_decides_the_run(agent):
    def weights(**keys):
        file = agent if agent in EXAMPLE_AGENTS else None
        return nqrl.load(train(agent=agent, **keys), agent=file).network

    first = weights()
    assert same_weights(first, weights(eval_every=48, log_every=8))
    assert not same_weights(first, weights(seed=1))


def test_the_saved_config_gives_the_same_run():
    first = train("Pong", num_envs=2, steps=80, noops=7, quantiles=3, lr=1e-5)
    second = nqrl.train(config=first.config_file)
    assert second.config_file.read_text() == first.config_file.read_text()
    assert same_weights(nqrl.load(first).network, nqrl.load(second).network)


def test_training_leaves_torchs_stream_threads_and_signals_as_they_were():
    def state():
        return torch.get_rng_state().tolist(), torch.get_num_threads(), signal.getsignal(2)

    before = state()
    train(threads=2)
    assert state() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("at_call", "saved"), [(100, 104), (125, 120)], ids=["round", "evaluation"]
)
def test_an_interrupt_saves_between_rounds(number, at_call, saved):
    calls = []

    def reward(rng):
        calls.append(None)
        if len(calls) == at_call:
            os.kill(os.getpid(), number)
        return 0.0

    with pytest.raises(KeyboardInterrupt):
        train(register(Loop, reward=reward), out="run", eval_every=120)
    assert saved_step("run", "last") == saved
    assert len(calls) < at_call + 8


def test_a_loss_that_diverges_stops_the_run_and_keeps_the_last_good_checkpoint():
    rewards = iter([1.0] * 120 + [3e38] * 1000)  # finite, though their sums are not
    env = register(Loop, reward=lambda rng: next(rewards))
    with pytest.raises(nqrl.InputError, match="not finite at step 128"):
        train(env, out="run", checkpoint_every=40, batch_size=256, n_step=1)
    assert saved_step("run", "last") == 120


def test_runs_go_under_their_environment_and_never_share_a_folder(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "TIME")
    runs = [train("MinAtar/Breakout", steps=16, seed=3).path.as_posix() for _ in range(2)]
    assert runs == [f"runs/MinAtar-Breakout-v1/nq_dqn-3-TIME{end}" for end in ("", "-2")]
