import pytest
import torch

import nqrl
from nqrl.data import memory


def test_a_replay_too_large_for_the_machine_is_refused_with_its_size(tmp_path):
    with pytest.raises(nqrl.InputError, match=r"needs 7,145\.0 GB of memory"):
        nqrl.train("nq_dqn", "Breakout", replay_size=10**9, device="cpu")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "2000000000", "job/step/memory.max": "max"}),
        ("4:memory:/job\n3:cpu:/other", {"memory/job/memory.limit_in_bytes": "2000000000"}),
    ],
)
def test_a_jobs_limit_counts(membership, limits, tmp_path, monkeypatch):
    for name, text in (limits | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    with pytest.raises(nqrl.InputError, match=r"needs 2\.1 GB of memory, and [01]\.\d GB is free"):
        nqrl.train("nq_dqn", "Breakout", replay_size=300_000, device="cpu")


@pytest.mark.parametrize(
    ("gigabytes", "device", "expected"),
    [
        ([1, 1, 6, 3], "cpu", 2),  # the two largest take 9.2 GB, and a third makes that 10.4
        ([1, 1, 60], "cpu", 3),  # the last fits nowhere, and is refused alone
        ([5, 5, 5, 5], "auto", 3),  # two on the GPU, which then has 7 GB left, and one beside it
        ([0] * 48, "auto", 7),  # with CUDA's libraries, each takes 1.4 GB of the host
    ],
)
def test_runs_at_once_are_as_many_of_the_largest_as_fit(gigabytes, device, expected, monkeypatch):
    monkeypatch.setattr(memory, "_free", lambda: 10e9)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (20e9, 24e9))
    needs = [memory.Need(size * 10**9, device) for size in gigabytes]
    assert memory.most_at_once(needs, len(needs)) == expected


def test_a_small_gpu_holds_only_as_many_runs_as_have_room_for_cuda_itself(monkeypatch):
    monkeypatch.setattr(memory, "_free", lambda: 64e9)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (7.5e9, 8e9))
    assert memory.most_at_once([memory.Need(0, "auto")] * 16, 16) == 4  # at 1.6 GB each
