"""Policies for the risk of a whole episode, against exact answers."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import nqrl
from nqrl.cli import main
from nqrl.config.resolving import read_config, resolve
from nqrl.io.events import read_scalars
from nqrl.tabular import EpisodeRisk, Objective, bets
from tests.helpers import ROOT, TINY, Noise, advance, register, trainer_for

BETS = str(ROOT / "envs/bets.py")
QUICK = {"steps": 40_000, "num_envs": 32, "hidden": [32, 32], "lr": 6e-3, "update_every": 32}
QUICK |= {"batch_size": 256, "target_every": 640, "progress": False, "log_every": 20_000}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Three bets, for the level 0.5. Its optimum of 0.91 needs the rewards so far."""
    keys = {"env_kwargs": {"days": 3}, "eval_every": 120_000, "epsilon_final": 0.3}
    # Every level is judged, and some thresholds are rare, so it needs more than `QUICK` gives.
    keys |= {"steps": 120_000, "replay_size": 120_000, "update_every": 16}
    keys |= {"hidden": [128, 128], "lr": 2e-3}
    out = tmp_path_factory.mktemp("risk") / "run"
    return nqrl.train("nq_dqn", "bets", risk="cvar:0.5", out=out, **QUICK | keys)


def episode(policy, env, seed):
    """Its rewards, with the state at each step."""
    (observation, _), state, rewards, states = env.reset(seed=seed), None, [], []
    ended = False
    while not ended:
        past = {"reward": rewards[-1]} if rewards else {"episode_start": True}
        action, state = policy.predict(observation, state, **past)
        observation, reward, terminated, truncated, _ = env.step(action)
        rewards.append(reward)
        states.append(state)
        ended = terminated or truncated
    return rewards, states


@pytest.mark.parametrize("level", [0.25, 0.5, 0.75, 1])
def test_one_run_comes_near_the_optimum_at_every_level_and_promises_what_it_gives(trained, level):
    exact, policy = EpisodeRisk(bets(days=3), 3), nqrl.load(trained, risk=f"cvar:{level}")

    def act(step, state, so_far):
        last = np.stack([np.full(len(state), policy.threshold), np.full(len(state), step - 1)], 1)
        return policy.predict(state, {"situation": last}, reward=so_far)[0]

    achieved = exact.returns(act).cvar(level)
    assert achieved == pytest.approx(exact.solve(Objective(level)).cvar, abs=0.2)
    assert policy.promise.cvar == pytest.approx(achieved, abs=0.5)


def test_training_on_a_known_mdp_logs_its_distance_from_the_optimum(trained):
    logged = read_scalars(trained.path)
    cvar, gap = (logged[f"exact/{name}"][-1, -1] for name in ("cvar", "gap"))
    played = nqrl.evaluate(trained, episodes=2000)
    assert played.cvar(0.5) == pytest.approx(cvar, abs=0.2)
    assert cvar + gap == pytest.approx(EpisodeRisk(bets(days=3), 3).solve(Objective(0.5)).cvar)


def test_the_frontier_trades_the_mean_for_the_cvar(trained, capsys):
    flags = ["--levels", "0.25 1", "--cvar-level", "0.25", "--episodes", "600", "--out", "f.png"]
    assert main(["frontier", str(trained), *flags, "--json"]) == 0
    careful, bold = json.loads(capsys.readouterr().out)["points"]
    assert careful["cvar"]["interval"][0] > bold["cvar"]["interval"][1]
    assert careful["mean"]["interval"][1] < bold["mean"]["interval"][0] < 3.6
    assert bold["mean"]["predicted"] == pytest.approx(3.6, abs=0.4)
    assert len(Path("f.csv").read_text().splitlines()) == 5
    assert main(["frontier", str(trained), *flags]) == 2  # and nothing is overwritten


def test_the_calibration_and_the_distribution_follow_the_threshold(trained):
    policy = nqrl.load(trained, risk="cvar:1")
    _, states = episode(policy, policy.make_env(), seed=0)
    assert policy.distribution(2, state=states[2])[3].mean() == pytest.approx(1.2, abs=0.3)
    mean = nqrl.measure_calibration(trained, risk="mean", episodes=5000)[0].start[0]
    assert mean.predicted == pytest.approx(mean.observed, abs=0.5)


def test_an_export_plays_as_the_policy_does(trained):
    policy = nqrl.load(trained)
    nqrl.export(policy, "policy.pt2")
    program, env = torch.export.load("policy.pt2").module(), policy.make_env()
    for seed in range(4):
        rewards, states = episode(policy, env, seed)
        out = {"next_state": torch.full((1, 2), torch.nan)}
        for day, last in enumerate([0.0, *rewards[:-1]]):
            given = (
                torch.tensor([day]),
                out["next_state"],
                torch.tensor([last]),
                torch.tensor([not day]),
            )
            out = program(*given)
            assert out["action"].item() == abs(rewards[day])
            np.testing.assert_allclose(out["next_state"], states[day]["situation"], atol=1e-5)
        assert out["next_state"][0, 0] == pytest.approx(
            policy.threshold - sum(rewards[:2]), abs=1e-5
        )


