"""The 1-step optimality operator on non-crossing quantiles.

Its law shows the randomness of one step, and not that of the whole return.
"""

from dataclasses import replace

from nqrl.agents import Agent, nq_dqn, one_step_bellman

Options = nq_dqn.Options


def build(options: Options) -> Agent:
    return replace(nq_dqn.build(options), target=one_step_bellman, exact=("one-step", "quantile"))
