import pytest
import torch
from torch.nn import functional

from nqrl.accel.boards import BoardConv2d


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("share", [0, 0.05, 1])
@pytest.mark.parametrize("shape", [(7, 4, 10, 10), (1, 1, 3, 8), (3, 10, 9, 4)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_boards_convolution_and_its_gradient_equal_torchs(padding, share, shape, layout):
    torch.manual_seed(0)
    boards = (torch.rand(shape) < share).contiguous(memory_format=layout)
    layer = BoardConv2d(shape[1], 5, padding).to(memory_format=layout)
    found = layer(boards)
    expected = functional.conv2d(boards.float(), layer.weight, layer.bias, padding=padding)
    torch.testing.assert_close(found, expected)
    pull, weights = torch.randn_like(expected), [layer.weight, layer.bias]
    gradients = [torch.autograd.grad(each, weights, pull) for each in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_an_exported_boards_convolution_needs_only_torch():
    layer, boards = BoardConv2d(4, 5), torch.eye(10, dtype=torch.bool).expand(2, 4, 10, 10)
    program = torch.export.export(layer, (boards,))
    assert "nqrl" not in program.graph_module.code
    torch.testing.assert_close(program.module()(boards), layer(boards))
