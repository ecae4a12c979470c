"""What a search finds out about its runs before any of them trains."""

from collections.abc import Iterable
from dataclasses import replace

from nqrl import plugins, seeds
from nqrl.accel.process import seeded_torch
from nqrl.config.resolving import resolve
from nqrl.data.memory import Need
from nqrl.errors import InputError
from nqrl.experiments.search.plan import Entrant, Plan
from nqrl.experiments.search.space import extremes
from nqrl.experiments.sweep.needs import needs
from nqrl.experiments.sweep.plan import Job, Keys
from nqrl.training.build import build_trainer


def refuse_hopeless(entrant: Entrant, samples: Iterable[Keys]) -> None:
    """Some faults, such as a key that would have no effect, show only when a run is built."""
    faults = []
    for values in samples:
        try:
            for run in entrant.tasks.values():
                _build(run | values)
        except InputError as error:
            faults.append(error)
        else:
            return
    raise InputError(f"no trial of {entrant.name} could start: {faults[0]}") from faults[0]


def _build(values: Keys) -> None:
    """On the CPU and with little replay, as this machine may only submit the runs."""
    config = resolve(values)
    settings = config.settings
    least = max(settings.batch_size, settings.num_envs * settings.n_step)
    small = replace(settings, device="cpu", workers=0, replay_size=least)
    with plugins.reporting_files(), seeded_torch(seeds.stream(0, "torch")):
        build_trainer(replace(config, settings=small)).close()


def largest_need(plan: Plan) -> Need:
    return max(
        needs(
            [
                Job("", run | values, "")
                for entrant in plan.entrants
                for run in entrant.tasks.values()
                for values in extremes(entrant.space)
            ]
        )
    )
