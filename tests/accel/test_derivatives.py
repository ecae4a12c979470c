"""A backbone on our CPU kernels still serves code that differentiates it in another way."""

from copy import deepcopy

import pytest
import torch

from nqrl.nn.backbone import Backbone
from nqrl.nn.images import Convolutions
from nqrl.specs import Leaf

FRAMES = Leaf("image", (4, 40, 40), "uint8", scale=1 / 255)
BOARD = Leaf("image", (10, 10, 4), "bool", channels_last=True)


@pytest.fixture(
    params=[
        ("pyramid", FRAMES),
        ("multiscale", FRAMES),
        ("nature", FRAMES),
        ("auto", BOARD),
        ("pooled", BOARD),
    ]
)
def case(request):
    """A backbone with a frozen bias, and a batch that is large enough for oneDNN's dense layer."""
    (name, leaf), _ = request.param, torch.manual_seed(0)
    backbone = Backbone([leaf], [1024], False, Convolutions(name))
    list(backbone.parameters())[1].requires_grad_(False)
    values = torch.randint(256, (16, *leaf.shape), dtype=torch.uint8)
    return backbone, values if leaf is FRAMES else values < 25


def trained(backbone):
    return {name: each for name, each in backbone.named_parameters() if each.requires_grad}


def test_a_second_derivative_equals_that_of_torchs_layers(case):
    def curvature(backbone, batch):
        weights = list(trained(backbone).values())
        slopes = torch.autograd.grad(backbone([batch]).square().sum(), weights, create_graph=True)
        return torch.autograd.grad(sum(each.square().sum() for each in slopes), weights)

    backbone, batch = case
    plain = deepcopy(backbone).double()  # which none of our kernels takes
    plain.forward = lambda given: plain.dense(plain.encoders[0](given[0].double(), torch.float64))
    for ours, theirs in zip(curvature(backbone, batch), curvature(plain, batch), strict=True):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm()


def test_torch_func_gives_the_gradient_that_autograd_does(case):
    backbone, batch = case
    weights = trained(backbone)

    def total(weights):
        return torch.func.functional_call(backbone, weights, ([batch],)).square().sum()

    expected = torch.autograd.grad(total(weights), list(weights.values()))
    for ours, theirs in zip(torch.func.grad(total)(weights).values(), expected, strict=True):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm()
