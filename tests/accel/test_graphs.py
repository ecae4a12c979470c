from functools import partial
from itertools import count
from threading import Lock
from time import sleep

import numpy as np
import pytest
import torch

from nqrl.accel import graphs
from nqrl.accel.graphs import Recorder, drawn
from nqrl.nn import Law
from tests.helpers import AGENTS, EVERY_OPTION, MUNCHAUSEN, advance, trainer_for

FALLS_BACK = "training goes on without graphs"


def in_rounds(function, state):
    """The function as a trainer runs it: recorded between calls, with `state` put back."""
    recorder = Recorder(True)
    wrapped = recorder.wrap(function)

    def restore(saved):
        for name, value in saved.items():
            state[name].copy_(value)

    def call(*arguments):
        result = wrapped(*arguments)
        recorder.record_due(lambda: state, restore)
        return result

    return call


def test_python_stops_running_for_a_shape_and_every_call_counts_once(device):
    state, calls = {"total": torch.zeros((), device=device)}, []

    def function(law, more):
        calls.append(len(law.atoms))
        state["total"].add_(law.atoms.sum())
        return {"mean": law.mean() + more[0], "floor": law.atoms.clamp(min=-torch.inf)}

    replayed, one = in_rounds(function, state), torch.ones(1, device=device)
    results, ran_python = [], []
    for value, rows in enumerate([2, 2, 2, 3, 2, 3, 3]):
        calls.clear()
        atoms = torch.full((rows, 1), float(value), device=device)
        results.append(replayed(Law(atoms, one), (one,)))
        ran_python.append(bool(calls))
    assert ran_python == [True, True, False, True, False, True, False]
    assert state["total"] == 2 * (0 + 1 + 2 + 4) + 3 * (3 + 5 + 6)
    assert [each["mean"][0].item() for each in results] == [1, 2, 3, 4, 5, 6, 7]
    assert [each["floor"][0].item() for each in results] == [0, 1, 2, 3, 4, 5, 6]


def test_each_replay_draws_the_next_random_numbers(device):
    def sums(enabled):
        generator, recorder = torch.Generator().manual_seed(0), Recorder(enabled)
        draw = partial(torch.rand, 3, generator=generator)
        function = recorder.wrap(lambda x: x + drawn(draw, x.device) - 2 * drawn(draw, x.device))
        for _ in range(5):
            yield function(torch.zeros(3, device=device)).tolist()
            recorder.record_due(generator.get_state, generator.set_state)

    assert list(sums(True)) == list(sums(False))


def test_an_expanded_argument_is_replayed_as_it_is_called(device):
    function = in_rounds(lambda x: x.reshape(-1).cumsum(0), {})
    for value in range(4):
        x = torch.tensor([value, 1.0], device=device).expand(3, 2)
        assert function(x)[-1] == 3 * (value + 1)


def test_the_check_leaves_no_trace_in_state_that_is_restored_by_reference():
    state, recorder = {"count": np.zeros(1)}, Recorder(True)
    function = recorder.wrap(lambda x: x * np.add(state["count"], 1, out=state["count"]).item())

    def call():
        result = function(torch.ones(1)).item()
        recorder.record_due(lambda: {"count": torch.tensor(state["count"])}, restore)
        return result

    def restore(saved):
        state["count"] = saved["count"].numpy()

    with pytest.warns(UserWarning, match=FALLS_BACK):
        assert [call() for _ in range(5)] == [1, 2, 3, 4, 5]


def faulty(fault, device):
    """A function that no graph can replay, and the state that it changes."""
    state, counts = {"total": torch.zeros((), device=device)}, iter(range(1, 100))

    def function(x):
        if fault == "frozen Python value":
            return x * next(counts)
        if fault == "replaced buffer":
            state["total"] = state["total"] + x.sum()
            return state["total"]
        return x + 1 if x.sum() > 0 else x - 1

    return function, state


@pytest.mark.parametrize("fault", ["frozen Python value", "replaced buffer"])
def test_an_unchecked_cuda_graph_goes_wrong_on_a_fault(fault, gpu):
    function, x = faulty(fault, gpu)[0], torch.ones(1, device=gpu)
    graph = graphs.CudaGraph(partial(function, x), [x])
    assert graph([x]).item() == graph([x]).item()
    assert function(x).item() != function(x).item()


@pytest.mark.parametrize("fault", ["frozen Python value", "replaced buffer", "branch on a value"])
def test_a_fault_is_named_once_and_the_function_stays_plain(fault, device):
    function, x = in_rounds(*faulty(fault, device)), torch.ones(1, device=device)
    with pytest.warns(UserWarning, match=FALLS_BACK) as caught:
        results = [function(x).item() for _ in range(6)]
    assert len(caught) == 1
    assert results[-1] - results[-2] == (0 if fault == "branch on a value" else 1)
    if fault == "replaced buffer":
        assert results == [1, 2, 3, 4, 5, 6]


