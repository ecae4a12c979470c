"""Time 1,000 repetitions of 10,000 kl-UCB rounds beside plain Python loops over the same arms."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from nqrl.bandits import KLUCB, ProfitableArms, simulate

MEANS, PRICES, CLIENTS = (0.1, 0.3, 0.5, 0.5, 0.7), (0.2, 0.2, 0.4, 0.6, 0.8), (3, 4, 5, 6, 7)
ROUNDS, REPETITIONS, LOOPED = 10_000, 1_000, 20


def divergence(x: float, y: float) -> float:
    return (x and x * math.log(x / y)) + ((1 - x) and (1 - x) * math.log((1 - x) / (1 - y)))


def by_index(mean: float, price: float, doubt: float) -> bool:
    """As the algorithm is stated: find the index, by bisection to 1e-6, and compare."""
    low, high = mean, 1.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if divergence(mean, middle) <= doubt else (low, middle)
    return low >= price


def by_shortcut(mean: float, price: float, doubt: float) -> bool:
    return mean >= price or divergence(mean, price) <= doubt


def loop(opens: Callable[[float, float, float], bool], seed: int) -> float:
    rng, counts, totals, regret = np.random.default_rng(seed), [0] * 5, [0] * 5, 0.0
    for t in range(ROUNDS):
        for a, (mean, price, clients) in enumerate(zip(MEANS, PRICES, CLIENTS, strict=True)):
            if opened := not t or opens(totals[a] / counts[a], price, math.log(t) / counts[a]):
                served = 1 + rng.poisson(clients - 1)
                counts[a] += served
                totals[a] += rng.binomial(served, mean)
            regret += clients * abs(mean - price) * (opened != (mean > price))
    return regret


def main() -> None:
    arms, start = ProfitableArms("bernoulli", MEANS, PRICES, CLIENTS), time.perf_counter()
    result = simulate(KLUCB("bernoulli", PRICES), arms, ROUNDS, REPETITIONS)
    ours = time.perf_counter() - start
    print(f"nqrl: {ours:.2f} s; {result}")
    for opens in (by_index, by_shortcut):
        start = time.perf_counter()
        regret = np.mean([*map(partial(loop, opens), range(LOOPED))])
        seconds = (time.perf_counter() - start) * REPETITIONS / LOOPED
        scaled = f"{seconds:.0f} s, scaled up from {LOOPED} repetitions"
        print(f"a loop {opens.__name__}: {scaled}: {seconds / ours:.0f} times; regret {regret:.1f}")


if __name__ == "__main__":
    main()
