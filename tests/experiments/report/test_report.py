import errno
import itertools
import os
from html.parser import HTMLParser
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import nqrl
from nqrl.cli import main
from nqrl.experiments.report import statistics, writing
from nqrl.experiments.report.caveats import caveats
from nqrl.experiments.report.records import find_runs
from nqrl.io.files import read_mapping
from tests.experiments.report.helpers import compared, fake, table
from tests.helpers import ROOT, TINY, Loop, register

pytestmark = pytest.mark.usefixtures("few_resamples")


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path("out/index.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_a_report_s_files_hold_the_normalised_scores_aggregates_and_curves(capsys):
    for seed in range(3):  # random is 1.7 and -20.7, and human 30.5 and 14.6
        fake(f"runs/a{seed}", [seed, 30.5], agent="nq_dqn", env="ALE/Breakout-v5", seed=seed)
        fake(f"runs/b{seed}", [99, 16.1], agent="dqn", env="ALE/Breakout-v5", seed=seed)
        fake(f"runs/c{seed}", [0, 14.6], agent="nq_dqn", env="ALE/Pong-v5", seed=seed)
        fake(f"runs/d{seed}", [0, 14.6], agent="dqn", env="ALE/Pong-v5", seed=seed)
    assert main(["report", "runs", "runs/a0", "--out", "out"]) == 0
    assert capsys.readouterr() == ("out/index.html\n", "")
    assert [float(row["normalised"]) for row in table("scores.csv")] == [1] * 3 + [0.5] * 3 + [
        1
    ] * 6
    means = {x["method"]: float(x["value"]) for x in table("aggregates.csv")[:2]}
    assert means == pytest.approx({"dqn": 0.75, "nq_dqn": 1})
    ((first, _, chance, _, _),) = (row.values() for row in table("improvement.csv"))
    assert (first, float(chance)) == ("nq_dqn", 0.75)
    ours = [x for x in table("seconds.csv") if (x["task"], x["method"]) == ("Breakout", "nq_dqn")]
    assert [float(x["seconds"]) for x in ours] == [4]  # the one time that all three seeds span
    assert float(ours[0]["mean"]) == pytest.approx((30.5 + (1 + 29.5 / 3) + 2) / 3)
    sources = [link for _, x in Page().tags for link in (x.get("src"), x.get("href")) if link]
    assert len(sources) == 8
    assert all(link.startswith("data:") for link in sources)
    assert r"nq\_dqn" in Path("out/table.tex").read_text()


def test_names_stay_text_and_broken_runs_are_named_and_skipped(capsys):
    fake("<b>x</b>", [1], {"agent": "1"}, agent="/home/<i>$\\frac$.py")
    fake("=1+1", [2], {"agent": "2"}, agent="/home/=2+2.py")
    fake("short", [1], steps=500)
    fake("torn", [1, 2])
    Path("torn/evaluations.csv").write_text("step,seconds,mean,std,cut\n100,1,1,0,0\n200,2,1")
    fake("unborn", [1])
    Path("unborn/run.json").unlink()
    bad = ["short", "torn", "unborn", "gone"]
    assert main(["report", "<b>x</b>", "=1+1", *bad, "--out", "out"]) == 0
    page, warned = Page(), capsys.readouterr().err
    assert {"<b>x</b>", "=1+1", "<i>$\\frac$.py"} <= set(page.texts)
    assert not {"b", "i"} & {tag for tag, _ in page.tags}
    assert [row["run"] for row in table("scores.csv")] == ["<b>x</b>", "'=1+1"]
    assert table("steps.csv")[1]["method"] == "'=2+2.py"
    for name in bad:
        assert f"skipped: {name}" in warned
        assert any(text.startswith(f"skipped: {name}") for text in page.texts)


def test_methods_are_named_by_what_differs_and_protocols_are_compared():
    fake("runs/a", [1], agent="dqn", env="ALE/Pong-v5", sticky_actions=0.25, lr=0.1, threads=4)
    fake("runs/b", [1], agent="dqn", env="ALE/Pong-v5", sticky_actions=0.25, lr=0.2)
    fake("runs/c", [1], agent="c51", env="PongNoFrameskip-v4", sticky_actions=0)
    fake("runs/d", [1], agent="c51", env="CartPole-v1")
    runs = compared()
    assert ([*runs.methods], runs.common) == (["c51", "dqn lr=0.1", "dqn lr=0.2"], ["Pong"])
    warnings = "\n".join(caveats(runs))
    assert "Pong differ in protocol: sticky_actions is 0.25 in runs/b, 0 in runs/c" in warnings
    assert "not every method has runs on CartPole-v1" in warnings


def test_environment_and_wrapper_files_are_told_apart_by_content_and_not_by_place():
    for name, place, env, wrapper in zip("abcd", "xyxx", "1121", "5556", strict=True):
        keys = {"agent": "dqn", "env": f"/{place}/e.py", "wrappers": [f"{place}/w.py:Mine"]}
        fake(f"runs/{name}", [1], {"env": env, "w.py": wrapper}, **keys)
    runs = compared()
    assert {cell: [run.path.name for run in each] for cell, each in runs.cells.items()} == {
        ("dqn wrappers=['w.py@5:Mine']", "e.py@1"): ["a", "b"],
        ("dqn wrappers=['w.py@5:Mine']", "e.py@2"): ["c"],
        ("dqn wrappers=['w.py@6:Mine']", "e.py@1"): ["d"],
    }
    find_runs([Path("runs")], notes := [])
    assert "/x/e.py and /y/e.py had the same content, and count as one file" in notes


def test_runs_on_a_log_that_was_written_again_are_different_methods():
    for seed, rewards in enumerate([1, 1, 2]):
        Path("log.csv").write_text(
            f"state,action,reward,next_state,terminated\n0,0,{rewards},1,1\n"
        )
        keys = {"steps": 2, "eval_every": 2, "eval_episodes": 1, "hidden": [4], "seed": seed}
        nqrl.train("dqn", "FrozenLake-v1", data="log.csv", out=f"runs/{seed}", **keys)
    assert [[run.path.name for run in x] for x in compared().cells.values()] == [["0", "1"], ["2"]]


def test_runs_behind_links_are_found_once():
    fake("elsewhere/a", [1])
    fake("runs/b", [2], seed=1)
    Path("runs/a").symlink_to("../elsewhere")
    Path("runs/again").symlink_to(".")
    assert [run.curve.values[-1] for run in compared().records] == [1, 2]


def test_a_search_s_trials_are_not_pooled_with_its_fresh_runs_in_silence():
    fake("runs/fresh/dqn/0/task/1000", [1], seed=1000)
    assert "chose" not in "".join(caveats(compared()))
    fake("runs/trials/dqn/0/task/0", [2])
    Path("runs/trials/dqn/0/trial.json").touch()
    (warning,) = (line for line in caveats(compared()) if "chose" in line)
    assert warning.endswith(f"report {Path('runs/fresh').resolve()}")


def test_runs_are_scored_at_a_step_that_all_reached_and_other_software_is_warned_of():
    fake("runs/a", [1, 2, 3])
    fake("runs/b", [1, 2, 3], seed=1)
    Path("runs/b/evaluations.csv").write_text("step,seconds,mean,std,cut\n100,1,1,0,0\n300,2,1,0,0")
    manifest = Path("runs/b/run.json")
    manifest.write_text(manifest.read_text().replace('"nqrl": "0.1.0"', '"nqrl": "9.0"'))
    warnings = "\n".join(caveats(compared(until=200)))
    assert "scored where the shortest ends: on CartPole-v1, at step 100" in warnings
    assert "different versions of nqrl: 0.1.0, 9.0" in warnings
    assert "shortest" not in "".join(caveats(compared()))


def test_a_short_method_that_leads_at_every_shared_step_wins():
    for seed in range(3):
        fake(f"runs/a{seed}", [2 + seed / 9, 4 + seed / 9], agent="dqn", seed=seed)
        fake(f"runs/b{seed}", [1, 2, 5, 9], agent="c51", seed=seed)
    runs = compared()
    assert statistics.improvement(runs.scores("dqn"), runs.scores("c51")) == 1


@pytest.mark.usefixtures("charts")
def test_a_run_that_diverged_counts_as_the_worst_score_of_its_task():
    keys = TINY | {"eval_every": 40, "progress": False}
    rewards = iter(range(10_000))
    env = register(Loop, 5, reward=lambda _: next(rewards))
    nqrl.train("dqn", env, out="runs/sound", **keys)
    rewards = itertools.chain([1e4] * 140, itertools.repeat(3e38))  # whose sums overflow
    with pytest.raises(nqrl.InputError, match="not finite"):
        nqrl.train("dqn", env, out="runs/lost", **keys | {"eval_every": 200})
    assert main(["report", "runs", "--out", "out"]) == 0
    lost, _ = table("scores.csv")
    assert (lost["run"], lost["steps"], lost["normalised"]) == ("runs/lost", "200", "0.0")


@pytest.mark.parametrize(("schedule", "methods"), [("constant", 1), ("linear", 2)])
def test_an_extended_run_is_a_repeat_only_where_its_length_did_not_shape_it(schedule, methods):
    keys = TINY | {"eval_every": 200, "lr_schedule": schedule, "progress": False}
    nqrl.train("dqn", "CartPole-v1", **keys)
    short = nqrl.train("dqn", "CartPole-v1", **keys | {"steps": 120, "seed": 1})
    nqrl.train(resume=short, steps=200, progress=False)
    assert len(compared().methods) == methods


@pytest.mark.usefixtures("charts")
def test_tiny_scores_keep_their_digits():
    for seed, score in enumerate([1.2e-4, 1.4e-4]):
        fake(f"runs/{seed}", [score], seed=seed)
    assert main(["report", "runs", "--out", "out"]) == 0
    assert "0.00013 ± 1.41e-05 (2)" in Page().texts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no scales"),
        ("Pong: [21, -21]", "the lower one first"),
        ("Pnog: [-21, 21]", "did you mean 'Pong'"),
        ("pong: [0, 1]\nALE/Pong-v5: [0, 2]", "two scales for Pong"),
        ("format: 2\nPong: [0, 1]", "upgrade nqrl"),
    ],
)
def test_a_faulty_file_of_scales_is_refused_before_anything_is_written(text, message, capsys):
    fake("runs/a", [1], env="ALE/Pong-v5")
    Path("scales.yaml").write_text(text)
    assert main(["report", "runs", "--baselines", "scales.yaml", "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_full_disk_leaves_no_part_of_a_report_so_the_command_can_be_repeated(monkeypatch, capsys):
    def fsync(_):
        if next(writes) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    writes = itertools.count(1)
    fake("runs/a", [1])
    monkeypatch.setattr(writing, "charts", lambda _: [])
    monkeypatch.setattr(os, "fsync", fsync)
    assert main(["report", "runs", "--out", "out"]) == 2
    assert "No space left on device" in capsys.readouterr().err.splitlines()[-1]
    assert not Path("out").exists()
    assert main(["report", "runs", "--out", "out"]) == 0


def test_until_compares_unfinished_runs_and_baselines_set_the_scale():
    plain = {"env": "Acrobot-v1", "lr_schedule": "constant", "prioritized": False}
    fake("runs/a", [10, 20, 50], steps=900, **plain)
    fake("runs/b", [0, 40], seed=1, **plain)
    runs = compared(until=200)
    np.testing.assert_allclose(runs.scores(*runs.methods), [[0.5, 1]])
    Path("scale.yaml").write_text("Acrobot-v1: [0, 1e2]")
    np.testing.assert_allclose(
        compared(200, Path("scale.yaml")).scores(*runs.methods), [[0.2, 0.4]]
    )


def test_a_real_run_is_read_and_a_report_of_nothing_is_refused(capsys):
    run = nqrl.train("dqn", "CartPole-v1", progress=False, **TINY | {"eval_every": 100})
    assert compared().records[0].path == run.path
    assert compared().records[0].curve.steps.tolist() == [104, 200]
    assert main(["report", "nothing", "--out", "out"]) == 2
    assert "nothing does not exist" in capsys.readouterr().err
    assert not Path("out").exists()


def test_all_57_games_have_a_human_score():
    scores = read_mapping(ROOT / "nqrl/experiments/report/atari_scores.yaml")
    assert len(scores) == 57
    assert all(f"ALE/{game}-v5" in gym.registry for game in scores)
