"""TQC (Kuznetsov et al., 2020): an actor for continuous actions, and critics of free quantiles."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from nqrl.algorithms import ActorCritic
from nqrl.algorithms.actor_critic import ActorCriticOptions
from nqrl.keys import HuberWidth, doc
from nqrl.nn import QuantileHead, quantile_loss


@dataclass(frozen=True)
class Options(ActorCriticOptions):
    """The config keys of tqc."""

    quantiles: Annotated[int, Field(ge=1, le=4096), doc("atoms for each critic")] = 25
    kappa: HuberWidth = 1.0


def build(options: Options) -> ActorCritic:
    """Each critic ends in a `QuantileHead`, and takes the quantile loss."""
    head = partial(QuantileHead, quantiles=options.quantiles)
    return ActorCritic(head, partial(quantile_loss, kappa=options.kappa), options)
