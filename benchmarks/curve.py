"""Draw each seed's mean score over its last 100 training games, as a PNG and a CSV file."""

import argparse
from pathlib import Path

from matplotlib.ticker import EngFormatter

from nqrl.experiments.report.published import published_on
from nqrl.io import plots
from nqrl.io.events import read_scalars
from nqrl.io.files import read_mapping

TAG = "rollout/ep_rew_mean"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="of one agent on one game")
    parser.add_argument("stem", type=Path, help="the two files' path, without a suffix")
    parser.add_argument("--human", type=float, help="a score to draw a line at")
    parser.add_argument("--published", action="store_true", help="draw Dopamine's QR-DQN and IQN")
    args = parser.parse_args()
    configs = [read_mapping(run / "config.yaml") for run in args.runs]
    figure, (panel,) = plots.panels(1, "{agent} on {env}".format(**configs[0]))
    rows = []
    for run, config in zip(args.runs, configs, strict=True):
        if (curve := read_scalars(run).get(TAG)) is not None:  # a short run may end no game
            name = "{agent}, seed {seed}".format(**config)
            panel.plot(*curve, label=name)
            rows += [(name, int(step), round(score, 2)) for step, score in curve.T]
    last = max((step for _, step, _ in rows), default=0)
    published = published_on(configs[0]["env"], ["QR-DQN", "IQN", "Nature", "Impala"])
    for name, by_step in published.items() if args.published else ():
        if points := {step: score for step, score in by_step.items() if step <= 2 * last}:
            panel.plot([*points], [*points.values()], "s:", markersize=4, label=name)
            rows += [(name, *point) for point in points.items()]
    if args.human is not None:
        panel.axhline(args.human, color="grey", linestyle="--", label=f"human, {args.human:g}")
    panel.set(xlabel="agent steps", ylabel="mean score of training games")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    plots.save(figure, args.stem, ["curve", "step", "score"], rows)


if __name__ == "__main__":
    main()
