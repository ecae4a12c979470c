from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch import nn

from nqrl.accel.adam import Adam
from nqrl.accel.muon import Muon, orthogonalized
from nqrl.agents import dqn
from nqrl.errors import InputError
from nqrl.nn import SparseStem
from tests.helpers import trainer_for


@pytest.mark.parametrize("shape", [(16, 256), (40, 9), (1, 5)])
@pytest.mark.parametrize("size", [1e-6, 1e3])
def test_orthogonalizing_keeps_the_singular_vectors_and_evens_their_values(shape, size):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = size * torch.logspace(0, -2, min(shape))
    found = left.T @ orthogonalized(left * values @ right) @ right.T
    torch.testing.assert_close(found, found.diag().diag(), atol=1e-3, rtol=0)
    assert 0.6 < found.diag().min() <= found.diag().max() < 1.3


def test_a_gradient_of_zero_moves_nothing():
    assert not orthogonalized(torch.zeros(3, 4)).any()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_filters_move_as_under_torchs_muon_and_the_rest_as_under_adam(layout):
    torch.manual_seed(0)
    layer = nn.Conv2d(4, 8, 3).to(memory_format=layout)
    start = layer.weight.detach().flatten(1).clone()
    matrix, bias = nn.Parameter(start.clone()), deepcopy(layer.bias)
    optimizers = (
        Muon(layer.parameters(), 0.01, 1e-8, [layer.weight], multiple=3),
        torch.optim.Muon([matrix], 0.03, 0, nesterov=False, adjust_lr_fn="match_rms_adamw"),
        Adam([bias], 0.01, 1e-8),
    )
    for _ in range(5):
        layer.weight.grad, layer.bias.grad = map(torch.randn_like, (layer.weight, bias))
        matrix.grad, bias.grad = layer.weight.grad.flatten(1), layer.bias.grad
        for optimizer in optimizers:
            optimizer.step()
    assert torch.equal(layer.bias, bias)
    # torch's computes in bfloat16.
    assert (layer.weight.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()


def test_muon_is_refused_where_there_is_no_convolution():
    with pytest.raises(
        InputError, match="muon would have no effect, as no part of the observation"
    ):
        trainer_for("CartPole-v1", muon=2)


class OwnConvolution(nn.Conv2d):
    def __init__(self, leaves):
        super().__init__(4, 2, 42, 42)

    def forward(self, frames):
        return super().forward(frames / 255).flatten(1)


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ({}, Muon),
        ({"layer_norm": False}, Adam),
        ({"backbone": "slim"}, Adam),
        ({"backbone": "slim", "muon": 2}, Muon),
        (
            {"agent": replace(dqn.build(dqn.Options()), backbone=OwnConvolution), "hidden": [256]},
            Adam,
        ),
    ],
)
def test_by_default_muon_trains_only_the_backbone_that_it_was_tuned_on(keys, kind):
    (optimizer,) = trainer_for("Pong", num_envs=1, **keys).algorithm.optimizers
    assert type(optimizer.inner) is kind


@pytest.mark.parametrize(("last", "kind"), [(nn.LayerNorm, Muon), (nn.Identity, Adam)])
def test_own_sparse_layers_keep_muon_under_a_layer_norm(last, kind):
    def backbone(leaves):
        return nn.Sequential(SparseStem(4, 16), nn.MaxPool2d(20), nn.Flatten(), last(16))

    agent = replace(dqn.build(dqn.Options()), backbone=backbone)
    (optimizer,) = trainer_for("Pong", num_envs=1, agent=agent, hidden=[256]).algorithm.optimizers
    assert type(optimizer.inner) is kind
