"""Agents in users' files. The examples also show that the parts are wide enough."""

from pathlib import Path

import numpy as np
import pytest

import nqrl
from nqrl.agents.names import find_agent
from tests.helpers import EXAMPLE_AGENTS, ROOT, TINY, Loop, Noise, advance, register, trainer_for

MUNCHAUSEN, IMPLICIT = (str(ROOT / f"agents/{n}.py") for n in ("munchausen", "implicit_quantiles"))
QUICK = {"steps": 3200, "updates": 3, "target_every": 16, "lr": 0.01, "n_step": 1}


def test_munchausen_learns_the_soft_value():
    class TwoEqualActions(Loop):
        action_space = Noise(None).action_space

    keys = {"gamma": 0.5, "temperature": 1.0, "alpha": 0.5, "quantiles": 4}
    trainer = trainer_for(register(TwoEqualActions), MUNCHAUSEN, **QUICK | keys)
    advance(trainer, 3200)
    # q = 1 − α ln 2 + γ (q + ln 2), which is 2 when α = γ = ½; either term alone moves it by 0.69.
    assert trainer.snapshot().distribution(0).atoms.mean(1) == pytest.approx(2, abs=0.05)


def test_implicit_quantiles_learn_a_uniform_laws_quantile_function():
    env = register(Loop, reward=lambda rng: rng.random(), terminates=True)
    trainer = trainer_for(env, IMPLICIT, **QUICK, kappa=0, batch_size=64, replay_size=4000)
    advance(trainer, 3200)
    law = trainer.learner.online(trainer.replay.spread(50).observation).law()
    assert (law.atoms - law.levels).abs().mean() < 0.04


@pytest.mark.parametrize("agent", EXAMPLE_AGENTS)
def test_a_run_opens_only_with_its_file_named_again(agent):
    run = nqrl.train(agent, "Taxi-v4", **TINY)
    with pytest.raises(nqrl.InputError, match="never runs code"):
        nqrl.load(run)
    assert np.isfinite(nqrl.load(run, agent=agent).distribution(0).atoms).all()


def test_a_changed_file_gets_a_warning():
    agent = Path("mine.py")
    agent.write_text(Path(MUNCHAUSEN).read_text())
    run = nqrl.train(agent, "CartPole-v1", **TINY)
    agent.write_text(agent.read_text() + "# changed\n")
    with pytest.warns(UserWarning, match="differs"):
        nqrl.load(run, agent=agent)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0\n", "mine.py, line 2: ZeroDivisionError"),
        ("\ndef build(:\n", r"SyntaxError.*line 2"),
        ("x = 1\n", "no function `build`"),
        ("def build(options): ...\n", "no dataclass `Options`"),
    ],
)
def test_a_broken_file_is_told_what_is_wrong(source, message):
    Path("mine.py").write_text(source)
    with pytest.raises(nqrl.InputError, match=message):
        find_agent("mine.py")


def test_an_option_may_not_shadow_a_shared_key():
    Path("mine.py").write_text(Path(MUNCHAUSEN).read_text().replace("alpha", "gamma"))
    with pytest.raises(nqrl.InputError, match="'gamma' is a key already"):
        nqrl.train("mine.py", "CartPole-v1")
