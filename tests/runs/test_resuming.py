import errno
import itertools
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import nqrl
from nqrl import InputError
from nqrl.cli import main
from nqrl.runs import checkpoints
from nqrl.runs.folder import Run
from tests.helpers import (
    AGENTS,
    EVERY_OPTION,
    EXAMPLE_AGENTS,
    PQN,
    ROOT,
    TINY,
    Counter,
    Loop,
    Noise,
    register,
)

KEYS = TINY | {"replay_size": 90, "target_every": 48, "checkpoint_every": 56, "epsilon_steps": 150}

KEYS |= {"graphs": False}  # as recording takes longer than these runs


class Masked(Noise):
    """The action with the observation's number is not allowed."""

    def reset(self, **arguments):
        state, _ = super().reset(**arguments)
        return state, {"action_mask": np.arange(3) != state}

    def step(self, action):
        state, reward, *_ = super().step(action)
        return state, reward, False, False, {"action_mask": np.arange(3) != state}


MASKED = register(Masked, 9, observations=gym.spaces.Discrete(4), actions=gym.spaces.Discrete(3))


class CrashError(Exception):
    pass


def train(out, env="CartPole-v1", agent="nq_dqn", crash_at=None, **keys):
    def crash(report):
        report.log("mine/step", report.step)
        if report.step == crash_at:
            raise CrashError

    keys = KEYS | keys
    if agent == PQN:  # which has no target network, and learns from whole rounds
        keys |= {"replay_size": 32, "update_every": 32, "updates": 2}
        del keys["target_every"]
    with suppress(CrashError):
        nqrl.train(agent, env, out=out, callbacks=[crash], **keys)
    return Path(out)


def resume(run, **keys):
    return nqrl.train(resume=run, callbacks=[lambda r: r.log("mine/step", r.step)], **keys)


def state_of(run):
    """All that training holds, with replay as its files' items."""
    saved = checkpoints.read(Path(run, "last.pt"))
    items = {
        ring: [checkpoints.read(Path(run, f"replay/{ring}-{a}-{b}.pt")) for a, b, _ in chunks]
        for ring, chunks in saved["chunks"].items()
    }
    newest = {
        f"{ring} {field}": torch.cat([part[field] for part in parts])[-90:]
        for ring, parts in items.items()
        for field in parts[0]
    }
    return plain(saved["trainer"] | newest)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.numpy().tobytes() if isinstance(value, torch.Tensor) else value


def curves(run):
    """Every point in the files, with none of TensorBoard's own purging."""
    return [
        (event.step, value.tag, value.simple_value)
        for path in sorted(Path(run).glob("events*"))
        for event in LegacyEventFileLoader(str(path)).Load()
        for value in event.summary.value
        if not value.tag.startswith("time/")
    ]


def table(run):
    return [row.split(",")[::2] for row in Path(run, "evaluations.csv").read_text().splitlines()]


def on_disk(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock")
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("agent", "env", "keys"),
    [(agent, "CartPole-v1", {}) for agent in AGENTS + EXAMPLE_AGENTS]
    + [("atomic_td", "CartPole-v1", {"policy": "uniform", "graphs": True})]
    # Enough rows that replay is reviewed for abandoned actions on both sides of the crash.
    + [("iqn", MASKED, {"batch_size": 90, "updates": 16, "lag": lag}) for lag in (0, 1)]
    + [(agent, MASKED, EVERY_OPTION | {"lag": 1, "graphs": True}) for agent in ("iqn", "atomic_q")]
    + [
        (
            "nq_dqn",
            "Breakout",
            {"num_envs": 2, "batch_size": 4, "epsilon_steps": 50, "graphs": True},
        )
    ],
)
def test_a_resumed_run_is_the_unbroken_run_bit_for_bit(agent, env, keys):
    whole, broken = train("whole", env, agent, **keys), train("broken", env, agent, 160, **keys)
    assert checkpoints.read(broken / "last.pt")["step"] == 112
    resume(broken, agent=agent)
    assert state_of(broken) == state_of(whole)
    assert curves(broken) == curves(whole)


def test_evaluations_and_the_best_checkpoint_are_those_of_the_unbroken_run():
    keys = {"eval_every": 56, "eval_episodes": 3}
    whole = train("whole", **keys)
    for step in (40, 112, 160, 200):  # before any checkpoint, at one, after one, at the end
        broken = resume(train(f"broken-{step}", crash_at=step, **keys)).path
        assert (curves(broken), table(broken)) == (curves(whole), table(whole))
        assert plain(checkpoints.read(broken / "best.pt")) == plain(
            checkpoints.read(whole / "best.pt")
        )
    assert [row[0] for row in table(whole)] == ["step", "56", "112", "168", "200"]


