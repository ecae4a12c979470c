"""Time nqrl beside sb3-contrib, at equal settings and equal updates for each step.

The peer first gets its best threads and number of environments. Then the contestants take turns,
each timing in a process of its own. Start-up and warmup are not timed. An update's time covers
sampling, the target and the gradient step; on a GPU it is only the time to queue them.
"""

import argparse
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import joblib

_ACTOR_CRITICS = {"nq_dqn": "nq_tqc", "qr_dqn": "tqc"}  # with the same heads, for Pendulum


def timing(contestant: str, task: str, keys: dict[str, Any]) -> dict[str, float]:
    import contestants  # here, so that --help needs no torch

    return getattr(contestants, contestant)(task, **keys)


def apart(contestant: str, task: str, keys: dict[str, Any]) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        result = pool.submit(timing, contestant, task, keys).result()
    print(f"{result['steps_per_second']:.0f} steps/s: {contestant} {keys}", file=sys.stderr)
    return result


def line_up(task: str, args: argparse.Namespace) -> dict[str, tuple[str, dict[str, Any]]]:
    """With the peer at its best in one trial, and at its best on one thread."""
    choices = [
        {"threads": threads, "num_envs": envs, "device": args.device}
        for threads, envs in product(sorted({1, min(joblib.cpu_count(), 8)}), args.peer_envs)
    ]
    choices.sort(key=lambda keys: -apart("peer", task, keys)["steps_per_second"])
    one_thread = next(keys for keys in choices if keys["threads"] == 1)
    field = {
        "sb3-contrib, {threads} thread(s), {num_envs} envs".format(**keys): ("peer", keys)
        for keys in (choices[0], one_thread)
    }
    for precision in ["float32"] + ["bfloat16"] * (args.bfloat16 and task == "breakout"):
        agent = _ACTOR_CRITICS[args.agent] if task == "pendulum" else args.agent
        keys = {"agent": agent, "num_envs": args.envs, "device": args.device}
        keys["precision"], name = precision, f"{agent}, {precision}"
        for lag in args.lags:
            field[f"{name}, lag {lag}"] = ("ours", keys | {"lag": lag})
        if args.plain:
            field[f"{name}, no graphs"] = ("ours", keys | {"lag": args.lags[-1], "graphs": False})
        if args.floor and task != "pendulum":
            field[f"floor, {precision}, 1 thread"] = ("floor", keys)
    return field


def race(task: str, args: argparse.Namespace) -> dict[str, list[dict[str, float]]]:
    field = line_up(task, args)
    results: dict[str, list[dict[str, float]]] = {name: [] for name in field}
    for _ in range(args.repeats):
        for name, (contestant, keys) in field.items():
            results[name].append(apart(contestant, task, keys))
    speeds = {name: [x["steps_per_second"] for x in turns] for name, turns in results.items()}
    peer = max((speeds[name] for name in field if field[name][0] == "peer"), key=median)
    for turns in results.values():
        for result, theirs in zip(turns, peer, strict=True):
            result["ratio"] = result["steps_per_second"] / theirs
    return results


def spread(values: list[float], places: int) -> str:
    return f"{median(values):.{places}f} ({min(values):.{places}f}-{max(values):.{places}f})"


def show(task: str, results: dict[str, list[dict[str, float]]]) -> None:
    """Each cell is the median, and the range over the repeats."""
    digits = {"steps_per_second": 0, "ratio": 2, "update_ms": 1, "peak_mb": 0}
    print(f"{task:36}{'steps/s':22}{'ratio':22}{'ms an update':22}{'peak MB':22}bytes a transition")
    for name, repeats in results.items():
        cells = [spread([each[key] for each in repeats], places) for key, places in digits.items()]
        stored = f"{repeats[0]['transition_bytes']:.0f}" if "transition_bytes" in repeats[0] else ""
        print(f"{name:36}{''.join(cell.ljust(22) for cell in cells)}{stored}", flush=True)


def main() -> None:
    tasks = ["breakout", "cartpole", "minatar", "pendulum"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=tasks, choices=tasks)
    parser.add_argument("--agent", default="nq_dqn", choices=["nq_dqn", "qr_dqn"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-envs", type=int, nargs="+", default=[1, 16], choices=[1, 4, 8, 16])
    parser.add_argument("--envs", type=int, default=16, choices=[16, 32, 64], help="nqrl's")
    parser.add_argument("--lags", type=int, nargs="+", default=[0, 1], choices=[0, 1])
    parser.add_argument("--plain", action="store_true", help="also time nqrl without graphs")
    parser.add_argument("--floor", action="store_true", help="also time the bare passes")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--bfloat16", action="store_true", help="also time Breakout in bfloat16")
    parser.add_argument("--json", type=Path, help="a new file for every timing")
    args = parser.parse_args()
    if args.json and args.json.exists():
        parser.error(f"{args.json} already exists: name a new file")
    multiprocessing.set_forkserver_preload(["nqrl.training.build", "sb3_contrib"])
    results = {}
    for task in args.tasks:
        results[task] = race(task, args)
        show(task, results[task])
    if args.json:
        args.json.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
