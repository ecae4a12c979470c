"""The time and memory of a fit, from 100,000 rows of 10 features to a million."""

import time
from concurrent.futures import ProcessPoolExecutor
from resource import RUSAGE_SELF, getrusage

import numpy as np

from nqrl.estimators import DNet, NQRegressor


def fit(kind: type[DNet | NQRegressor], rows: int) -> str:
    before, rng = getrusage(RUSAGE_SELF).ru_maxrss, np.random.default_rng(0)
    x, arm = rng.random((rows, 10)), rng.integers(2, size=rows)
    y = rng.normal(np.sin(6 * x[:, 0]) + arm * x[:, 1], 0.1 + x[:, 2])
    start = time.process_time()
    model = kind(random_state=0).fit(*((x, y, arm) if kind is DNet else (x, y)))
    seconds, epochs = time.process_time() - start, len(model.validation_losses_)
    megabytes = (getrusage(RUSAGE_SELF).ru_maxrss - before) / 1e3
    return f"{seconds:.0f} s, {epochs} epochs of {seconds / epochs:.2f} s, {megabytes:.0f} MB more"


def main() -> None:
    for kind in (NQRegressor, DNet):
        for rows in (10**5, 10**6):
            with ProcessPoolExecutor(1) as pool:
                print(
                    kind.__name__, f"{rows:,}:", pool.submit(fit, kind, rows).result(), flush=True
                )


if __name__ == "__main__":
    main()
