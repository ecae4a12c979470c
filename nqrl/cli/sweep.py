"""Train every agent, environment, seed and setting of a sweep file."""

import sys
from pathlib import Path

from nqrl.cli.parser import Parser

_DESCRIPTION = f"""{__doc__}

A sweep is a set of runs that you want to compare. Its file is YAML, for example:

    agents: [nq_dqn, qr_dqn]
    envs: [CartPole-v1]
    seeds: 0-2
    steps: 30_000

The command trains one run for each combination, and prints the folder that holds them. Give that
folder to `nqrl report`. If the sweep stops, run the same command again: it skips the finished runs
and resumes the others. Defaults are in brackets."""
_FLAGS = {
    "--backend": (
        "NAME",
        "where the runs train: local for this machine, or ray or slurm for a cluster [local]",
    ),
    "--jobs": ("N", "the most runs that train at once [{}]"),
    "--cpus": (
        "X",
        "the CPU cores that each run gets [an equal share locally, and 1 on a cluster]",
    ),
    "--gpus": (
        "X",
        "the GPUs that each run gets on a cluster; Ray also takes a part, such as 0.25 [0]",
    ),
    "--address": (
        "A",
        "the address of a Ray cluster, or auto to find one [Ray starts on this machine]",
    ),
}


def main(arguments: list[str]) -> int:
    parser = Parser("nqrl sweep", _DESCRIPTION)
    add = parser.add_argument
    add("file", metavar="FILE", type=Path, help="the sweep file; docs/experiments.md has its keys")
    add_placement(parser, jobs="as many as the cores and the memory hold; on a cluster, 1000")
    add("--dry-run", action="store_true", help="check the sweep and list the runs left to train")
    values = parser.parse(arguments)

    from nqrl.experiments.sweep.running import sweep

    result = sweep(**values)
    print(result.path)
    return report_failures(result.failures)


def report_failures(failures: dict[str, str]) -> int:
    """Returns the exit status."""
    for name, failure in failures.items():
        print(f"error: {name}: {failure}", file=sys.stderr)
    return 1 if failures else 0


def add_placement(parser: Parser, jobs: str) -> None:
    """The flags that say where runs train and are kept. `jobs` tells the default --jobs."""
    add = parser.add_argument
    add("--out", metavar="FOLDER", type=Path, help="where the runs go [runs/<the file's name>]")
    for flag, (metavar, text) in _FLAGS.items():
        add(flag, metavar=metavar, help=text.format(jobs))
    add(
        "--slurm",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        help="settings of each Slurm job, under the names that the submitit library gives them, "
        "such as partition=gpu timeout_min=600 'comment=my job'",
    )
