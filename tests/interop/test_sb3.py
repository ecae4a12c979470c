import io
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import QRDQN
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack

import nqrl
from nqrl.cli import main
from nqrl.interop import sb3
from tests.helpers import Noise, register

SMALL = {"buffer_size": 200, "learning_starts": 16, "batch_size": 8, "device": "cpu", "seed": 0}
IMAGE = spaces.Box(0, 255, (40, 44, 3), np.uint8)
PARTS = spaces.Dict(b=spaces.Box(0, 255, (3,), np.uint8), a=spaces.MultiDiscrete([2, 3]))


def quantiles(model, observations):
    """[batch, action, quantile]"""
    with torch.no_grad():
        return model.quantile_net(model.policy.obs_to_tensor(observations)[0]).mT.numpy()


def imported(model, env):
    model.save("model.zip")
    assert main(["import", "model.zip", "--env", env, "--out", "run"]) == 0
    return nqrl.load("run")


@pytest.mark.parametrize(
    ("kind", "env", "network"),
    [
        ("MlpPolicy", "CartPole-v1", {"activation_fn": torch.nn.ReLU}),
        ("MlpPolicy", "FrozenLake-v1", {"net_arch": []}),
        ("CnnPolicy", IMAGE, {"net_arch": [8], "n_quantiles": 5}),
        ("MultiInputPolicy", PARTS, {}),
    ],
)
def test_an_imported_model_has_the_same_quantiles(kind, env, network):
    env = env if isinstance(env, str) else register(Noise, 9, observations=env)
    model = QRDQN(kind, env, policy_kwargs=network, **SMALL).learn(40)
    seen = make_vec_env(env, 5, seed=1).reset()
    law = imported(model, env).distribution(seen)
    np.testing.assert_allclose(law.atoms, quantiles(model, seen), atol=1e-5, rtol=1e-6)


def test_an_atari_model_is_imported_and_reads_sb3_s_own_frames():
    games = VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4", 2, seed=0), 4)
    model, seen = QRDQN("CnnPolicy", games, **SMALL), games.reset()
    policy = imported(model, "PongNoFrameskip-v4")
    np.testing.assert_allclose(policy.distribution(seen).atoms, quantiles(model, seen), atol=1e-5)


def test_a_loaded_policy_scores_as_its_model_does_in_evaluate_policy(capsys):
    model = QRDQN("MlpPolicy", "CartPole-v1", **SMALL).learn(100)
    ours, theirs = (
        evaluate_policy(x, make_vec_env("CartPole-v1", 3, seed=4), 6, return_episode_rewards=True)
        for x in (imported(model, "CartPole-v1"), model)
    )
    assert ours == theirs
    assert main(["evaluate", "run", "--episodes", "2"]) == 0
    assert main(["train", "--resume", "run"]) == 2
    assert "was imported" in capsys.readouterr().err


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def trapped():
    QRDQN("MlpPolicy", "CartPole-v1", **SMALL).save("clean.zip")
    torch.save(Trap(), weights := io.BytesIO())
    with zipfile.ZipFile("clean.zip") as clean, zipfile.ZipFile("model.zip", "w") as model:
        model.writestr("data", clean.read("data"))
        model.writestr("policy.pth", weights.getvalue())


def saved(kind=QRDQN, policy="MlpPolicy", env="CartPole-v1", **network):
    return lambda: kind(policy, env, policy_kwargs=network, **SMALL).save("model.zip")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: None, "cannot read model.zip"),
        (lambda: Path("model.zip").write_text("text"), "is no Stable-Baselines3 model"),
        (trapped, "of plain weights"),
        (saved(DQN), "is no QRDQN"),
        (saved(activation_fn=torch.nn.Tanh), "only ReLU"),
        (saved(policy=sb3.NonCrossingMlpPolicy), "only the networks of"),
        (saved(env="Acrobot-v1"), "not this environment's"),
    ],
)
def test_what_cannot_be_imported_is_refused_and_runs_no_code(make, message, capsys):
    make()
    assert main(["import", "model.zip", "--env", "CartPole-v1", "--out", "run"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("run").exists()
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("policy", "space"),
    [
        (sb3.NonCrossingMlpPolicy, spaces.Box(-1, 1, (3,))),
        (sb3.NonCrossingCnnPolicy, IMAGE),
        (sb3.NonCrossingMultiInputPolicy, PARTS),
    ],
)
def test_our_head_learns_in_their_qrdqn_and_never_crosses(policy, space):
    env = gym.wrappers.TimeLimit(Noise(space), 1)  # action 1 pays 1, and action 0 nothing
    network = {"n_quantiles": 7}
    model = QRDQN(policy, env, 1e-3, gamma=0, train_freq=1, policy_kwargs=network, **SMALL)
    model.learn(120).save("model.zip")
    learned = quantiles(QRDQN.load("model.zip"), env.reset(seed=0)[0])[0]
    assert (np.diff(learned) >= 0).all()
    assert learned[1].mean() > learned[0].mean() + 0.3
