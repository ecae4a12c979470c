"""What a GPU needs. Each test runs on the stand-in, and on CUDA by `pytest -m cuda`."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import nqrl
from nqrl.accel import process
from nqrl.accel.cuda_graph import never_waiting
from nqrl.accel.tree import tensors
from nqrl.data import memory
from nqrl.functional import quantile_regression
from tests import stand_in
from tests.helpers import AGENTS, EVERY_OPTION, TINY, advance, learn_from, trainer_for


@pytest.mark.parametrize(
    ("agent", "env"), [*((agent, "Taxi-v4") for agent in AGENTS), ("nq_dqn", "Breakout")]
)
@pytest.mark.parametrize(("on_host", "graphs"), [(False, True), (True, False)])
def test_an_update_never_waits_for_the_gpu(agent, env, on_host, graphs, gpu, monkeypatch):
    place = torch.device("cpu" if on_host else gpu)
    monkeypatch.setattr(memory, "choose_replay_device", lambda *_, **__: place)
    monkeypatch.setattr(quantile_regression, "_MOST_IN_A_BATCH", 0 if on_host else 10**9)
    keys = EVERY_OPTION | {"batch_size": 4, "warmup": 16, "update_every": 4, "graphs": graphs}
    trainer = trainer_for(env, agent, device=gpu, num_envs=2, updates=1, **keys)
    advance(trainer, 32 if graphs else 24)  # past the recording of its graphs
    with never_waiting():
        batch = trainer.sampler.sample(4).to(trainer.context.device)
        loss = learn_from(trainer, batch, trainer.updates).logs["loss"]
        with pytest.raises(RuntimeError, match="synchroniz"):  # the check is awake
            loss.item()
    assert loss.isfinite()


@pytest.mark.parametrize("agent", AGENTS)
def test_the_gpu_learns_what_the_cpu_does(agent, gpu, monkeypatch):
    keys = {"updates": 1, "update_every": 8, "target_every": 32}

    def weights(device):
        trainer = trainer_for("CartPole-v1", agent, device=device, epsilon_final=1, **keys)
        advance(trainer, 112)
        return trainer.algorithm.online.cpu().state_dict()

    on_gpu = weights(gpu)
    monkeypatch.undo()  # the stand-in, if it is in force
    torch.testing.assert_close(on_gpu, weights("cpu"), atol=1e-4, rtol=0)


def test_auto_takes_the_gpu_and_its_run_opens_on_a_cpu(gpu):
    keys = {"device": "auto", "steps": 112, "eval_every": 112, "max_episode_steps": 20}
    keys |= {"num_envs": 2, "batch_size": 4, "eval_episodes": 1, "threads": 1}
    run = nqrl.train("nq_dqn", "Breakout", **TINY | keys)
    assert run.manifest().device == gpu
    frames = nqrl.make_env("Breakout").reset(seed=0)[0]
    on_cpu, on_gpu = (nqrl.load(run, device=d).distribution(frames).atoms for d in ("cpu", gpu))
    np.testing.assert_allclose(on_cpu, on_gpu, atol=0.01)


@pytest.mark.parametrize(("free", "place"), [(10**9, "cuda"), (1000, "cpu")])
def test_replay_is_on_the_gpu_unless_that_is_short_of_memory(free, place, monkeypatch):
    interface = trainer_for("CartPole-v1").context.interface
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 10**9))
    assert memory.choose_replay_device(1000, interface, torch.device("cuda")).type == place


def test_the_gpus_generator_is_seeded_saved_and_left_as_it_was(gpu, monkeypatch):
    if gpu == "cpu":
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(torch.cuda, "default_generators", [torch.Generator()])
    cuda, index = torch.device("cuda"), torch.cuda.current_device()

    def draw():
        return torch.rand(3, device=gpu, generator=torch.cuda.default_generators[index]).tolist()

    before, draws = process.torch_rng_state(cuda), []
    for seed in (0, 0, 1):
        with process.seeded_torch(np.random.default_rng(seed), cuda):
            saved = process.torch_rng_state(cuda)
            draws.append(draw())
            process.set_torch_rng_state(saved, cuda)
            assert draw() == draws[-1]
    assert draws[0] == draws[1] != draws[2]
    assert all(map(torch.equal, before, process.torch_rng_state(cuda)))


def test_a_batch_leaves_the_host_whole_and_through_pinned_memory(monkeypatch):
    trainer, pinned = trainer_for("Taxi-v4"), []
    advance(trainer, 16)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda x: pinned.append(x) or x)
    moved = tensors(trainer.sampler.sample(4).to(torch.device("meta")))
    assert [tensor.device.type for tensor in moved] == ["meta"] * len(pinned) == ["meta"] * 9


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=pytest.mark.cuda)])
def _two_memories(request, monkeypatch):
    with stand_in.two_memories(monkeypatch) if request.param == "stand-in" else nullcontext():
        yield


@pytest.mark.usefixtures("_two_memories")
def test_a_tensor_that_is_left_on_the_host_is_caught():
    layer, host = torch.nn.Linear(3, 3).to("cuda"), torch.ones(3)
    result = layer(host.to("cuda")) * torch.tensor(2.0) + torch.arange(3, device="cuda")
    result.sum().backward()
    assert [x.is_cuda for x in (result, layer.weight.grad, result.cpu(), host)] == [1, 1, 0, 0]
    for fault in (lambda: layer(host), lambda: result[1:] + torch.arange(2)):
        with pytest.raises(RuntimeError, match="same device"):
            fault()
    with pytest.raises(TypeError, match="to numpy"):
        result.detach().numpy()


@pytest.mark.usefixtures("_two_memories")
@pytest.mark.parametrize(
    ("agent", "env", "lag"), [("nq_dqn", "CartPole-v1", 1), ("nq_tqc", "Pendulum-v1", 0)]
)
def test_a_run_leaves_no_tensor_on_the_host(agent, env, lag):
    keys = TINY | {"device": "cuda", "lag": lag, "update_every": 8, "updates": 1}
    run = nqrl.train(agent, env, max_episode_steps=5, **keys | {"steps": 96, "eval_every": 96})
    nqrl.train(resume=run, steps=104)
    assert run.manifest().device == "cuda"
    assert np.isfinite(nqrl.evaluate(run, episodes=1, device="cuda").mean)


@pytest.mark.usefixtures("_two_memories")
def test_under_a_lag_the_actions_are_chosen_before_the_updates_and_played_beside_them():
    keys = {"device": "cuda", "lag": 1, "warmup": 16, "update_every": 16, "updates": 1}
    trainer, order = trainer_for("CartPole-v1", graphs=False, **keys), []
    advance(trainer, 64)

    def note(owner, name):
        method = getattr(owner, name)
        setattr(owner, name, lambda *args, **keys: order.append(name) or method(*args, **keys))

    note(trainer.algorithm, "act")
    note(trainer.algorithm, "update")
    note(trainer.envs, "step")
    # A second thread that is as late as it can be.
    trainer._second_thread.submit = lambda *job: SimpleNamespace(result=partial(*job))
    trainer.round()
    assert order == ["act", "update", "step"]