def test_a_rounding_that_a_second_update_would_magnify_leaves_the_graph_on(gpu):
    weight, calls = torch.zeros((), device=gpu), count()

    def update():
        rounding = 0.01 if next(calls) >= 4 else 0  # once the plain calls and their check are over
        weight.add_(1 + 100 * weight.frac() + rounding)

    function = in_rounds(lambda _: update(), {"weight": weight})
    for _ in range(3):
        function(weight.clone())
    assert weight.item() == pytest.approx(3.01)  # the third call was replayed


def test_without_torchscript_training_says_so_and_learns_the_same(monkeypatch):
    with_it, without = (trainer_for("CartPole-v1") for _ in range(2))
    advance(with_it, 160)
    monkeypatch.delattr(torch.jit, "CompilationUnit")
    with pytest.warns(UserWarning, match=f"{FALLS_BACK}.*CompilationUnit") as caught:
        advance(without, 160)
    assert len(caught) == 1
    states = (each.algorithm.online.state_dict() for each in (with_it, without))
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_nothing_is_captured_while_the_second_thread_works(gpu, monkeypatch):
    trainer, working = trainer_for("CartPole-v1", lag=1, device=gpu, epsilon_steps=60), Lock()
    look_ahead, graph, overlaps = trainer._look_ahead, torch.cuda.graph, []

    def slowly(*given):
        with working:
            sleep(0.02)
            return look_ahead(*given)

    trainer._look_ahead = slowly
    monkeypatch.setattr(
        torch.cuda, "graph", lambda *x: overlaps.append(working.locked()) or graph(*x)
    )
    advance(trainer, 160)
    assert len(overlaps) >= 3
    assert not any(overlaps)


STRONG = {"backbone": "impala", "impala_width": 2, "impala_pool": 1, "spectral_norm": True}
STRONG |= {
    "munchausen_alpha": 0.9,
    "noisy": True,
    "num_envs": 8,
    "update_every": 8,
    "batch_size": 4,
}
ATARI = {"batch_size": 4, "warmup": 48, "num_envs": 2, "update_every": 8}


@pytest.mark.parametrize(
    ("agent", "env", "keys"),
    [(agent, "Taxi-v4", EVERY_OPTION) for agent in AGENTS]
    + [(agent, "CartPole-v1", {"lag": 1}) for agent in [*AGENTS, MUNCHAUSEN]]
    + [("iqn", "CartPole-v1", EVERY_OPTION | {"lag": 1, "average_over": 4})]
    + [("qr_dqn", "Blackjack-v1", {"risk": risk}) for risk in ("step-cvar:0.25", "quantile:0.1")]
    + [("qr_dqn", "Blackjack-v1", {"risk": "wang:-0.75"})]
    + [("atomic_td", "Taxi-v4", {"policy": "uniform"}), ("c51", "CartPole-v1", {"bonus": 1})]
    + [("nq_dqn", "MinAtar/Breakout-v1", STRONG)]
    + [
        ("nq_dqn", "Breakout", ATARI | {"precision": "bfloat16"}),
        ("qr_dqn", "Breakout", ATARI | {"preset": "paper", "quantiles": 600}),
    ],
)
def test_training_with_graphs_equals_training_without(agent, env, keys, device):
    fast = {"target_every": 32, "epsilon_steps": 16, "lr_schedule": "linear", "device": device}
    fast |= {"updates": 1, "update_every": 8}
    if device == "cuda":  # its sums have no fixed order, and a rounding must not change the data
        fast |= {"priority_alpha": 0} if "prioritized" in keys else {}
    replayed, plain = (trainer_for(env, agent, graphs=on, **fast | keys) for on in (True, False))
    act, agreed = replayed.algorithm.act, []

    def act_as_the_plain_run_did(view, step):
        agreed.extend(act(view, step) == played[-1])
        return played[-1]

    played, plain_act = [], plain.algorithm.act
    plain.algorithm.act = lambda *given: played.append(plain_act(*given)) or played[-1]
    replayed.algorithm.act = act_as_the_plain_run_did
    while plain.updates < 7:  # five of them replayed, and a copy to the target among those
        plain.round()
        replayed.round()
    assert sum(agreed) >= len(agreed) * (0.95 if device == "cuda" else 1)
    states = (each.algorithm.online.state_dict() for each in (replayed, plain))
    torch.testing.assert_close(*states, rtol=0, atol=1e-3 if device == "cuda" else 0)
    recorded = {each.name for each in replayed.context.recorder.recordings if each.graph}
    acting = set() if "bonus" in keys else {"_scores"}
    assert recorded == {"compute_target", "_adapted_step"} | acting
