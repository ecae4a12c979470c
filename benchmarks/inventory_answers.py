"""Exact returns on envs/inventory.py, by dynamic programming over the weeks and the stock."""

from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path
from runpy import run_path
from typing import NamedTuple

import numpy as np

from nqrl.measures import Distribution
from nqrl.specs import Array

FILE = Path(__file__).parent.parent / "envs/inventory.py"
_TASK = run_path(str(FILE))
WEEKS, ORDERS, STOCKS = _TASK["WEEKS"], _TASK["ORDERS"], _TASK["SHELF"] + 1
_STEP = 10  # every profit is a multiple of this many dollars
_DOLLARS = np.arange(-60_000, 40_000, _STEP)  # a return beyond needs six recalls of a full shelf

Outcomes = dict[tuple[int, int], list[tuple[int, int, float]]]  # of each week and stock


@cache
def outcomes(stock: int, order: int) -> list[tuple[int, int, float]]:
    """Each stock that a week may leave, with its profit and its probability."""
    chances: dict[tuple[int, int], float] = defaultdict(float)
    for (demand, chance), recalled in product(enumerate(_TASK["DEMAND"]), (False, True)):
        share = _TASK["RECALL"] if recalled else 1 - _TASK["RECALL"]
        chances[_TASK["week"](stock, order, demand, recalled)] += chance * share
    return [(left, profit, chance) for (left, profit), chance in chances.items()]


class Best(NamedTuple):
    orders: Array  # [week, stock]
    mean: float


@cache
def best() -> Best:
    orders, value = np.zeros((WEEKS, STOCKS), int), np.zeros(STOCKS)
    for time in reversed(range(WEEKS)):
        sums = [
            sum(chance * (profit + value[left]) for left, profit, chance in outcomes(stock, order))
            for stock, order in product(range(STOCKS), range(ORDERS))
        ]
        q = np.reshape(sums, (STOCKS, ORDERS))
        orders[time], value = q.argmax(1), q.max(1)
    return Best(orders, float(value[0]))


def returns(orders: Array) -> Distribution:
    """[week, stock, atom]: the return from there on, under the policy of [week, stock] orders."""
    places = product(range(WEEKS), range(STOCKS))
    return returns_of({place: outcomes(place[1], int(orders[place])) for place in places})


def returns_of(table: Outcomes) -> Distribution:
    mass = np.zeros((WEEKS + 1, STOCKS, len(_DOLLARS)))
    mass[WEEKS, :, _DOLLARS == 0] = 1
    for time, stock in product(reversed(range(WEEKS)), range(STOCKS)):
        for left, profit, chance in table[time, stock]:
            mass[time, stock] += chance * np.roll(mass[time + 1, left], profit // _STEP)
    return Distribution(_DOLLARS, mass[:WEEKS])


def likeliest_stock(orders: Array, week: int) -> int:
    """At the start of this week, under the policy."""
    now = np.eye(STOCKS)[0]
    for time in range(week):
        before, now = now, np.zeros(STOCKS)
        for stock in range(STOCKS):
            for left, _, chance in outcomes(stock, int(orders[time, stock])):
                now[left] += before[stock] * chance
    return int(now.argmax())
