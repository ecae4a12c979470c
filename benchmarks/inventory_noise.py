"""How far a default run's data alone can pin down the inventory's return distributions.

Each sample is 100,000 steps of the best policy, with no exploring. A table counts what followed
each week and stock in it, and the table's returns are set against the true ones. No network is
involved, so these errors are the sample's. They are in standard deviations of the true return.
"""

import argparse

import inventory_answers as inventory
import numpy as np
import pandas as pd
from distributions import GOALS, STATISTICS, WEEKS

from nqrl.specs import Array

_EPISODES = 100_000 // inventory.WEEKS


def counted(orders: Array, rng: np.random.Generator) -> inventory.Outcomes:
    """The outcomes of each week and stock, with their shares in a sample."""
    table, visits = {}, np.eye(inventory.STOCKS, dtype=int)[0] * _EPISODES
    for time in range(inventory.WEEKS):
        before, visits = visits, np.zeros_like(visits)
        for stock in range(inventory.STOCKS):
            lefts, profits, chances = zip(
                *inventory.outcomes(stock, int(orders[time, stock])), strict=True
            )
            counts = rng.multinomial(before[stock], chances)
            np.add.at(visits, list(lefts), counts)
            shares = counts / before[stock] if before[stock] else chances
            table[time, stock] = list(zip(lefts, profits, shares, strict=True))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    orders, rng, rows = inventory.best().orders, np.random.default_rng(0), []
    truth = inventory.returns(orders)
    places = {week: (week, inventory.likeliest_stock(orders, week)) for week in WEEKS}
    for sample in range(parser.parse_args().samples):
        found = inventory.returns_of(counted(orders, rng))
        for week, place in places.items():
            spread = STATISTICS["spread"](truth[place])
            errors = {
                name: float((statistic(found[place]) - statistic(truth[place])) / spread)
                for name, statistic in STATISTICS.items()
            }
            rows.append({"sample": sample, "week": week} | errors)
    table = pd.DataFrame(rows).set_index(["sample", "week"])
    print(
        "the root mean square error:",
        table.pow(2).groupby("week").mean().pow(0.5).round(2),
        sep="\n",
    )
    met = table.abs().le(pd.Series(GOALS)).all(axis=1).groupby("sample").all()
    print(f"{met.mean():.0%} of the samples meet every goal")


if __name__ == "__main__":
    main()
