import pytest
import torch
from torch.nn import functional

from nqrl.accel.boards import PooledConv2d


@pytest.mark.parametrize("share", [0, 0.05, 1])
@pytest.mark.parametrize("shape", [(7, 4, 10, 10), (1, 1, 2, 8), (3, 10, 9, 4), (2, 3, 1, 1)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_boards_pooled_convolution_and_its_gradient_equal_torchs(share, shape, layout):
    torch.manual_seed(0)
    boards = (torch.rand(shape) < share).contiguous(memory_format=layout)
    layer = PooledConv2d(shape[1], 5).to(memory_format=layout)
    found = layer(boards)
    sums = functional.conv2d(boards.float(), layer.weight, layer.bias, padding=1)
    expected = functional.adaptive_max_pool2d(sums, 3)
    torch.testing.assert_close(found, expected)
    pull, weights = torch.randn_like(expected), [layer.weight, layer.bias]
    gradients = [torch.autograd.grad(each, weights, pull) for each in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_an_exported_pooled_convolution_needs_only_torch():
    layer, boards = PooledConv2d(4, 5), torch.eye(10, dtype=torch.bool).expand(2, 4, 10, 10)
    program = torch.export.export(layer, (boards,))
    assert "nqrl" not in program.graph_module.code
    torch.testing.assert_close(program.module()(boards), layer(boards))
