"""An error in a user's own code is one line that gives its place, whenever it comes."""

from pathlib import Path

import pytest

import nqrl
from nqrl.cli import main
from nqrl.io.files import as_yaml
from nqrl.runs import checkpoints
from tests.helpers import TINY

OWN = """
import itertools, sys, dataclasses, numpy, gymnasium as gym
from nqrl.agents import dqn
calls = itertools.count(1)

def fail_at(call):
    if next(calls) == call:
        {fault}

class Faulty(gym.Wrapper):
    def step(self, action):
        fail_at(130)
        return super().step(action)

def make_env():
    return Faulty(gym.make("CartPole-v1"))

if not __name__.startswith("nqrl"):
    gym.register("Unmakeable{tag}-v0", lambda: fail_at(1))
Options = dqn.Options

def build(options):
    base = dqn.build(options)
    return dataclasses.replace(base, loss=lambda *given: fail_at(18) or base.loss(*given))
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [("sys.exit(0)", "it called sys.exit(0)"), ("numpy.stack([])", "ValueError: need at least")],
    ids=["exit", "inside a library"],
)
@pytest.mark.parametrize(
    "flags",
    [
        "--env own.py",
        "--wrappers own.py:Faulty",
        "--agent own.py",
        "--agent own.py --lag 1",
        "--env own{tag}:Unmakeable{tag}-v0",
    ],
)
def test_a_failure_in_mid_run_shows_its_line_and_keeps_the_checkpoint(
    flags, fault, message, capsys, monkeypatch
):
    monkeypatch.syspath_prepend(".")
    tag = f"{len(flags)}x{len(fault)}"
    file = Path(f"own{tag}.py" if "Unmakeable" in flags else "own.py")
    file.write_text(OWN.format(fault=fault, tag=tag))
    keys = {"agent": "dqn", "env": "CartPole-v1", "checkpoint_every": 112, "updates": 2}
    Path("c.yaml").write_text(as_yaml(TINY | keys))
    assert main(["train", "--config", "c.yaml", "--out", "r", *flags.format(tag=tag).split()]) == 2
    assert f"{file}, line 8: {message}" in capsys.readouterr().err.splitlines()[-1]
    if "Unmakeable" not in flags:
        assert checkpoints.read(Path("r/last.pt"))["step"] == 112


def test_an_error_as_a_module_is_imported_shows_its_line(monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("needy.py").write_text("\nimport absent_neighbour\n")
    with pytest.raises(nqrl.InputError, match=r"needy\.py, line 2: ModuleNotFoundError"):
        nqrl.make_env("needy:Thing-v0")


def test_an_error_in_a_callback_reaches_its_caller_whole():
    with pytest.raises(ZeroDivisionError) as caught:
        nqrl.train("dqn", "CartPole-v1", callbacks=[lambda report: 1 / 0], **TINY)
    assert caught.traceback[-1].path == Path(__file__)
