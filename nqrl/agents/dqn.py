"""DQN (Mnih et al., 2015): the mean alone, as a law of one atom."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from nqrl.agents import Agent, one_step_bellman
from nqrl.nn import QuantileHead, huber_loss


@dataclass(frozen=True)
class Options:
    kappa: Annotated[float, Field(ge=0, description="Huber width; 0 for the squared loss")] = 1.0


def build(options: Options) -> Agent:
    return Agent(
        head=partial(QuantileHead, quantiles=1),
        target=one_step_bellman,
        loss=partial(huber_loss, kappa=options.kappa),
        exact=("one-step", "atomic"),
    )
