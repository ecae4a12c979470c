"""From a search file to what each agent's trials train. docs/tuning.md describes the format."""

from collections import Counter
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from typing import Annotated

from pydantic import Field

from nqrl import keys
from nqrl.config.resolving import CHOICES, resolve
from nqrl.errors import InputError, in_file, unknown
from nqrl.experiments.search.space import (
    Space,
    describe_values,
    extremes,
    read_section,
    read_space,
    size,
)
from nqrl.experiments.sweep.plan import (
    MOST_RUNS,
    Keys,
    Source,
    by_value,
    folder_name,
    read_entries,
    read_seeds,
    reading,
    refuse_clashes,
    take_section,
)
from nqrl.training.tracking import require_tracker

FORMAT = 1
_FRESH_SEEDS = "1000-1004"
_FEWEST_FRESH_SEEDS = 3


@dataclass(frozen=True)
class Method:
    """The keys that say how to search."""

    trials: Annotated[int, Field(ge=1, le=1_000)] = 20
    search_seed: Annotated[int, Field(ge=0)] = 0
    prune_at: Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], keys.Listed] = (0.25, 0.5)
    baselines: dict[str, keys.Interval] = field(default_factory=dict)


@dataclass(frozen=True)
class Entrant:
    """An agent's entry in the file, which gets a search and a winner of its own."""

    name: str  # of its folders
    space: Space
    tasks: dict[str, Keys]  # the keys that are not searched, under each task's folder name
    steps: dict[str, int]  # the length of a run on each task
    trials: int  # fewer than the file's, where the space holds fewer


@dataclass(frozen=True)
class Plan:
    entrants: list[Entrant]
    seeds: list[int]
    fresh_seeds: list[int]
    method: Method
    baselines: dict[str, tuple[float, ...]]  # under each task's folder name


def plan(source: Source) -> Plan:
    with reading(source, FORMAT) as shared:
        shared.pop("legend", None)
        agents, envs = (read_entries(shared, key) for key in ("agent", "env"))
        if "grid" in shared or any(take_section(agent, "grid") for agent in agents):
            raise InputError("a search has no grid: list those values under search")
        method = keys.read(Method, shared)
        common = read_section(shared.pop("search", None))
        sections = [read_section(take_section(agent, "search")) for agent in agents]
        seeds, fresh_seeds = _seeds(shared, len(agents) * len(envs), method.trials)
        shared = {key: x for key, x in shared.items() if key not in keys.names(Method)}
        _refuse_misspelt(shared, agents[0] | envs[0])
        refuse_clashes(shared, common, agents, sections, envs)
        names = [resolve(shared | env | agents[0]).env.name for env in envs]
        tasks = [folder_name(x, by_value(env), "env") for x, env in zip(names, envs, strict=True)]
        places = {task: shared | env for task, env in zip(tasks, envs, strict=True)}
        entrants = [
            _entrant(agent, common | section, places, method.trials)
            for agent, section in zip(agents, sections, strict=True)
        ]
        for listed in (tasks, [x.name for x in entrants], seeds, fresh_seeds):
            for name, count in Counter(str(x).lower() for x in listed).items():
                if count > 1:
                    raise InputError(f"{name} is listed twice: give each agent, env and seed once")
        spellings = [{x, env["env"], task} for x, env, task in zip(names, envs, tasks, strict=True)]
        baselines = _baselines(method, dict(zip(tasks, spellings, strict=True)))
    return Plan(entrants, seeds, fresh_seeds, method, baselines)


def _refuse_misspelt(shared: Keys, run: Keys) -> None:
    """A config would suggest one of its own keys for a misspelt key of the search."""
    own = ["search", "fresh_seeds", *keys.names(Method)]
    for key in shared:
        if get_close_matches(key, own, cutoff=0.8) and key not in resolve(run).as_dict():
            raise unknown("key", key, own, "")


def _seeds(shared: Keys, pairs: int, trials: int) -> tuple[list[int], list[int]]:
    """Those of the trials and of the winners, which are taken out of `shared`."""
    spans = read_seeds(shared.pop("seeds", [0]))
    with in_file("fresh_seeds"):
        fresh_spans = read_seeds(shared.pop("fresh_seeds", _FRESH_SEEDS))
    runs = pairs * (trials * sum(map(len, spans)) + sum(map(len, fresh_spans)))
    if runs > MOST_RUNS:
        raise InputError(f"it has {runs:,} runs, and the limit is {MOST_RUNS:,}: use fewer seeds")
    seeds, fresh = list(chain(*spans)), list(chain(*fresh_spans))
    if both := set(seeds) & set(fresh):
        raise InputError(
            f"seed {min(both)} would both choose the winner and score it: "
            "give fresh_seeds that are not among the seeds"
        )
    if len(fresh) < _FEWEST_FRESH_SEEDS:
        raise InputError(f"an interval needs more fresh_seeds: give at least {_FEWEST_FRESH_SEEDS}")
    return seeds, fresh


def _entrant(agent: Keys, section: Keys, places: dict[str, Keys], trials: int) -> Entrant:
    tasks = {
        task: {key: x for key, x in (place | agent).items() if key not in section}
        for task, place in places.items()
    }
    configs = {task: resolve(run) for task, run in tasks.items()}
    name = folder_name(next(iter(configs.values())).agent.name, by_value(agent), "agent")
    if not section:
        raise InputError(
            f"{name} has no key to search: add `search: {{lr: {{log: [1e-4, 1e-2]}}}}`"
        )
    if not all(config.settings.eval_every for config in configs.values()):
        raise InputError("a search scores its trials by their evaluations: set eval_every above 0")
    for config in configs.values():
        require_tracker(config.settings.track)
    families = {config.env.family: tasks[task] for task, config in configs.items()}
    space, *_ = [read_space(section, run) for run in families.values()]
    steps = {task: config.settings.steps for task, config in configs.items()}
    for values in (x for x in extremes(space) if x.keys() & CHOICES):
        for task, run in tasks.items():
            settings = resolve(run | values).settings
            if settings.steps != steps[task] or not settings.eval_every:
                raise InputError(
                    f"{describe_values(values)} changes the length of a run or its evaluations: "
                    "set steps and eval_every in the file"
                )
    return Entrant(name, space, tasks, steps, int(min(trials, size(space))))


def _baselines(method: Method, spellings: dict[str, set[str]]) -> dict[str, tuple[float, ...]]:
    found: dict[str, tuple[float, ...]] = {}
    for name, ends in method.baselines.items():
        meant = [task for task, known in spellings.items() if name.lower() in map(str.lower, known)]
        if not meant:
            advice = f"the tasks are {', '.join(spellings)}"
            raise unknown("task in baselines,", name, spellings, advice)
        found |= dict.fromkeys(meant, ends)
    return found