@pytest.mark.parametrize("at_call", [100, 125], ids=["round", "evaluation"])
@pytest.mark.parametrize("fault", [lambda: os.kill(os.getpid(), signal.SIGTERM), lambda: 1 / 0])
def test_a_run_goes_on_after_a_signal_or_a_crash_in_its_environment(at_call, fault):
    def reward(rng):
        if next(calls) == at_call:
            fault()
        return rng.random()

    env, keys = register(Loop, 9, reward=reward), {"eval_every": 120}
    calls = itertools.count(1)
    with pytest.raises(
        (KeyboardInterrupt, InputError), match=r"^$|test_resuming.py, line \d+: Zero"
    ):
        train("broken", env, **keys)
    whole, broken = train("whole", env, **keys), resume("broken")
    assert (state_of(broken), curves(broken)) == (state_of(whole), curves(whole))


@pytest.fixture(scope="module")
def unbroken_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


@pytest.mark.parametrize("failing_write", [7, 8, 9])  # a chunk, another, and the checkpoint
def test_a_full_disk_leaves_the_last_checkpoint_whole(failing_write, unbroken_run, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    writes = itertools.count(1)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left on device; make room"):
        train("broken")
    assert checkpoints.read(Path("broken/last.pt"))["step"] == 56
    assert state_of(resume("broken")) == state_of(unbroken_run)


def test_a_longer_run_is_the_unbroken_one_where_no_schedule_reads_its_length():
    whole = train("whole", lr_schedule="constant", steps=320)
    longer = resume(train("short", lr_schedule="constant"), steps=320)
    assert (state_of(longer), curves(longer)) == (state_of(whole), curves(whole))
    assert longer.config_file.read_text() == (whole / "config.yaml").read_text()


def test_a_falling_rate_joins_that_of_the_longer_run(capsys):
    def rates(run):
        return {step: value for step, tag, value in curves(run) if tag == "train/learning_rate"}

    short, long = train("short"), rates(train("long", steps=320))
    past = rates(short)
    assert rates(resume(short, steps=320)) == long | past != long
    assert "those of a run of 320 steps" in capsys.readouterr().err


def test_a_save_writes_only_new_replay_and_drops_what_was_overwritten():
    seen = []

    def look(report):
        files = (report.run.path / "replay").glob("transitions-*")
        seen.append({path.stem: path.stat().st_mtime_ns for path in files})

    keys = KEYS | {"n_step": 1, "checkpoint_every": 40}
    nqrl.train("dqn", "CartPole-v1", callbacks=[look], **keys)
    assert set(seen[2]) == {"transitions-0-40", "transitions-40-80", "transitions-80-120"}
    assert set(seen[4]) == {"transitions-80-120", "transitions-120-160", "transitions-160-200"}
    assert seen[4]["transitions-80-120"] == seen[2]["transitions-80-120"]


def test_games_that_cannot_be_restored_start_afresh_and_join_no_old_episode():
    class Unseeded(Counter):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=next(seeds))

    seeds = itertools.count()
    keys = {"replay_size": 1000, "n_step": 5, "cut_at_exploration": False}
    run = train("run", register(Unseeded), crash_at=160, **keys)
    with pytest.warns(UserWarning, match="8 of 8 games go on from a fresh episode") as caught:
        resume(run)
    assert len(caught) == 1
    chunks = checkpoints.read(run / "last.pt")["chunks"]

    def joined(ring, field):
        paths = (run / f"replay/{ring}-{start}-{stop}.pt" for start, stop, _ in chunks[ring])
        return torch.cat([checkpoints.read(path)[field] for path in paths])

    seen, led_to = (joined("transitions", x)[:, 0] for x in ("observation", "next_observation"))
    before, after = (joined("frames", "leaf0")[x] for x in (seen, led_to))
    assert len(before[:, 0].unique()) == 16
    assert (after - before).unique(dim=0).tolist() == [[0, 1]]
    assert (seen[8:] != led_to[:-8]).sum() == 8  # a sum of rewards stops at such a break


def test_a_key_that_may_change_takes_effect_and_an_equal_one_is_welcome(capsys):
    run = train("run", crash_at=160)
    flags = "--agent NQ_DQN --env cartpole --lr 1e-3 --out run --log-every 16 --steps 176"
    assert main(["train", "--resume", "run", *flags.split()]) == 0
    steps = [step for step, tag, _ in curves(run) if tag == "rollout/exploration_rate"]
    assert steps == [40, 56, 80, 112, 128, 144, 160, 168, 176]
    assert capsys.readouterr().out == "run\n"
    before = on_disk(run)
    assert main(["train", "--resume", "run"]) == 0
    assert "is finished, at step 176" in capsys.readouterr().err
    assert on_disk(run) == before


