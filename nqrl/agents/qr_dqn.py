"""QR-DQN (Dabney et al., 2018): free quantiles of the return, learned by quantile regression."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from pydantic import Field

from nqrl.agents import Agent, full_bellman
from nqrl.keys import HuberWidth
from nqrl.nn import QuantileHead, quantile_loss


@dataclass(frozen=True)
class Options:
    """The config keys of qr_dqn."""

    quantiles: Annotated[int, Field(ge=1, le=4096, description="atoms for each action")] = 32
    kappa: HuberWidth = 1.0
    exact_mean: Annotated[
        bool, Field(description="fit the mean by least squares, and only the shape by quantiles")
    ] = field(default=False, kw_only=True)


def build(options: Options) -> Agent:
    """A `QuantileHead`, the full target and the quantile loss."""
    return Agent(
        head=partial(QuantileHead, quantiles=options.quantiles),
        target=full_bellman,
        loss=partial(quantile_loss, kappa=options.kappa, exact_mean=options.exact_mean),
        exact=("full", "quantile"),
    )
