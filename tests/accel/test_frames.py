import pytest
import torch
from torch import nn
from torch.nn import functional

from nqrl.accel.process import torch_threads
from nqrl.nn import SparseStage, SparseStem
from nqrl.nn.backbone import Backbone
from nqrl.nn.images import Convolutions, Image
from nqrl.specs import Leaf
from tests.helpers import advance, same_weights, trainer_for


def screens(kind, shape, count=17):
    """Noise, a blank, or sprites that move over stripes, which is what has repeated cells."""
    if kind != "sprites":
        return torch.randint(256 if kind == "noise" else 1, (count, *shape), dtype=torch.uint8)
    stripes = torch.randint(3, (count, 1, shape[1], 1), dtype=torch.uint8) * 100
    return stripes.where(torch.rand(count, *shape) > 0.002, 255)


def encoder(backbone, shape):
    torch.manual_seed(0)
    image = Image(Leaf("image", shape, "uint8", scale=1 / 255), Convolutions(backbone))
    for bias in list(image.parameters())[1::2]:
        torch.nn.init.normal_(bias, std=0.1)
    return image


def plainly(image, stack):
    """By each layer's plain definition, as no kernel takes weights in double precision."""
    doubled = {name: each.double() for name, each in image.named_parameters()}
    return torch.func.functional_call(image, doubled, (stack, torch.float64))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["noise", "blank", "sprites"])
@pytest.mark.parametrize(
    ("backbone", "shape"),
    [
        ("pyramid", (4, 84, 84)),
        ("pyramid", (3, 39, 48)),
        ("pyramid", (1, 60, 36)),
        ("multiscale", (4, 84, 84)),
        ("nature", (4, 38, 44)),
    ],
)
def test_sparse_convolutions_and_their_gradients_equal_torchs(backbone, shape, kind, threads):
    image = encoder(backbone, shape)
    stack, weights = screens(kind, shape), list(image.parameters())
    pull = torch.randn(len(stack), image.features)
    with torch_threads(threads):
        found = image(stack, torch.float32)
        gradients = torch.autograd.grad(found, weights, pull)
    x = stack
    for layer in image.convolutions:
        x = layer(x)
        assert ("ByKernel" in x.grad_fn.name()) == isinstance(layer, SparseStem | SparseStage)
    expected = plainly(image, stack)
    torch.testing.assert_close(found, expected.float(), atol=1e-4, rtol=1e-4)
    for ours, theirs in zip(gradients, torch.autograd.grad(expected, weights, pull), strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


def test_a_diverged_filter_shows_in_the_features():
    image = encoder("pyramid", (4, 84, 84))
    image.convolutions[0].weight.data[0] = torch.nan
    assert image(screens("sprites", (4, 84, 84), 2), torch.float32).isnan().all()


@pytest.mark.parametrize(("width", "filters"), [(40, 32), (41, 32), (40, 24)])
def test_an_encoder_of_your_own_is_torchs_whichever_of_its_layers_the_kernels_suit(width, filters):
    torch.manual_seed(0)
    own = nn.Sequential(SparseStem(2, filters), nn.Tanh(), SparseStage(filters, 16))
    stack, (stem, _, stage) = screens("noise", (2, 40, width), 3), own
    x = torch.cat([4 * (stack / 255).diff(dim=1), stack[:, -1:] / 255], 1)
    x = functional.conv2d(x, stem.weight, stem.bias, stride=4).relu().tanh()
    expected = functional.max_pool2d(functional.conv2d(x, stage.weight, stage.bias, 1, 1), 3, 2, 1)
    outputs = own(stack), expected.relu()
    gradients = (torch.autograd.grad(y.square().mean(), [*own.parameters()]) for y in outputs)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("layer", [SparseStem(4, 16), SparseStage(16, 16)])
def test_an_input_of_other_channels_never_reaches_a_kernel(layer):
    dtype = torch.uint8 if isinstance(layer, SparseStem) else torch.float32
    with pytest.raises(RuntimeError, match="channels"):
        layer(torch.zeros(1, 32, 8, 8, dtype=dtype))


@pytest.mark.parametrize(
    ("backbone", "numbers"),
    [("multiscale", "0258"), ("pyramid", "0258"), ("slim", "02"), ("nature", "024")],
)
def test_parameters_have_the_names_that_checkpoints_hold(backbone, numbers):
    names = [f"convolutions.{number}.{part}" for number in numbers for part in ("weight", "bias")]
    assert list(encoder(backbone, (4, 40, 40)).state_dict()) == names


@pytest.mark.parametrize("kind", ["pyramid", "multiscale"])
def test_an_exported_pyramid_needs_only_torch(kind):
    leaf = Leaf("image", (4, 84, 84), "uint8", scale=1 / 255)
    backbone = Backbone([leaf], [], False, Convolutions(kind))
    observation = [screens("sprites", leaf.shape, 2)]
    program = torch.export.export(backbone, (observation,))
    assert "nqrl" not in program.graph_module.code
    found = program.module()(observation)
    torch.testing.assert_close(found, backbone(observation), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backbone", ["pyramid", "multiscale", "nature"])
def test_a_graph_of_the_sparse_convolutions_learns_the_same_weights(backbone):
    keys = {"backbone": backbone, "muon": 2, "num_envs": 2, "update_every": 4, "warmup": 32}
    plain, replayed = (trainer_for("Pong", graphs=each, **keys) for each in (False, True))
    for trainer in (plain, replayed):
        advance(trainer, 72)
    assert replayed.context.recorder.enabled
    assert same_weights(plain.algorithm.online, replayed.algorithm.online)
