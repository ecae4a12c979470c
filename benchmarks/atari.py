"""Train on a list of Atari games, and print each score beside Dopamine's at equal frames.

Ours is the last checkpoint's mean on fresh games. Dopamine's are means of training games, so they
lag their policies. Both have sticky actions. The same command goes on after a stop.
"""

import argparse
import csv
from pathlib import Path

import nqrl
from nqrl.config.resolving import resolve
from nqrl.envs.protocol import FRAME_SKIP
from nqrl.experiments.report.published import dopamine


def minutes_to(run: nqrl.Run, goal: float) -> str:
    """By the periodic evaluations."""
    with (run.path / "evaluations.csv").open() as file:
        times = [
            float(row["seconds"]) for row in csv.DictReader(file) if float(row["mean"]) >= goal
        ]
    return f"{goal:g} after {times[0] / 60:.0f} minutes" if times else f"{goal:g} not reached"


def beside(game: str, steps: int) -> str:
    """At the first count of steps that Dopamine lists and that is no smaller."""
    agents = dopamine(game)
    if not (counts := [x for scores in agents.values() for x in scores if x >= steps]):
        return "Dopamine lists no score for this"
    count = min(counts)
    scores = sorted(((x[count], name) for name, x in agents.items() if count in x), reverse=True)
    listed = "".join(f"\n    {name:28}{score:10,.1f}" for score, name in scores)
    return f"Dopamine, at {count * FRAME_SKIP:,} frames:{listed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", help="such as Breakout Pong Qbert")
    parser.add_argument("--agent", default="nq_dqn")
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--episodes", type=int, default=30, help="fresh games in a score")
    parser.add_argument("--goals", type=float, nargs="*", default=[], help="scores to time")
    parser.add_argument("--config", type=Path, help="a file of other keys, such as a preset")
    parser.add_argument("--out", type=Path, default=Path("runs/atari"))
    args = parser.parse_args()
    try:
        for game in args.games:  # a mistyped game is refused before any is trained
            resolve({"agent": args.agent, "env": game}, args.config)
        for game, seed in ((game, seed) for game in args.games for seed in args.seeds):
            report(game, seed, args)
    except nqrl.InputError as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command goes on.\n")


def report(game: str, seed: int, args: argparse.Namespace) -> None:
    keys = {"agent": args.agent, "env": game, "seed": seed, "steps": args.steps}
    config = resolve(keys, args.config)
    folder = args.out / f"{Path(config.env.name).name}-{Path(args.agent).stem}-{seed}"
    if nqrl.Run(folder).exists():  # whatever differs from its own keys is refused
        stored = {key: x for key, x in config.as_dict().items() if key != "threads"}
        run = nqrl.train(resume=folder, **stored)
    else:
        run = nqrl.train(config=args.config, out=folder, **keys)
    agent = args.agent if args.agent.endswith(".py") else None
    score = nqrl.evaluate(run, episodes=args.episodes, agent=agent)
    interval = " ({:,.1f} to {:,.1f})".format(*score.interval) if score.interval else ""
    print(
        f"{game}, seed {seed}, at {args.steps * FRAME_SKIP:,} frames: {score.mean:,.1f}{interval}"
    )
    for goal in args.goals:
        print(f"  {minutes_to(run, goal)}")
    print(f"  {beside(config.env.name, args.steps)}", flush=True)


if __name__ == "__main__":
    main()
