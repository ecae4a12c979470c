from pathlib import Path

import pytest

from nqrl import InputError
from nqrl.config.resolving import resolve
from nqrl.experiments.report.published import published_on
from tests.experiments.helpers import jobs_of
from tests.helpers import ROOT

BASE = "agents: [nq_dqn]\nenvs: [CartPole-v1]\n"
OWN = "agents: [c51, {{agent: dqn, {}}}]\nenvs: [CartPole-v1]\n"


def planned(text):
    Path("sweep.yaml").write_text(text)
    return jobs_of("sweep.yaml")


def test_a_sweep_is_every_combination_with_each_entry_s_own_keys():
    jobs = planned(
        "agents: [dqn, {agent: nq_dqn, quantiles: 8}]\nenvs: [cartpole, {env: Pong, steps: 7}]\n"
        "seeds: [1, 5-6]\ngrid: {lr: [1e-3, 0.01]}\nsteps: 9"
    )
    assert len({job.name for job in jobs}) == len(jobs) == 2 * 2 * 3 * 2
    assert [job.keys["seed"] for job in jobs] == [1] * 8 + [5] * 8 + [6] * 8
    assert jobs[0].name == "CartPole-v1/dqn-lr=0.001-1"
    assert jobs[0].keys == {"agent": "dqn", "env": "cartpole", "lr": 1e-3, "seed": 1, "steps": 9}
    assert jobs[-1].name == "ALE-Pong-v5-steps=7/nq_dqn-lr=0.01-quantiles=8-6"
    assert (jobs[-1].keys["steps"], jobs[-1].keys["quantiles"]) == (7, 8)


def test_an_agent_s_own_grid_gives_the_runs_of_its_entries_written_out():
    rest = "envs: [CartPole-v1]\nseeds: 0-1\ngrid: {lr: [1e-3, 0.01]}\nn_step: 2"
    jobs = planned(f"agents: [dqn, {{agent: qr_dqn, grid: {{quantiles: [8, 3.2e1]}}}}]\n{rest}")
    entries = "dqn, {agent: qr_dqn, quantiles: 8}, {agent: qr_dqn, quantiles: 32}"
    expected = {job.name: job.keys for job in planned(f"agents: [{entries}]\n{rest}")}
    assert {job.name: job.keys for job in jobs} == expected
    assert len(jobs) == 3 * 2 * 2


def test_an_agent_s_own_grid_replaces_a_shared_key():
    jobs = planned(
        "agents: [dqn, {agent: c51, grid: {n_step: [1, 3]}}]\nenvs: [cartpole]\nn_step: 2"
    )
    assert [job.keys["n_step"] for job in jobs] == [2, 1, 3]


def test_an_agent_s_option_that_is_named_grid_stays_its_option():
    Path("mine.py").write_text(
        "from dataclasses import dataclass\nfrom nqrl.agents import dqn\nbuild = dqn.build\n"
        "@dataclass(frozen=True)\nclass Options(dqn.Options):\n    grid: int = 3\n"
    )
    (job,) = planned("agents: [{agent: mine.py, grid: 5}]\nenvs: [CartPole-v1]")
    assert (job.name, job.keys["grid"]) == ("CartPole-v1/mine-grid=5-0", 5)


@pytest.mark.parametrize(
    "text",
    [
        "Agents: nq_dqn, dqn\nEnvs: CartPole-v1\nSeeds: 0, 1",
        "agent: [NQ-DQN, dqn]\nenv: cartpole\nseeds: 0-1\nformat: 1",
        "agents:\n- nq_dqn\n-\n- dqn\nenvs: [CartPole-v1]\nseeds: [0..1]\ngrid:",
    ],
)
def test_other_spellings_give_the_same_runs(text):
    names = [f"CartPole-v1/{agent}-{seed}" for seed in (0, 1) for agent in ("nq_dqn", "dqn")]
    assert [job.name for job in planned(text)] == names


