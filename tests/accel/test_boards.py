import pytest
import torch
from torch.nn import functional

from nqrl.accel.boards import BoardConv2d, PooledConv2d


def plainly(layer, boards):
    sums = functional.conv2d(boards.float(), layer.weight, layer.bias, padding=layer.padding)
    return functional.adaptive_max_pool2d(sums, 3) if isinstance(layer, PooledConv2d) else sums


@pytest.mark.parametrize("share", [0, 0.05, 1])
@pytest.mark.parametrize(
    ("kind", "filters", "shape"),
    [
        (BoardConv2d, 16, (7, 4, 10, 10)),
        (BoardConv2d, 32, (1, 1, 3, 8)),
        (BoardConv2d, 16, (3, 10, 9, 4)),
        (BoardConv2d, 5, (3, 10, 9, 4)),
        (PooledConv2d, 32, (7, 4, 10, 10)),
        (PooledConv2d, 16, (1, 1, 2, 8)),
        (PooledConv2d, 32, (3, 10, 9, 4)),
        (PooledConv2d, 32, (2, 3, 1, 1)),
    ],
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_boards_convolution_and_its_gradient_equal_torchs(share, kind, filters, shape, layout):
    torch.manual_seed(0)
    boards = (torch.rand(shape) < share).contiguous(memory_format=layout)
    layer = kind(shape[1], filters).to(memory_format=layout)
    found, expected = layer(boards), plainly(layer, boards)
    assert found.grad_fn.name().startswith("_") == (filters != 5)  # our own backward
    torch.testing.assert_close(found, expected)
    pull, weights = torch.randn_like(expected), [layer.weight, layer.bias]
    gradients = [torch.autograd.grad(each, weights, pull) for each in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [BoardConv2d, PooledConv2d])
def test_an_exported_convolution_of_boards_needs_only_torch(kind):
    layer, boards = kind(4, 16), torch.eye(10, dtype=torch.bool).expand(2, 4, 10, 10)
    program = torch.export.export(layer, (boards,))
    assert "nqrl" not in program.graph_module.code
    torch.testing.assert_close(program.module()(boards), layer(boards))
