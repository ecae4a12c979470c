"""Values other than the evaluation's score, in a report and in a DataFrame."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nqrl
from nqrl.io.events import EventReader, read_scalars
from nqrl.runs.evaluations import Evaluations
from tests.experiments.report.helpers import fake, finals, log, reported, table
from tests.helpers import ROOT, TINY, same_weights

pytestmark = pytest.mark.usefixtures("charts")


def logging(tag, **values):
    for agent, each in values.items():
        fake(f"runs/{agent}", [0] * len(each), agent=agent, env="ALE/Breakout-v5")
        log(f"runs/{agent}", tag, each)


@pytest.mark.parametrize(
    ("tag", "words", "normalised", "first"),
    [
        ("exact/w1", [], [0.75, 1], "b"),
        ("mine/x", ["--better", "lower"], [0.75, 1], "b"),
        ("mine/x", ["--better", "higher"], [0.25, 0], "a"),
        ("eval/success_rate", [], [0.4, 0.2], "a"),
        ("rollout/ep_rew_mean", [], [-1.3 / 28.8, -1.5 / 28.8], "a"),  # random is 1.7, human 30.5
    ],
)
def test_a_value_is_ranked_its_own_way_and_only_a_score_against_a_human(
    tag, words, normalised, first
):
    logging(tag, a=[1, 0.4], b=[1, 0.2])
    assert reported("runs", "--tag", tag, *words) == 0
    assert finals("score", "seconds") == ["0.4 4.0", "0.2 4.0"]
    assert [*map(float, finals("normalised"))] == pytest.approx(normalised, abs=1e-6)
    assert [(x["first"], x["probability"]) for x in table("improvement.csv")] == [(first, "1.0")]


def test_a_value_that_some_lack_and_with_no_better_side_is_drawn_and_not_ranked(capsys, charts):
    logging("train/loss", a=[1, 1, 1])
    logging("mine/x", b=[1, np.nan, 3e-7])
    assert reported("runs", "--tag", "mine/x") == 0
    assert finals("method", "normalised") == ["b "]
    assert "3e-07 (1)" in Path("out/table.tex").read_text()
    assert not Path("out/aggregates.csv").exists()
    assert charts[0].legend["b"]["color"] == "#d55e00"  # as in a report that has both
    warned = capsys.readouterr().err
    for text in ("it has no mine/x: a\n", "not finite at step 200", "give --better"):
        assert text in warned


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--tag", "loss"], "the nearest are train/loss\n"),
        (["--tag", "trian/los"], "the nearest are train/loss\n"),
        (["--tag", "zzz"], "use eval/mean_reward, time/fps, train/loss\n"),
        (["--better", "lower"], "always better"),
        (["--tag", "train/loss", "--baselines", "b.yaml"], "is no score"),
    ],
)
def test_a_tag_that_cannot_be_reported_gets_one_line(words, message, capsys):
    logging("train/loss", a=[1])
    assert reported("runs", *words) == 2
    (line,) = capsys.readouterr().err.splitlines(keepends=True)
    assert message in line


def test_a_later_start_replaces_what_it_repeats_whatever_the_clocks_said():
    log(".", "x", [20], after=100)
    log(".", "x", [0.1, 2, 3])
    assert read_scalars(Path())["x"].tolist() == [[100, 200], [0.1, 20]]


def test_a_record_that_is_being_written_is_left_out_and_a_damaged_one_is_refused():
    log(".", "x", [1, 2])
    (path,) = Path().glob("events*")
    path.write_bytes(data := path.read_bytes()[:-5])
    assert read_scalars(Path())["x"].tolist() == [[100], [1]]
    path.write_bytes(data.replace(np.float32(1).tobytes(), np.float32(4).tobytes()))
    with pytest.raises(nqrl.InputError, match="damaged"):
        read_scalars(Path())


def test_a_reader_that_follows_a_run_gives_each_whole_point_once_and_refuses_damage():
    log(".", "x", [1, 2, 3])
    (path,), reader = Path().glob("events*"), EventReader(Path())
    data = path.read_bytes()
    for end, points in ((len(data) - 100, [(100, 1)]), (len(data) - 5, [(200, 2)])):
        path.write_bytes(data[:end])
        assert [(step, x) for step, tag, x in reader.new() if tag == "x"] == points
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(nqrl.InputError, match="damaged"):
        list(reader.new())


def test_the_curves_of_a_resumed_run_are_tensorboard_s_and_can_be_reported_again():
    run = nqrl.train("dqn", "CartPole-v1", seed=3, **TINY | {"eval_every": 100})
    nqrl.train(resume=run, steps=280)
    frame, board = nqrl.curves(run), EventAccumulator(str(run)).Reload()
    assert [*frame] == ["method", "env", "seed", "step", "tag", "value"]
    assert frame.iloc[0, :3].tolist() == ["dqn", "CartPole-v1", 3]
    assert set(frame.tag) == set(board.Tags()["scalars"])
    for tag, rows in frame.groupby("tag"):
        expected = [(x.step, x.value) for x in board.Scalars(tag)]
        np.testing.assert_allclose(rows[["step", "value"]], expected, rtol=1e-6)
    losses = nqrl.curves("runs", tags="train/loss")
    assert (set(losses.tag), losses.step.max()) == ({"train/loss"}, 280)
    frame.to_csv("all.csv")
    with pytest.warns(UserWarning, match="fewer than 3 seeds"):
        page = nqrl.report(scores="all.csv", tag="train/loss", out="out")
    assert (page, float(*finals("score"))) == (Path("out/index.html"), losses.value.iloc[-1])


def test_an_evaluation_logs_its_cvar_and_if_asked_its_calibration_without_changing_the_run():
    keys = TINY | {"eval_every": 100}
    plain = nqrl.train("nq_dqn", "CartPole-v1", **keys)
    run = nqrl.train("nq_dqn", "CartPole-v1", eval_calibration=True, **keys)
    assert same_weights(nqrl.load(plain).network, nqrl.load(run).network)
    assert "eval/calibration_error" not in set(nqrl.curves(plain).tag)
    last = nqrl.curves(run).groupby("tag").value.last()
    score = Evaluations(run.path).scores()[-1]  # of two episodes, so the worse is one std below
    assert last["eval/cvar_0.25"] == pytest.approx(score.mean - score.std)
    # Each episode of this task is the same, so the saved run must give the last value again.
    lake = {"env_kwargs": {"is_slippery": False}, "max_episode_steps": 10}
    fixed = nqrl.train("qr_dqn", "FrozenLake-v1", eval_calibration=True, **keys | lake)
    error = nqrl.curves(fixed, tags="eval/calibration_error").value.iloc[-1]
    assert 0 < error < 0.5
    assert error == pytest.approx(nqrl.measure_calibration(fixed, episodes=2)[0].error)
    with pytest.warns(UserWarning, match="no calibration is logged"):
        nqrl.train("one_step_dqn", "CartPole-v1", eval_calibration=True, **keys)


def test_curves_include_unfinished_runs_and_name_those_that_they_cannot_read():
    fake("runs/a", [1, 2], steps=900)
    with pytest.warns(UserWarning, match="skipped: gone"):
        assert nqrl.curves(["runs", "gone"]).value.tolist() == [1, 2]
    with pytest.raises(nqrl.InputError, match="gone does not exist"):
        nqrl.curves("gone")
    with pytest.raises(nqrl.InputError, match="nearest are eval/mean_reward"):
        nqrl.curves("runs", tags=["reward"])


def test_importing_nqrl_and_its_command_loads_no_pandas():
    code = "import sys, nqrl.cli; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
