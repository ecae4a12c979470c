"""Other tools' scores, and the published ones."""

from collections import OrderedDict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor

from nqrl.experiments.report import published, tasks
from tests.experiments.report.helpers import fake, finals, log, reported, scores_file, table

pytestmark = pytest.mark.usefixtures("charts")
PONG = {"agent": "dqn", "env": "ALE/Pong-v5", "sticky_actions": 0.25}


def evaluations(folder, score=1.0, **arrays):
    Path(folder).mkdir(parents=True)
    np.savez(f"{folder}/evaluations", **{"timesteps": [100], "results": [[score]]} | arrays)


def test_files_of_scores_alone_are_sorted_averaged_and_normalised(charts):
    scores_file("a.csv", "x,Breakout,1,200,30.5", "x,Breakout,1,100,4", "x,Breakout,0,100,2")
    Path("b.csv").write_text("Mine\n\nScore;Step;Seed;Env;Method\n16,1;2e2;7.0;breakout;y\n")
    assert reported("--scores", "a.csv", "--scores", "b.csv", "./a.csv", "--until", "200") == 0
    assert finals("method", "task", "seed", "seconds", "normalised") == [
        "x Breakout 1  1.0",
        "y Breakout 7  0.5",
    ]
    assert [row["mean"] for row in table("steps.csv")] == ["4.0", "30.5", "16.1"]
    assert not Path("out/seconds.csv").exists()
    assert "seed 0) has scores from step 100 to 100" in Path("out/index.html").read_text()


@pytest.mark.parametrize(
    ("env", "task"),
    [
        *((x, "MsPacman") for x in ("ms_pacman", "Ms. Pacman", "MsPacmanNoFrameskip-v4")),
        *((x, "MsPacman") for x in ("ALE/MsPacman-v5", "ALE-MsPacman-v5", "MsPacman-v5")),
        *((x, "CartPole-v1") for x in ("cartpole", "Cartpole-V1")),
        ("blackjack", "Blackjack-v1"),
        *((x, x) for x in ("CartPole-v0", "MinAtar/Breakout-v1", "Pong-ram-v5", "w-1.5", "Lake")),
    ],
)
def test_an_id_joins_a_task_only_if_it_is_another_spelling_of_it(env, task):
    ours = ("CartPole-v1", "Blackjack-v1", "w-15", "Lake-v0", "Lake-v1")
    assert tasks.task_of(env, {x: x for x in ours}) == task


def test_another_protocol_length_or_meaning_of_a_name_is_never_silent(capsys):
    fake("runs/a", [1, 2], **PONG)
    scores_file("sb3.csv", *(f"dqn,PongNoFrameskip-v4,0,{x},{x}" for x in (99, 199, 400)))
    assert reported("runs", "--scores", "sb3.csv") == 0
    assert finals("method", "task", "score") == ["dqn Pong 2.0", "dqn (sb3) Pong 199.0"]
    warned = capsys.readouterr().err
    assert "one task: ALE/Pong-v5 = PongNoFrameskip-v4" in warned
    assert "sticky_actions is 0.25 for dqn on ALE/Pong-v5, 0 for dqn (sb3)" in warned
    assert "scored where the shortest ends: on Pong, at step 199" in warned
    Path("out").rename("first")
    assert reported("runs", "--scores", "sb3.csv", "--until", "200") == 0
    assert finals("score") == ["2.0", "199.0"]
    assert "shortest" not in capsys.readouterr().err


def test_repeated_rows_and_runs_count_once_and_gaps_are_named(capsys):
    scores_file("a.csv", "x,E,0,1,5", "x,E,0,1,5.0", "x,E,0,2,-", "x,E,0,3,", "y,E,0,1,1")
    scores_file("b.csv", "x,E,0,1,5", "x,E,1,1,6", "y,E,0,1,2")
    assert reported("--scores", "a.csv", "b.csv") == 0
    assert finals("method", "seed", "score") == ["x 0 5.0", "x 1 6.0", "y (a) 0 1.0", "y (b) 0 2.0"]
    warned = capsys.readouterr().err
    assert "no score, and are left out: 4, 5" in warned
    assert "count once: 3" in warned
    assert "the seeds of x in a.csv, b.csv count as one method" in warned


@pytest.mark.parametrize("lost", ["NaN", ""])
def test_seeds_that_end_in_nan_count_against_their_method(lost):
    frail = [f"frail,E,{seed},2,{lost if seed else 9}" for seed in range(5)]
    others = (("frail", 1, 8), ("sound", 1, 1), ("sound", 2, 5))
    rows = [f"{name},E,{seed},{step},{x}" for name, step, x in others for seed in range(5)]
    scores_file("a.csv", *frail, *rows)
    assert reported("--scores", "a.csv") == 0
    assert finals("method", "score")[:5] == ["frail 9.0"] + ["frail 1.0"] * 4
    assert [*table("improvement.csv")[0].values()][:3] == ["sound", "frail", "0.8"]


