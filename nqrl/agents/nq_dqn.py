"""NQ-DQN: QR-DQN with the non-crossing head of NQ-Net (Zhu et al., 2024)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from nqrl.agents import Agent, full_bellman, qr_dqn
from nqrl.nn import NonCrossingHead, quantile_loss

Gaps = Annotated[Literal["elu", "relu"], Field(description="elu (ELU + 1) or relu")]


@dataclass(frozen=True)
class Options(qr_dqn.Options):
    """The config keys of nq_dqn and one_step_dqn."""

    gaps: Gaps = "elu"


def build(options: Options) -> Agent:
    """A `NonCrossingHead`, the full target and the quantile loss."""
    return Agent(
        head=partial(NonCrossingHead, quantiles=options.quantiles, gaps=options.gaps),
        target=full_bellman,
        loss=partial(quantile_loss, kappa=options.kappa, exact_mean=options.exact_mean),
        exact=("full", "quantile"),
    )
