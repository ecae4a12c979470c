"""Munchausen RL (Vieillard et al., 2020) on non-crossing quantiles: a new target."""

from dataclasses import dataclass, replace

from pydantic import PositiveFloat
from torch import Tensor

from nqrl.agents import Agent, Batch, Lookahead, nq_dqn
from nqrl.nn import Law, Prediction


@dataclass(frozen=True)
class Options(nq_dqn.Options):
    temperature: PositiveFloat = 0.03
    alpha: float = 0.9  # the share of the log-policy that is added to the reward


def build(options: Options) -> Agent:
    def log_policy(prediction: Prediction, mask: Tensor | None) -> Tensor:
        scores = prediction.mean() / options.temperature  # [batch, actions]
        return (scores if mask is None else scores.masked_fill(~mask, -1e9)).log_softmax(1)

    def target(batch: Batch, lookahead: Lookahead) -> Law:
        now = log_policy(lookahead.frozen(batch.observation), batch.mask)
        bonus = (options.temperature * now.gather(1, batch.action[:, None])[:, 0]).clamp(-1, 0)
        after = lookahead.frozen(batch.next_observation)
        law, log_pi = after.law(), log_policy(after, batch.next_mask)[..., None]
        pi = log_pi.exp()  # [batch, actions, 1]
        entropy = -options.temperature * (pi * log_pi).sum(1)
        mixture = Law(law.atoms.flatten(1) + entropy, (pi * law.weights).flatten(1))
        return mixture.backed_up(batch.reward + options.alpha * bonus, batch.discount)

    return replace(nq_dqn.build(options), target=target, exact=None)
