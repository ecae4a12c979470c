"""The parts that make an agent. It owns no loop, buffer or backbone."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from nqrl.agents.targets import Lookahead
from nqrl.nn import Fit, Head, Law, Prediction
from nqrl.replay.batch import Batch


@dataclass(frozen=True, kw_only=True)
class Agent:
    # (features, actions) -> a module that predicts a law for each action
    head: Callable[[int, int], Head]
    # (batch, lookahead) -> the [batch, J] points that each row moves toward; run without gradients
    target: Callable[[Batch, Lookahead], Law]
    # (prediction, action, target) -> a loss and a priority for each row
    loss: Callable[[Prediction, Tensor, Law], Fit]
    # prediction -> [batch, actions] scores, of which the agent plays the highest
    rule: Callable[[Prediction], Tensor] = Prediction.mean
