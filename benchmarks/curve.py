"""Draw one run's training and evaluation scores together, as a PNG and a CSV file."""

import argparse
from pathlib import Path

from matplotlib.ticker import EngFormatter

from nqrl.experiments.report.published import dopamine
from nqrl.io import plots
from nqrl.io.events import read_scalars
from nqrl.io.files import read_mapping

SERIES = {
    "rollout/ep_rew_mean": ("last 100 training games", "-"),
    "eval/mean_reward": ("evaluation", "o-"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("stem", type=Path, help="the two files' path, without a suffix")
    parser.add_argument("--human", type=float, help="a score to draw a line at")
    parser.add_argument("--published", action="store_true", help="draw Dopamine's QR-DQN and IQN")
    args = parser.parse_args()
    config = read_mapping(args.run / "config.yaml")
    events = read_scalars(args.run)
    figure, (panel,) = plots.panels(1, "{agent} on {env}, seed {seed}".format(**config))
    rows = []
    for tag in (tag for tag in SERIES if tag in events):
        label, style = SERIES[tag]
        steps, scores = events[tag]
        panel.plot(steps, scores, style, label=label)
        rows += [(tag, int(step), round(score, 2)) for step, score in events[tag].T]
    last = max((step for _, step, _ in rows), default=0)
    published = dopamine(config["env"], ["QR-DQN", "IQN", "Nature", "Impala"])
    for name, by_step in published.items() if args.published else ():
        if points := {step: score for step, score in by_step.items() if step <= 2 * last}:
            panel.plot([*points], [*points.values()], "s:", markersize=4, label=name)
            rows += [(name, *point) for point in points.items()]
    if args.human is not None:
        panel.axhline(args.human, color="grey", linestyle="--", label=f"human, {args.human:g}")
    panel.set(xlabel="agent steps", ylabel="mean score of whole games")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    plots.save(figure, args.stem, ["tag", "step", "score"], rows)


if __name__ == "__main__":
    main()
