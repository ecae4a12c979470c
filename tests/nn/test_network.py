import numpy as np
import pytest
import torch
from torch.nn import functional

from nqrl.nn import NonCrossingHead, QuantileHead
from nqrl.nn.backbone import Backbone
from nqrl.nn.images import Convolutions
from nqrl.nn.network import Network
from nqrl.specs import Leaf

ATARI = Leaf("image", (4, 84, 84), "uint8", scale=1 / 255)


def atari_network(precision=torch.float32, seed=0):
    torch.manual_seed(seed)
    return Network(Backbone([ATARI], [512], False), NonCrossingHead(512, 4, 8), precision)


def test_the_image_backbone_is_stable_baselines3s_nature_cnn():
    layers = pytest.importorskip("stable_baselines3.common.torch_layers")
    from gymnasium.spaces import Box

    ours, theirs = atari_network().backbone, layers.NatureCNN(Box(0, 255, ATARI.shape, "uint8"))
    ours.encoders[0].convolutions.load_state_dict(theirs.cnn.state_dict())
    dense = theirs.linear[0]  # it flattens channels first, and we flatten them last
    ours.dense[0].weight.data = dense.weight.view(512, 64, 7, 7).permute(0, 2, 3, 1).flatten(1)
    ours.dense[0].bias.data = dense.bias
    frames = torch.randint(256, (3, *ATARI.shape), dtype=torch.uint8)
    torch.testing.assert_close(ours([frames]), theirs(frames / 255))


def test_channels_first_and_last_give_the_same_features_and_leave_the_input_alone():
    def features(leaf, images):
        torch.manual_seed(0)
        return Backbone([leaf], [8], True)([images])

    images = torch.rand(2, 10, 12, 3)
    untouched = images.clone()
    last = features(Leaf("image", (10, 12, 3), "float32", scale=0.5, channels_last=True), images)
    first = features(Leaf("image", (3, 10, 12), "float32"), untouched.permute(0, 3, 1, 2) / 2)
    torch.testing.assert_close(last, first)
    assert torch.equal(images, untouched)


def test_categories_are_one_hot_from_their_own_start():
    leaf = Leaf("category", (2,), "int64", starts=(10, -1), sizes=(5, 3))
    features = Backbone([leaf], [], False)([torch.tensor([[12, -1]])])
    expected = [functional.one_hot(torch.tensor([i]), n) for i, n in ((2, 5), (0, 3))]
    assert torch.equal(features, torch.cat(expected, 1).float())


def test_bfloat16_is_near_float32_and_leaves_the_head_in_float32(device):
    frames = [torch.randint(256, (2, *ATARI.shape), dtype=torch.uint8, device=device)]
    exact, mixed = (
        atari_network(precision).to(device)(frames).law().atoms
        for precision in (torch.float32, torch.bfloat16)
    )
    assert mixed.dtype == torch.float32
    assert 0 < (exact - mixed).abs().max() < 0.01


def test_a_target_copy_takes_buffers_too():
    source, copy = atari_network(seed=0), atari_network(seed=1)
    for network, value in ((source, 3.0), (copy, 0.0)):
        network.backbone.register_buffer("running_mean", torch.tensor(value))
    copy.move_toward(source, 1)
    torch.testing.assert_close(copy.state_dict(), source.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(4, 84, 84), (2, 37, 41)])
@pytest.mark.parametrize("kind", ["slim", "pyramid"])
def test_a_motion_backbone_sees_the_newest_frame_and_the_changes_before_it(kind, shape):
    leaf = Leaf("image", shape, "uint8", scale=1 / 255)
    backbone = Backbone([leaf], [], False, Convolutions(kind))
    frames = torch.randint(2, (3, *shape), dtype=torch.uint8) * 255  # the extremes
    grey = frames / 255
    seen = torch.cat([4 * (grey[:, 1:] - grey[:, :-1]), grey[:, -1:]], 1)
    stem, *others = backbone.encoders[0].convolutions
    first = functional.conv2d(seen, stem.weight, stem.bias, stride=4).relu()
    expected = torch.nn.Sequential(*others)(first).permute(0, 2, 3, 1).flatten(1)
    torch.testing.assert_close(backbone([frames]), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("growth", [1, 10])
def test_multiscale_weighs_a_pyramids_last_two_maps_alike_however_its_filters_grow(growth):
    torch.manual_seed(0)
    leaf = Leaf("image", (4, 84, 84), "uint8", scale=1 / 255)
    backbone = Backbone([leaf], [], False, Convolutions("multiscale"))
    layers = list(backbone.encoders[0].convolutions)
    frames = torch.randint(256, (3, *leaf.shape), dtype=torch.uint8)
    maps = [torch.nn.Sequential(*layers[:depth])(frames) for depth in (3, 4)]
    rows = [each.permute(0, 2, 3, 1).flatten(1) for each in maps]
    expected = [(x - x.mean(1, True)) / x.std(1, correction=0, keepdim=True) for x in rows]
    for layer in layers:
        layer.weight.data *= growth
    torch.testing.assert_close(backbone([frames]), torch.cat(expected, 1), atol=1e-3, rtol=0)


def test_standardizing_uses_the_moments_of_all_that_was_learned_from():
    backbone = Backbone([Leaf("vector", (3,), "float32")], [], False, standardize=True)
    rng = np.random.default_rng(0)
    batches = rng.normal([1e4, 0, 5], [1, 1e-3, 0], (6, 50, 3)) + np.arange(6)[:, None, None] * [
        1,
        0,
        0,
    ]
    batches = torch.tensor(batches).float()
    for batch in batches:
        backbone([batch])
        with torch.no_grad():
            backbone([batch + 9])  # as in acting and in a target, which teach it nothing
    rows = batches.flatten(0, 1).double()
    expected = ((rows - rows.mean(0)) / rows.std(0, correction=0)).nan_to_num()
    np.testing.assert_allclose(backbone.eval()([rows.float()]), expected, atol=2e-3)


def test_the_pooled_backbone_sees_a_pattern_alike_anywhere_on_the_board():
    leaf = Leaf("image", (10, 10, 2), "bool", channels_last=True)
    boards = torch.zeros(3, 10, 10, 2, dtype=torch.bool)
    for board, (row, column, gap) in zip(boards, [(1, 1, 1), (7, 6, 1), (1, 1, 2)], strict=True):
        board[row, column, 0] = board[row, column + gap, 1] = True
    features = Backbone([leaf], [], False, Convolutions("pooled"))([boards]).view(3, 10, 32)
    here, there, other = features[:, -1]
    torch.testing.assert_close(here, there)
    assert not torch.allclose(here, other)
    assert not torch.allclose(features[0, 0], features[1, 0])  # and the parts say where it is


def test_a_slowly_following_network_sees_a_constant_number_as_the_trained_one_does():
    leaves = [Leaf("vector", (4,), "float32")]
    online, target = (
        Network(Backbone(leaves, [], False, standardize=True), QuantileHead(4, 1, 1), torch.float32)
        for _ in range(2)
    )
    seen = [torch.tensor([[0, 1, 100, -3.0], [0, 1, 100, 3]])]
    expected = online(seen).features
    with torch.no_grad():
        target.move_toward(online, 0.01)
        assert target(seen).features[1, 3] > 2.5  # the statistics of one that varies are averaged
        for _ in range(3000):
            target.move_toward(online, 0.01)
        np.testing.assert_allclose(target(seen).features, expected, atol=1e-3)