def test_predict_says_what_it_lacks(trained):
    policy = nqrl.load(trained)
    _, state = policy.predict(0, episode_start=True)
    for given, message in (
        ({}, "pass episode_start=True"),
        ({"state": state}, "as `reward`"),
        ({"state": state, "reward": [1, 2]}, "one reward"),
        ({"state": state, "reward": np.nan}, "NaN"),
        ({"state": (1, 2), "reward": 1}, "the `state` that predict returned"),
    ):
        with pytest.raises(nqrl.InputError, match=message):
            policy.predict(1, **given)


def test_a_run_refuses_a_risk_that_it_did_not_learn(trained):
    plain = nqrl.train("nq_dqn", "CartPole-v1", **TINY | {"steps": 8})
    for run, risk, message in (
        (trained, "mean-cvar:0.5,0.5", "weighs the mean otherwise"),
        (trained, "step-cvar:0.5", "cannot play for step-cvar:0.5, step by step"),
        (plain, "cvar:0.5", "use step-cvar"),
    ):
        with pytest.raises(nqrl.InputError, match=message):
            nqrl.load(run, risk=risk)
    with pytest.raises(nqrl.InputError, match="has no frontier"):
        nqrl.frontier(plain)
    with pytest.raises(nqrl.InputError, match="follows an episode's rewards"):
        nqrl.train("nq_dqn", "bets", env_kwargs={"days": 3}, policy=trained)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent dqn", "dqn cannot play for the risk of a whole episode"),
        ("--agent nq_dqn --n-step 3", "n_step would have no effect"),
        ("--agent nq_dqn --clip-rewards", "needs all of its rewards"),
    ],
)
def test_training_refuses_what_would_bend_the_episodes_return(flags, message, capsys):
    assert main(["train", "--env", "CartPole", "--risk", "cvar:0.5", *flags.split()]) == 2
    assert message in capsys.readouterr().err


class Gamble(gym.Env):
    """It never ends by itself, and shows nothing. A stake of 0 to 1 wins or loses that much."""

    observation_space = spaces.Discrete(1)

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(0, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, np.sum(action) * self.np_random.choice([1, -1], p=[0.8, 0.2]), False, False, {}


@pytest.mark.parametrize(
    ("agent", "risk", "best"),
    [("c51", "cvar:0.1", 0), ("nq_dqn", "mean-cvar:0.1,0.2", 1.2), ("nq_tqc", "cvar:0.1", 0)],
)
def test_a_time_limit_ends_the_episode_and_a_mixture_weighs_the_mean(agent, risk, best):
    """Over two steps, always staking has a mean of 1.2 and a CVaR of −0.8."""
    env = register(Gamble, max_episode_steps=2, continuous=agent == "nq_tqc")
    keys = {"steps": 16_000, "eval_every": 0, "update_every": 16, "target_every": 160}
    run = nqrl.train(agent, env, risk=risk, **QUICK | keys)
    played, promise = nqrl.evaluate(run, episodes=1000), nqrl.load(run).promise
    assert played.cvar(0.1) == pytest.approx(-0.8 if best else 0, abs=0.25)
    assert promise.mean == pytest.approx(played.mean, abs=0.2)
    assert played.mean > best - 0.15
    assert nqrl.load(run, risk=risk.replace("0.1", "1") if not best else risk).promise.mean > 0.9


@pytest.mark.parametrize("agent", ["nq_dqn", "nq_tqc"])
def test_it_learns_alike_in_any_unit(agent):
    found = []
    for unit in (2.0**-10, 2.0**10):
        keys = {"env_kwargs": {"unit": unit, "continuous": agent == "nq_tqc"}, "graphs": False}
        advance(trainer := trainer_for(BETS, agent, risk="cvar:0.25", **keys), 200)
        found.append(trainer.policy().table / unit)
    np.testing.assert_allclose(*found, rtol=0.02, atol=0.02)


@pytest.mark.parametrize(
    ("agent", "env", "keys"),
    [
        (
            "nq_dqn",
            "Taxi-v4",
            {"prioritized": True, "double_q": True, "max_episode_steps": 9, "gamma": 0.9},
        ),
        ("iqn", register(Noise, 9, observations=spaces.Box(0, 255, (1, 40, 40), np.uint8)), {}),
        ("nq_tqc", "Pendulum-v1", {"max_episode_steps": 9}),
    ],
)
def test_it_resumes_bit_for_bit_with_masks_images_and_an_actor(agent, env, keys):
    check = nqrl.check_agent(agent, env, risk="cvar:0.25", batch_size=16, **keys)
    assert check.ok, check


def test_the_discount_is_one_unless_it_is_given():
    def gamma(env, **keys):
        return resolve({"agent": "nq_dqn", "env": env, "risk": "cvar:0.1"} | keys).settings.gamma

    assert (gamma("CartPole"), gamma("CartPole", gamma=0.9), gamma("chain")) == (1, 0.9, 0.9)


def test_a_config_of_an_earlier_release_keeps_its_step_by_step_rule():
    stored = (ROOT / "tests/stored/run-2/config.yaml").read_text()
    for text in (stored.replace("risk: mean", "risk: cvar:0.25"), "{format: 1, risk: 'cvar:0.25'}"):
        Path("old.yaml").write_text(text)
        assert read_config(Path("old.yaml"))["risk"] == "step-cvar:0.25"
