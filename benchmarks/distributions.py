"""Set an agent's predicted return distributions against exact answers, in three units of reward.

    python benchmarks/distributions.py inventory --agents nq_dqn c51 --csv inventory.csv
    python benchmarks/distributions.py figure --csv inventory.csv --out inventory.png

Seeds 0, 1 and 2 have their rewards multiplied by 1e-4, 1 and 1e4, and each result is given in the
task's own unit. The inventory and the venture set no key but gamma 1, and Pendulum none but steps.
An error is predicted less true, in standard deviations of the true return.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import inventory_answers as inventory
import numpy as np
import pandas as pd

import nqrl
from nqrl.agents.registry import BUILT_IN
from nqrl.io import plots
from nqrl.measures import Distribution
from nqrl.specs import Array

UNITS = (1e-4, 1.0, 1e4)
WEEKS = (0, 7, 14)  # of the inventory, each at the stock that is likeliest then
VENTURE = Path(__file__).parent.parent / "envs/venture.py"
STATISTICS: dict[str, Callable[[Distribution], Array]] = {
    "mean": Distribution.mean,
    "spread": lambda law: law.variance() ** 0.5,
    "CVaR 0.05": lambda law: law.cvar(0.05),
    "CVaR 0.01": lambda law: law.cvar(0.01),
}
GOALS = dict(zip(STATISTICS, (0.1, 0.1, 0.25, 0.5), strict=True))

Row = dict[str, Any]
Train = Callable[..., tuple[nqrl.Run, nqrl.Policy]]


def on_inventory(train: Train, unit: float) -> Iterator[Row]:
    """A row for each week. A level that the atoms cannot resolve has no error."""
    _, policy = train(inventory.FILE, gamma=1, env_kwargs={"unit": unit})
    stocks, weeks = np.meshgrid(range(inventory.STOCKS), range(inventory.WEEKS))
    states = np.stack([stocks, weeks], -1).astype(np.float32)  # [week, stock, 2]
    orders = policy.predict(states.reshape(-1, 2), deterministic=True)[0].reshape(stocks.shape)
    returns = inventory.returns(orders)
    for week in WEEKS:
        place = week, inventory.likeliest_stock(orders, week)
        law, true = policy.distribution(states[place])[orders[place]], returns[place]
        row = {"share": returns[0, 0].mean() / inventory.best().mean, "week": week}
        for name, statistic in STATISTICS.items():
            try:
                error = statistic(law) / unit - statistic(true)
            except nqrl.InputError:
                error = np.array(np.nan)
            row[name] = float(error / STATISTICS["spread"](true))
        yield row


def on_venture(train: Train, unit: float) -> Iterator[Row]:
    """Working on all eight days returns a mean of 4, with a spread of 0.85."""
    _, policy = train(VENTURE, gamma=1, env_kwargs={"unit": unit})
    days = run_path(str(VENTURE))["DAYS"]
    observations = np.arange(days, dtype=np.float32)[:, None] / days
    actions, _ = policy.predict(observations, deterministic=True)
    law = policy.distribution(observations[0])[actions[0]]
    predicted = {name: float(STATISTICS[name](law)) / unit for name in ("mean", "spread")}
    yield {"days worked": int((actions == 0).sum())} | predicted


def on_pendulum(train: Train, unit: float) -> Iterator[Row]:
    """The score of 100 fresh episodes, and the discounted return from their first states."""

    def make() -> gym.Env[Any, Any]:
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda r: unit * float(r))

    run, _ = train(make, steps=20_000)
    agent = None if run.config()["agent"] in BUILT_IN else run.config()["agent"]
    again: Row = {"env": make, "agent": agent, "episodes": 100}
    row = {"score": nqrl.evaluate(run, **again).mean / unit}
    for each in nqrl.measure_calibration(run, **again)[0].start[:3]:
        row |= {f"predicted {each.name}": (each.predicted or np.nan) / unit}
        row |= {"observed " + each.name: (each.observed or np.nan) / unit}
    yield row


TASKS = {"inventory": on_inventory, "venture": on_venture, "pendulum": on_pendulum}


def measure(task: str, agent: str, seed: int, keys: Row) -> list[Row]:
    unit = UNITS[seed % len(UNITS)] if keys.get("unit") is None else keys["unit"]
    with TemporaryDirectory() as folder:

        def train(env: Any, **own: Any) -> tuple[nqrl.Run, nqrl.Policy]:
            own |= {"seed": seed, "eval_every": 0, "out": Path(folder, "run"), "progress": False}
            run = nqrl.train(agent, env, config=keys["config"], preset=keys["preset"], **own)
            return run, nqrl.load(run, agent=None if agent in BUILT_IN else agent)

        name = Path(agent).name + (f", {keys['preset']}" if keys["preset"] else "")
        return [{"agent": name, "seed": seed, "unit": unit} | x for x in TASKS[task](train, unit)]


def draw(table: pd.DataFrame, path: Path) -> None:
    """Of the inventory's rows: each error of each agent, over the band that counts as right."""
    figure, panels = plots.panels(4, "Errors of the predicted return on the inventory")
    agents = list(table["agent"].unique())
    for panel, (name, goal) in zip(panels, GOALS.items(), strict=True):
        panel.axvspan(-goal, goal, color="0.9", label="the goal")
        for offset, week in enumerate(WEEKS, -1):
            rows = table[table["week"] == week]
            places = rows["agent"].map(agents.index) + offset / 5
            panel.plot(rows[name], places, "o", markersize=4, label=f"from week {week}")
        panel.locator_params("x", nbins=5)
        panel.set_yticks(range(len(agents)), map(plots.plain, agents))
        panel.set(xlabel=f"error in {name}, in standard deviations", ylim=(len(agents) - 0.5, -0.5))
    plots.add_legend(figure)
    plots.write_figure(figure, path)


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("task", choices=[*TASKS, "figure"])
    parser.add_argument("--agents", nargs="+", help="names or files [nq_dqn, or nq_tqc]")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--unit", type=float, help="one unit for every seed")
    parser.add_argument("--config", type=Path, help="keys that replace the recipe's")
    parser.add_argument("--preset", help="such as published")
    parser.add_argument("--csv", type=Path, help="a file to add the rows to, or to draw from")
    parser.add_argument("--out", type=Path, default=Path("distributions.png"), help="the figure")
    args = parser.parse_args()
    if args.task == "figure":
        if not args.csv:
            parser.error("the figure is drawn from the inventory's rows: give their --csv")
        return draw(pd.read_csv(args.csv), args.out)
    agents = args.agents or ["nq_tqc" if args.task == "pendulum" else "nq_dqn"]
    for index, (agent, seed) in enumerate(product(agents, args.seeds)):
        table = pd.DataFrame(measure(args.task, agent, seed, vars(args)))
        text = table.to_string(index=False, header=not index, col_space=12, float_format="%.4g")
        print(text, flush=True)
        if args.csv:
            is_new = not args.csv.exists()
            table.to_csv(args.csv, mode="a", index=False, header=is_new, float_format="%.4g")
    return None


if __name__ == "__main__":
    main()