def test_ten_thousand_runs_are_planned_with_a_few_configs_resolved(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "nqrl.experiments.sweep.plan.resolve", lambda x: calls.append(x) or resolve(x)
    )
    grid = {"n_step": list(range(1, 51)), "batch_size": list(range(1, 21))}
    assert len(planned(f"{BASE}seeds: 0-9\ngrid: {grid}")) == 10_000
    assert len(calls) < 10


def test_a_value_never_leaves_the_sweep_s_folder():
    (job,) = planned(f"{BASE}grid: {{env_kwargs: [{{sutton_barto_reward: '../../{'x' * 300}'}}]}}")
    assert len(Path(job.name).parts) == 2
    assert len(Path(job.name).name) < 110


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("envs: [CartPole-v1]", "list the agents"),
        ("agents: [nq_dqn, qr_dq]\nenvs: [CartPole-v1]", "did you mean 'qr_dqn'"),
        ("agents: [dqn]\nenvs: [CartPole-v1, Pnog]", "unknown environment 'Pnog'"),
        ("agents: [dqn]\nenvs: [CartPole-v1, Pendulum-v1]", "continuous actions, which dqn"),
        ("agents: [dqn, tqc]\nenvs: [Pong]", "discrete actions, which tqc"),
        ("agents: [dqn]\nenvs: [Pong, pong]", "listed twice"),
        ("agents: [nq_dqn, dqn]\nenvs: [Pong]\nquantiles: 8", "no option of dqn"),
        ("agents: [dqn]\nenvs: [Pong, cartpole]\nnoops: 8", "for Atari games only"),
        (BASE + "seeds: 3", "one seed or a count"),
        (BASE + "seeds: 4-2", "run backwards"),
        (BASE + "seeds: [1.5]", "seed cannot be 1.5"),
        (BASE + "seeds: 0-100000", "100,001 runs, and the limit is 100,000"),
        (BASE + "seeds: 0-999999999999999", "the limit is 100,000"),
        (BASE + "grid: {lr: [1e-3, fast]}", "lr cannot be 'fast'"),
        (BASE + "grid: {lr: [1e-3, 0.001]}", "listed twice"),
        (BASE + "grid: {lr: 0.1}", "no list of values"),
        (BASE + "grid: {lr: [0.1]}\nlr: 0.2", "lr is set in two places"),
        (BASE + "grid: {seed: [1]}", "seed is set in two places"),
        (OWN.format("grid: {quantiles: [8]}"), "no option of dqn"),
        (OWN.format("grid: {lr: [0.1, 2]}"), "lr cannot be 2"),
        (OWN.format("grid: {lr: [0.1]}, lr: 0.2"), "lr is set in two places"),
        (OWN.format("grid: {lr: [0.1]}") + "grid: {lr: [0.2]}", "lr is set in two places"),
        (OWN.format("grid: {lr: [0.1, 0.2]}") + "seeds: 1-40000", "at least 120,000 runs"),
        (BASE + "stesp: 5", "did you mean 'steps'"),
        (BASE + "format: 2", "upgrade nqrl"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(text, message):
    with pytest.raises(InputError, match=f"sweep.yaml.*{message}"):
        planned(text)


@pytest.mark.parametrize("file", sorted((ROOT / "sweeps").glob("nq_vs_qr*")), ids=lambda x: x.name)
def test_the_shipped_sweeps_compare_nq_dqn_with_qr_dqn(file):
    assert {job.keys["agent"] for job in jobs_of(file)} == {"nq_dqn", "qr_dqn"}


def test_every_game_of_the_atari_suite_has_all_the_published_scores():
    games = {job.keys["env"] for job in jobs_of(ROOT / "sweeps/atari26.yaml")}
    assert len(games) == 26
    assert all(len(published_on(game, ["BBF", "DreamerV3", "Rainbow"])) == 3 for game in games)
