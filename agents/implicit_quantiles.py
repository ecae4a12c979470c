"""Implicit quantile networks (Dabney et al., 2018): a new head, with randomness of its own.

python train.py --agent agents/implicit_quantiles.py --env CartPole-v1
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from nqrl.agents import Agent, full_bellman
from nqrl.nn import Head, Law, of_action, quantile_loss


@dataclass(frozen=True)
class Options:
    samples: int = 8  # levels drawn for each observation
    cosines: int = 64
    kappa: float = 1.0


class ImplicitHead(Head):
    def __init__(self, features: int, actions: int, options: Options) -> None:
        super().__init__()
        self.options = options
        self.embed = nn.Sequential(nn.Linear(options.cosines, features), nn.ReLU())
        self.output = nn.Sequential(
            nn.Linear(features, features), nn.ReLU(), nn.Linear(features, actions)
        )
        # While a head is built, torch's global stream is seeded from the run's seed.
        self.generator = torch.Generator().manual_seed(int(torch.randint(2**31, ())))

    def forward(self, features: Tensor, action: Tensor | None = None) -> Law:
        samples = self.options.samples
        levels = torch.rand(len(features), samples, generator=self.generator)
        levels = levels.to(features.device, non_blocking=True)
        frequencies = torch.pi * torch.arange(self.options.cosines, device=features.device)
        embedding = self.embed(torch.cos(levels[..., None] * frequencies))
        atoms = self.output(features[:, None] * embedding).mT  # [batch, actions, samples]
        levels = levels[:, None] if action is None else levels
        return Law(of_action(atoms, action), torch.full_like(levels, 1 / samples), levels)

    def get_extra_state(self) -> Tensor:  # puts the stream in the state_dict
        return self.generator.get_state()

    def set_extra_state(self, state: Tensor) -> None:
        self.generator.set_state(state)


def build(options: Options) -> Agent:
    return Agent(
        head=partial(ImplicitHead, options=options),
        target=full_bellman,
        loss=partial(quantile_loss, kappa=options.kappa),
    )
