"""Time the Kemeny median and IAUC, and give the costs of any PrefLib files."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from nqrl import ranking


def timed(name: str, work: Callable[[], object]) -> None:
    start = time.perf_counter()
    work()
    print(f"{name}: {time.perf_counter() - start:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    for file in parser.parse_args().files:
        last, ignored = (ranking.read_preferences(file, unranked=x) for x in ("last", "ignore"))
        path = [round(each.distortion * (last.voters or 1)) for each in ranking.bumerank(last)]
        print(file.name, ranking.kemeny(last), "ignoring:", ranking.kemeny(ignored).cost, path)
    for seed in range(5):
        votes = ranking.Preferences.from_ranks(np.random.default_rng(seed).random((51, 40)))
        timed(f"Kemeny, 40 items, 51 random voters, seed {seed}", partial(ranking.kemeny, votes))
    labels, noise = np.random.default_rng(0).normal(size=(2, 10**6))
    for size in (100, 10**6):  # the first compiles
        y, scores = labels[:size], (labels + noise)[:size]
        for kind in ("label-weighted", "triplet"):
            timed(f"{kind} IAUC of {size:,}", partial(ranking.iauc, y, scores, kind))
        timed(f"IROC of {size:,}", partial(ranking.iroc, y, scores))


if __name__ == "__main__":
    main()