def test_two_files_that_tie_on_one_seed_and_differ_on_another_keep_all_their_runs():
    scores_file("a.csv", "x,E,0,1,500", "x,E,1,1,400")
    scores_file("b.csv", "x,E,0,1,500", "x,E,1,1,100")
    assert reported("--scores", "a.csv", "b.csv") == 0
    assert sorted(finals("method", "seed")) == ["x (a) 0", "x (a) 1", "x (b) 0", "x (b) 1"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["x,E,0,1,5", "x,E,0,1,6"], "rows 2 and 3 are two scores"),
        (["x,Pong-v5,0,1,5", "x,PongNoFrameskip-v4,1,1,6"], "spell the id one way"),
        (["x,E,,1,5"], "'seed', row 2 is empty"),
        (["x,E,0,0.5,5"], "whole number of agent steps"),
        (["x,E,0,1,good"], "write a number"),
        (["x,E,0,1,"], "no number in its column"),
    ],
)
def test_an_ambiguous_file_of_scores_is_refused(rows, message, capsys):
    scores_file("s.csv", *rows)
    assert reported("--scores", "s.csv") == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.filterwarnings("ignore")
def test_what_eval_callback_wrote_is_read_with_its_own_means():
    env, folder = Monitor(gym.make("CartPole-v1")), "logs/dqn_CartPole-v1_seed3"
    callback = EvalCallback(env, None, None, 4, 20, folder, deterministic=False, verbose=0)
    DQN("MlpPolicy", "CartPole-v1", buffer_size=100, seed=3).learn(40, callback)
    assert reported("--scores", "logs") == 0
    assert finals("method", "task", "seed", "steps") == ["dqn CartPole-v1 3 40"]
    assert float(*finals("score")) == callback.last_mean_reward
    Path("out").rename("first")
    assert reported("--scores", "logs", "--tag", "eval/cvar_0.25") == 0
    assert float(*finals("score")) == min(callback.evaluations_results[-1])


@pytest.mark.parametrize(
    ("folder", "given", "read"),
    [
        ("logs/ppo/Acrobot-v1_2", "logs", "ppo Acrobot-v1 2"),
        ("logs/ppo/Acrobot-v1_2", "logs/ppo/Acrobot-v1_2/evaluations.npz", "ppo Acrobot-v1 2"),
        ("logs/ppo/ALE-Pong-v5/7", "logs", "ppo Pong 7"),
        ("logs/Pong/qr-dqn/seed-4", "logs", "qr-dqn Pong 4"),
        ("logs/ppo/Mine-v0_1", "logs", "ppo Mine-v0 1"),
        ("logs/ppo/Acrobot/1", "logs", "ppo Acrobot 1"),
        ("logs/ppo/Acrobot-v1/seed_5/eval", "logs", "ppo eval Acrobot-v1 5"),
        ("logs/ppo_seed5/Acrobot-v1", "logs", "ppo Acrobot-v1 5"),
        ("logs/lr_1e-3", "logs", "lr_1e-3 CartPole-v1 0"),
        ("ppo", "ppo", "ppo CartPole-v1 0"),
    ],
)
def test_folders_give_the_method_the_environment_and_the_seed(folder, given, read, capsys):
    fake("runs/a", [1], env="CartPole-v1")
    evaluations(folder)
    assert reported("runs", "--scores", given) == 0
    assert finals("method", "task", "seed")[-1] == read
    assert "by the names of its folders" in capsys.readouterr().err


def test_rl_zoo_s_runs_have_their_own_seeds_and_differ_by_their_hyperparameters():
    for number, (seed, rate) in enumerate([(11, 0.1), (12, 0.1), (11, 0.2)], 1):
        evaluations(folder := f"logs/dqn/ALE-Pong-v5_{number}")
        Path(folder, "ALE-Pong-v5").mkdir()
        arguments = {"algo": "dqn", "env": "ALE/Pong-v5", "seed": seed, "other": Path.cwd}
        for name, pairs in {"args": arguments, "config": {"learning_rate": rate}}.items():
            Path(folder, f"ALE-Pong-v5/{name}.yml").write_text(yaml.dump(OrderedDict(pairs)))
    assert reported("--scores", "logs") == 0
    assert finals("method", "seed") == [
        f"dqn learning_rate={x}" for x in ("0.1 11", "0.1 12", "0.2 11")
    ]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"results": np.array([Trap()])}, "no .npz of plain arrays"),
        ({"timesteps": [1, 2]}, "no timesteps with results"),
        ({"timesteps": [2, 1], "results": [[1], [1]]}, "several trainings"),
        ({}, "named for its environment"),
    ],
)
def test_a_pickled_or_unclear_npz_is_refused(arrays, message, capsys):
    evaluations("logs", **arrays)
    assert reported("--scores", "logs") == 2
    assert message in capsys.readouterr().err
    assert not Path("sprung").exists()


