"""Heads that follow the size of their targets, and keep their predictions as they do."""

from copy import deepcopy
from functools import partial

import pytest
import torch

from nqrl.functional import variance
from nqrl.nn import (
    AdaptiveGridHead,
    CrossEntropyMean,
    FractionHead,
    ImplicitHead,
    Law,
    NonCrossingHead,
    Prediction,
    QuantileHead,
    Rescaled,
    categorical_loss,
    quantile_loss,
)
from nqrl.nn.layers import make_dueling
from nqrl.nn.rescaled import LeastSquaresMean
from nqrl.nn.unit import RewardSize

HEADS = {
    "free": partial(QuantileHead, quantiles=8, tail_level=0.01),
    "elu": partial(NonCrossingHead, quantiles=8, tail_level=0.01, steady=True),
    "relu": partial(NonCrossingHead, quantiles=8, gaps="relu"),
    "implicit": partial(ImplicitHead, samples=4, tail_level=0.01),
    "fractions": partial(FractionHead, fractions=4, tail_level=0.01),
}


def points(values):
    return Law(values[:, None], torch.ones(1))


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("outer", [Rescaled, CrossEntropyMean, LeastSquaresMean])
def test_a_larger_unit_changes_no_prediction(outer, kind, dueling):
    torch.manual_seed(0)
    head, features = outer(6, 3, HEADS[kind]).eval(), torch.randn(5, 6)
    if dueling:
        make_dueling(head)
    head.adapt(points(torch.randn(64)))
    twin, before, scale = deepcopy(head), head(features), head.scale.item()
    head.adapt(points(2 + 5 * torch.randn(64)))
    twin.take_statistics(head)
    assert twin.scale == head.scale > 3 * scale
    for each in (head, twin):
        torch.testing.assert_close(each(features).atoms, before.atoms, atol=1e-5, rtol=0)
        torch.testing.assert_close(each.mean(features), before.mean(), atol=1e-5, rtol=0)


def test_a_rewards_size_ignores_the_steps_that_pay_nothing():
    size = RewardSize()
    for reward in ([0, 0.0], [0, -3e4], [0, 0.0], [1e4, 0]):
        size.adapt(torch.tensor(reward))
    assert size() == pytest.approx(2e4, rel=1e-3)


def fitted_grid(unit):
    """On N(3, 1) × unit."""
    torch.manual_seed(0)
    head, features, action = AdaptiveGridHead(1, 1, 51), torch.ones(128, 1), torch.zeros(128).long()
    optimizer = torch.optim.Adam(head.parameters(), 0.05)
    for update in range(900):
        optimizer.param_groups[0]["lr"] = 0.05 * min(1, 3 * (1 - update / 900))
        head.adapt(target := points(unit * (3 + torch.randn(128))))
        optimizer.zero_grad()
        categorical_loss(Prediction(head, features), action, target).loss.mean().backward()
        optimizer.step()
        head.end_round()
    return head.requires_grad_(False)


def moments(head):
    law = head(torch.ones(1, 1))
    return law.mean().item(), variance(law.atoms, law.weights).sqrt().item()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_grid_finds_the_targets_in_any_unit(unit):
    assert moments(fitted_grid(unit)) == pytest.approx((3 * unit, unit), rel=0.05)


def test_the_grid_reaches_a_huge_reward_and_keeps_its_prediction_and_most_of_its_resolution():
    head = fitted_grid(1)
    twin, before = deepcopy(head), moments(head)
    head.adapt(points(torch.cat([3 + torch.randn(127), torch.tensor([3000.0])])))
    head.end_round()
    twin.take_statistics(head)
    for each in (head, twin):
        assert each.grid[-1] > 3000
        assert moments(each) == pytest.approx(before, abs=0.1)
        assert ((each.grid - 3).abs() < 2).sum() >= 6  # an even grid would have one point here


def fit_quantiles(head, optimizer, features, target, updates):
    """Each update is a round of its own."""
    action = torch.zeros(len(features), dtype=int)
    for _ in range(updates):
        head.adapt(target)
        head.end_round()
        optimizer.zero_grad()
        quantile_loss(Prediction(head, features), action, target, 0).loss.sum().backward()
        optimizer.step()


def test_a_targets_far_tail_leaves_the_means_grid_narrow_and_still_counts_in_the_mean():
    torch.manual_seed(0)
    head, features = CrossEntropyMean(2, 1, HEADS["elu"]), torch.eye(2)
    optimizer = torch.optim.Adam(head.parameters(), 0.05)
    target = Law(torch.tensor([[-1.0, 399], [-5, -505]]), torch.tensor([0.99, 0.01]))
    fit_quantiles(head, optimizer, features, target, updates=400)
    assert head.categorical.grid.abs().max() < 50
    assert head.mean(features).flatten().tolist() == pytest.approx([3, -10], abs=0.2)


def test_a_mean_that_always_errs_upward_stays_within_what_the_rewards_can_add_up_to():
    head, features = CrossEntropyMean(1, 1, HEADS["elu"]), torch.ones(1, 1)
    head.requires_grad_(False)
    for _ in range(300):
        head.categorical.logits.linear.bias[-1] = 100  # all weight on the grid's highest point
        head.adapt(
            head(features, torch.zeros(1, dtype=int)).backed_up(features[0], features[0] / 2)
        )
        head.end_round()
    assert head.mean(features).item() == pytest.approx(1 / (1 - 1 / 2), rel=0.02)


def test_the_means_grid_keeps_room_beyond_targets_that_creep_toward_its_end():
    head = CrossEntropyMean(1, 1, HEADS["elu"])
    for farthest in torch.cat([torch.full([400], -10.0), torch.linspace(-10, -30, 200)]):
        head.adapt(points(torch.cat([torch.linspace(-5, 5, 63), farthest[None]])))
        head.end_round()
        assert head.categorical.grid[0] < 1.5 * farthest


def test_the_grid_of_clipped_rewards_is_even_and_stretches_to_keep_a_large_mean():
    torch.manual_seed(0)
    head, features = CrossEntropyMean(2, 1, HEADS["elu"]), torch.ones(1, 2)
    head.expect_clipped_rewards()
    optimizer = torch.optim.Adam(head.parameters(), 0.1)
    for goal, ends in ((3.0, [-10, 10]), (80.0, [-10, 120])):
        target = Law(torch.tensor([[goal]]), torch.ones(1))
        fit_quantiles(head, optimizer, features, target, updates=150)
        torch.testing.assert_close(head.categorical.grid, torch.linspace(*ends, 51))
        assert head.mean(features).item() == pytest.approx(goal, rel=0.03)
