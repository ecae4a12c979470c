"""DQN (Mnih et al., 2015): the mean alone, as a law of one atom."""

from dataclasses import dataclass
from functools import partial

from nqrl.agents import Agent, one_step_bellman
from nqrl.keys import HuberWidth
from nqrl.nn import QuantileHead, huber_loss


@dataclass(frozen=True)
class Options:
    kappa: HuberWidth = 1.0  # with none, the loss is squared


def build(options: Options) -> Agent:
    return Agent(
        head=partial(QuantileHead, quantiles=1),
        target=one_step_bellman,
        loss=partial(huber_loss, kappa=options.kappa),
        exact=("one-step", "atomic"),
    )
