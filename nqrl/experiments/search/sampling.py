"""All that a search asks of Optuna: which values to try next, and whether a trial should stop.

Each question goes to a new study, which is told the trials so far. So Optuna stores nothing, the
scores are on the present scales, and a search that was killed goes on as an unbroken one would.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from nqrl import seeds
from nqrl.experiments.search.plan import Entrant, Method
from nqrl.experiments.search.scoring import Scorer
from nqrl.experiments.search.space import Range
from nqrl.experiments.search.store import Trial
from nqrl.experiments.sweep.plan import Keys

_RANDOM_TRIALS = 8  # that must have ended before their scores guide the search
_UNPRUNED_TRIALS = 4  # that must be complete before any is held against their median


class Sampler:
    """For one agent. `trials` is the search's own list, which grows."""

    def __init__(self, entrant: Entrant, method: Method, trials: Sequence[Trial]) -> None:
        self._entrant, self._method, self._trials = entrant, method, trials
        self._shares = sorted(set(method.prune_at))
        self._distributions = {key: _distribution(x) for key, x in entrant.space.items()}

    def propose(self, scorer: Scorer) -> Keys:
        """Values that no trial has had: with the same seeds, they would only score the same."""
        seed = self._seed(len(self._trials))
        guided = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        with self._study(scorer, guided) as study:
            values, others = self._ask(study), self.random_values(seed)
        while any(trial.values == values for trial in self._trials):
            values = next(others)
        return values

    def random_values(self, seed: int) -> Iterator[Keys]:
        sampler = optuna.samplers.RandomSampler(seed)
        while True:
            with _quiet():
                values = self._ask(optuna.create_study(sampler=sampler))
            yield values

    def next_share(self, passed: float) -> float:
        """Where a trial's runs should pause next. They do not while nothing can be pruned."""
        if sum(trial.state == "complete" for trial in self._trials) < _UNPRUNED_TRIALS:
            return 1
        return next((share for share in self._shares if share > passed), 1)

    def prunes(self, scorer: Scorer, trial: Trial) -> bool:
        pruner = optuna.pruners.MedianPruner(n_startup_trials=_UNPRUNED_TRIALS)
        with self._study(scorer, None) as study:
            return bool(pruner.prune(study, self._frozen(scorer, trial)))

    def _seed(self, number: int) -> int:
        """It is the same for every agent, so their random trials agree in the keys they share."""
        return seeds.draw_seed(seeds.stream(self._method.search_seed, "search", number))

    @contextmanager
    def _study(
        self, scorer: Scorer, sampler: optuna.samplers.BaseSampler | None
    ) -> Iterator[optuna.Study]:
        with _quiet():
            study = optuna.create_study(direction="maximize", sampler=sampler)
            study.add_trials(self._frozen(scorer, trial) for trial in self._trials)
            yield study

    def _ask(self, study: optuna.Study) -> Keys:
        drawn = study.ask(self._distributions).params
        space = self._entrant.space.items()
        return {key: x[drawn[key]] if isinstance(x, list) else drawn[key] for key, x in space}

    def _frozen(self, scorer: Scorer, trial: Trial) -> FrozenTrial:
        """Optuna would forget a failed trial, and try its like again. As a pruned one with no
        score, it ranks last."""
        entrant, values = self._entrant, trial.values
        states = {"complete": TrialState.COMPLETE, "running": TrialState.RUNNING}
        return optuna.trial.create_trial(
            state=states.get(trial.state, TrialState.PRUNED),
            value=scorer.score(entrant, trial.curves) if trial.state == "complete" else None,
            params={
                key: x.index(values[key]) if isinstance(x, list) else values[key]
                for key, x in entrant.space.items()
            },
            distributions=self._distributions,
            intermediate_values={
                place: scorer.score(entrant, trial.curves, share)
                for place, share in enumerate(self._shares)
                if trial.state != "failed" and share <= trial.reached
            },
        )


def _distribution(dimension: Range | list[Any]) -> BaseDistribution:
    """A choice is drawn by its place in the list, since Optuna's own cannot be lists."""
    if isinstance(dimension, list):
        return CategoricalDistribution(range(len(dimension)))
    if dimension.whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


@contextmanager
def _quiet() -> Iterator[None]:
    """Optuna announces each new study."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