def test_dopamine_is_drawn_at_equal_frames_with_no_interval_and_no_rank(capsys, charts):
    keys = PONG | {"env": "BreakoutNoFrameskip-v4", "sticky_actions": 0, "life_loss": True}
    fake("runs/a", [1], **keys | {"steps": 600_000, "eval_epsilon": 0.05, "epsilon_final": 0.01})
    Path("runs/a/evaluations.csv").write_text(
        "step,seconds,mean,std,cut\n0,0,0,0,0\n600000,1,6,0,0"
    )
    assert reported("runs", "--published", "qr_dqn") == 0
    name = "QR-DQN (Dopamine)"
    lines = Path(published.__file__).with_name("dopamine.csv").read_text().splitlines()
    first, second = next(x for x in lines if "breakout,nature,QR" in x).split(",")[4:6]
    assert [[*row.values()][2:] for row in table("steps.csv") if row["method"] == name] == [
        ["250000.0", first, "", ""],
        ["500000.0", second, "", ""],
    ]
    assert table("published.csv") == [
        {"task": "Breakout", "steps": "500000", "frames": "2000000", "dqn": "5.0", name: second}
    ]
    assert [*charts[0].legend] == ["dqn", name]
    assert {row["method"] for row in table("aggregates.csv")} == {"dqn"}
    warned = capsys.readouterr().err
    for text in ("sticky_actions is 0", "life_loss is True", "epsilon is 0.05", "are evaluations"):
        assert text in warned

    Path("out").rename("first")
    log("runs/a", "rollout/ep_rew_mean", [1, 2], every=300_000)
    assert reported("runs", "--published", "--tag", "rollout/ep_rew_mean") == 0
    warned = capsys.readouterr().err
    assert "epsilon" not in warned
    assert "evaluations" not in warned


def test_the_aggregates_are_drawn_against_frames_and_hours_beside_the_published_ones(charts):
    ends = {"Breakout": (1.7, 30.5), "Pong": (-20.7, 14.6), "Qbert": (163.9, 13455)}
    for (game, (random, human)), share in zip(ends.items(), (0.2, 0.4, 1.2), strict=True):
        fake(f"runs/{game}", [1], **PONG | {"env": f"ALE/{game}-v5", "steps": 500_000})
        Path(f"runs/{game}/evaluations.csv").write_text(
            f"step,seconds,mean,std,cut\n250000,900,{random},0,0\n"
            f"500000,{3000 * share},{random + share * (human - random)},0,0"
        )
    assert reported("runs", "--published", "bbf", "IQN") == 0

    def curve(file, statistic, method):
        rows = (x for x in table(file) if (x["statistic"], x["method"]) == (statistic, method))
        return np.array([[*row.values()][2:4] for row in rows], float)

    ours = curve("aggregates_steps.csv", "median", "dqn")
    assert ours == pytest.approx(np.array([[1e6, 0], [2e6, 0.4]]))
    ours = curve("aggregates_hours.csv", "mean", "dqn")
    assert ours == pytest.approx(np.array([[0.25, 0], [0.5, 0.6]]))
    last = {row["task"]: float(row["BBF"]) for row in table("published.csv")}
    assert round(last["Qbert"]) == 12_189
    mean = np.mean([(last[game] - low) / (high - low) for game, (low, high) in ends.items()])
    assert curve("aggregates_hours.csv", "mean", "BBF")[-1] == pytest.approx([12, mean])
    assert [[*chart.legend] for chart in charts[-2:]] == [
        ["dqn", "BBF", "IQN (Dopamine)"],
        ["dqn", "BBF"],
    ]


@pytest.mark.parametrize(
    ("env", "words", "status", "message"),
    [
        ("CartPole-v1", [], 2, "no run is on Atari"),
        ("ALE/Pong-v5", ["--tag", "train/loss"], 2, "has scores, and not train/loss"),
        ("ALE/Pong-v5", ["Rainbo"], 2, "did you mean 'Rainbow'"),
        ("ALE/Pong-v5", [], 0, "no published score on Pong"),
    ],
)
def test_published_says_when_it_has_nothing_to_draw(env, words, status, message, capsys):
    fake("runs/a", [1], env=env)
    log("runs/a", "train/loss", [1])
    assert reported("runs", "--published", *words) == status
    assert message in capsys.readouterr().err
