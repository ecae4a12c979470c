import pytest
import torch

from nqrl.accel.process import torch_threads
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
    """By torch's layers, in double precision."""
    x = stack.double() / 255
    x = torch.cat([4 * x.diff(dim=1), x[:, -1:]], 1) if image.motion else x
    doubled = {name: each.double() for name, each in image.convolutions.named_parameters()}
    return torch.func.functional_call(image.convolutions, doubled, x).movedim(1, 3).flatten(1)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["noise", "blank", "sprites"])
@pytest.mark.parametrize(
    ("backbone", "shape"),
    [
        ("pyramid", (4, 84, 84)),
        ("pyramid", (3, 39, 48)),
        ("pyramid", (1, 60, 36)),
        ("nature", (4, 38, 44)),
    ],
)
def test_sparse_convolutions_and_their_gradients_equal_torchs(backbone, shape, kind, threads):
    image = encoder(backbone, shape)
    stack, weights = screens(kind, shape), list(image.parameters())
    pull = torch.randn(len(stack), image.features)
    with torch_threads(threads), torch.profiler.profile() as profile:
        found = image(stack, torch.float32)
        gradients = torch.autograd.grad(found, weights, pull)
    assert "nqrl::frame_gradient" in {event.name for event in profile.events()}
    expected = plainly(image, stack)
    torch.testing.assert_close(found, expected.float(), atol=1e-4, rtol=1e-4)
    for ours, theirs in zip(gradients, torch.autograd.grad(expected, weights, pull), strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


def test_a_diverged_filter_shows_in_the_features():
    image = encoder("pyramid", (4, 84, 84))
    image.convolutions[0].weight.data[0] = torch.nan
    assert image(screens("sprites", (4, 84, 84), 2), torch.float32).isnan().all()


@pytest.mark.parametrize("backbone", ["pyramid", "nature"])
def test_a_layer_that_a_user_hooks_or_replaces_is_called(backbone):
    image, stack, seen = encoder(backbone, (4, 40, 40)), screens("noise", (4, 40, 40), 2), []
    with image.convolutions[1].register_forward_hook(lambda *call: seen.append(call[-1].shape)):
        image(stack, torch.float32)
    assert seen == [(2, image.convolutions[0].out_channels, 9, 9)]
    image.convolutions[1] = torch.nn.Tanh()
    expected = plainly(image, stack).float()
    torch.testing.assert_close(image(stack, torch.float32), expected, atol=1e-4, rtol=1e-4)


def test_an_exported_pyramid_needs_only_torch():
    leaf = Leaf("image", (4, 84, 84), "uint8", scale=1 / 255)
    backbone = Backbone([leaf], [], False, Convolutions("pyramid"))
    observation = [screens("sprites", leaf.shape, 2)]
    program = torch.export.export(backbone, (observation,))
    assert "nqrl" not in program.graph_module.code
    found = program.module()(observation)
    torch.testing.assert_close(found, backbone(observation), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backbone", ["pyramid", "nature"])
def test_a_graph_of_the_sparse_convolutions_learns_the_same_weights(backbone):
    keys = {"backbone": backbone, "muon": 2, "num_envs": 2, "update_every": 4, "warmup": 32}
    plain, replayed = (trainer_for("Pong", graphs=each, **keys) for each in (False, True))
    for trainer in (plain, replayed):
        advance(trainer, 72)
    assert replayed.context.recorder.enabled
    assert same_weights(plain.algorithm.online, replayed.algorithm.online)