def flip(path, share):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 1
    path.write_bytes(data)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def chunk(run, ring="frames"):
    return max((run / "replay").glob(f"{ring}-*"))


@pytest.fixture(scope="module")
def stopped_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("stopped"), crash_at=160, eval_every=56)


@pytest.mark.parametrize(
    ("harm", "flags", "message"),
    [
        (None, "--lr 0.5", "has lr 0.001, and cannot go on with 0.5"),
        (None, "--quantiles 3", "has quantiles 32"),
        (None, "--seed 1", "has seed 0"),
        (None, "--env Acrobot-v1", "has env CartPole-v1, and cannot go on with Acrobot-v1"),
        (None, "--env-kwargs sutton_barto_reward=true", "has env_kwargs {}"),
        (None, "--wrappers FlattenObservation", "has wrappers []"),
        (None, "--agent dqn", "has agent nq_dqn"),
        (None, "--preset rainbow", "leave --preset out"),
        (None, f"--config {ROOT}/configs/undiscounted.yaml", "has gamma 0.99"),
        (None, "--out other", "its own folder"),
        (None, "--steps 100", "at step 112 already"),
        (None, "--stepz 100", "did you mean 'steps'"),
        (lambda run: os.truncate(run / "last.pt", 9000), "", "last.pt is damaged"),
        (lambda run: os.truncate(run / "last.pt", 0), "", "last.pt is damaged"),
        *[(lambda run, x=x: flip(run / "last.pt", x), "", "is damaged") for x in (0, 0.5, 0.9999)],
        (lambda run: flip(run / "best.pt", 0.5), "", "best.pt is damaged"),
        (lambda run: flip(chunk(run), 0.5), "", "is damaged"),
        (lambda run: shutil.copy(min((run / "replay").glob("fr*")), chunk(run)), "", "is damaged"),
        (lambda run: chunk(run, "transitions").unlink(), "", "cannot read run/replay/transitions"),
        (lambda run: (run / "last.pt").unlink(), "", "has lost its last.pt"),
        (lambda run: (run / "run.json").unlink(), "", "is not a run"),
        (lambda run: edit(run / "run.json", '"format": 1', '"format": 2'), "", "upgrade nqrl"),
        (lambda run: edit(run / "config.yaml", "format: 2", "format: 3"), "", "upgrade nqrl"),
        (lambda run: edit(run / "config.yaml", "CartPole", "Acrobot"), "", "other spaces"),
        (lambda run: edit(run / "config.yaml", "nq_dqn", "one_step_dqn"), "", "has agent nq_dqn"),
        (lambda run: edit(run / "config.yaml", "size: 90", "size: 80"), "", "has replay_size 90"),
        (lambda run: edit(run / "config.yaml", "t: nq_dqn", "t: a.py"), "", "never runs code"),
        (lambda run: edit(run / "config.yaml", "s: []", "s: ['os:abort']"), "", "never runs code"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(stopped_run, harm, flags, message, capsys):
    run = shutil.copytree(stopped_run, Path("run"))
    if harm:
        harm(run)
    before = on_disk(".")
    assert main(["train", "--resume", "run", *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert on_disk(".") == before


def test_a_live_run_is_refused_and_can_still_be_scored():
    def intrude(report):
        with pytest.raises(InputError, match="another process is training"):
            nqrl.train(resume=report.run)
        scores.append(nqrl.evaluate(report.run, episodes=1).mean)

    scores = []
    nqrl.train("dqn", "CartPole-v1", callbacks=[intrude], **KEYS | {"log_every": 56, "steps": 112})
    assert len(scores) == 2


def test_a_file_may_move_or_be_mended_but_not_be_replaced():
    original = ROOT / "envs/double_or_nothing.py"
    run = train("run", shutil.copy(original, "env.py"), crash_at=160)
    with pytest.raises(InputError, match="add --env"):
        resume(run)
    Path("other.py").write_text(original.read_text() + "\n# another")
    with pytest.raises(InputError, match="cannot go on with"):
        resume(run, env="other.py")
    resume(run, env=shutil.move("env.py", "moved.py"))
    shutil.move("other.py", "moved.py")
    with pytest.warns(UserWarning, match="differs from the file"):
        resume(run, env="moved.py", steps=240)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("kind", ["observation", "reward"])
def test_nan_from_an_environment_is_named_and_spoils_no_checkpoint(kind, value):
    class Spoilt(Counter):
        def step(self, action):
            observation, _, *rest = super().step(action)
            bad = value if observation[1] == 16 else 1
            return (
                (observation * bad, 0, *rest)
                if kind == "observation"
                else (observation, bad, *rest)
            )

    with pytest.raises(InputError, match=f"an? {kind} (holds NaN|of)"):
        train("run", register(Spoilt))
    before = checkpoints.read(Path("run/last.pt"))
    assert before["step"] == 112
    assert all(weights.isfinite().all() for weights in before["network"].values())


def test_a_run_moves_between_devices(device):
    run = train("run", MASKED, crash_at=160, device=device, lag=1, graphs=True, **EVERY_OPTION)
    resume(resume(run, device="cpu"), device=device, steps=240)
    assert checkpoints.read(run / "last.pt")["step"] == 240


def test_a_run_survives_sigkill():
    flags = ["--envs", "CartPole-v1", "--steps", "256", "--kills", "2", "--agents", "nq_dqn"]
    soak = subprocess.run(
        [sys.executable, ROOT / "benchmarks/soak.py", *flags], stdout=subprocess.PIPE
    )
    (line,) = soak.stdout.decode().splitlines()
    assert line.endswith(" equal")
    assert "a save" in line or "training" in line


def test_an_open_tensorboard_drops_what_is_logged_again():
    run = train("run", crash_at=160)
    board = EventAccumulator(str(run)).Reload()
    resume(run)
    assert [point.step for point in board.Reload().Scalars("train/loss")] == [
        80,
        112,
        120,
        160,
        168,
        200,
    ]


def test_a_run_keeps_its_fixed_policy_and_torchs_own_stream():
    Path("dropout.py").write_text(
        "from dataclasses import replace\nfrom torch import nn\nfrom nqrl.agents import dqn\n"
        "Options = dqn.Options\n"
        "def build(options):\n"
        "    return replace(dqn.build(options), backbone=lambda _: nn.Dropout())\n"
    )
    keys = {"agent": "dropout.py", "policy": train("other", steps=8), "hidden": [256, 256]}
    whole, broken = train("whole", **keys), train("broken", crash_at=160, **keys)
    resume("other", steps=200)
    assert state_of(resume(broken, agent="dropout.py")) == state_of(whole)


def test_a_run_records_its_software():
    run = Run(train("run", steps=8))
    assert run.manifest().versions["gymnasium"] == gym.__version__
    assert run.manifest().commits["working_directory"] is None
    os.system("git init -q && git -c user.name=a -c user.email=a commit -q --allow-empty -m a")
    commit = Path(".git", Path(".git/HEAD").read_text().split()[1]).read_text().strip()
    recorded = json.loads((train("second", steps=8) / "run.json").read_text())
    assert recorded["commits"]["working_directory"] == commit


DROPOUT = """
import time
from dataclasses import replace
import torch
from nqrl.agents import nq_dqn
from nqrl.nn import NonCrossingHead

Options = nq_dqn.Options

class Head(NonCrossingHead):
    def forward(self, features, action=None):
        time.sleep({pause} * (torch.is_grad_enabled() == {learning}))
        return super().forward(torch.dropout(features, 0.3, self.training), action)

def build(options):
    return replace(nq_dqn.build(options), head=lambda *sizes: Head(*sizes, 8))
"""


def test_dropout_at_a_lag_gives_one_run_whichever_thread_is_slower_and_resumes(device):
    for name, learning in (("a.py", True), ("b.py", False)):
        Path(name).write_text(DROPOUT.format(pause=0.002, learning=learning))
    one = train("one", agent="a.py", lag=1, device=device, epsilon_final=1)
    other = train("other", agent="b.py", crash_at=160, lag=1, device=device, epsilon_final=1)
    resume(other, agent="b.py")
    weights = (checkpoints.read(run / "last.pt")["network"] for run in (one, other))
    torch.testing.assert_close(*weights, rtol=0, atol=1e-5 if device == "cuda" else 0)


def test_a_run_resumes_after_the_run_of_its_fixed_policy_has_moved():
    keys = {"env": "chain", "agent": "atomic_td", "policy": train("played", "chain", steps=8)}
    whole, broken = train("whole", **keys), train("broken", crash_at=160, **keys)
    Path("played").rename("elsewhere")
    resume(broken)
    assert state_of(broken) == state_of(whole)
    assert curves(broken) == curves(whole)
