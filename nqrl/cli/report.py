"""Compare runs: curves, aggregate scores and a table, on one HTML page.

The report reads the evaluations that each run made as it trained. It pools the runs that differ
only in their seed, and gives each result a 95% confidence interval. Every figure and table is also
written as a file for a paper. The command prints the page's path. Defaults are in brackets.
"""

from typing import Any

from nqrl.cli.parser import Parser
from nqrl.errors import InputError

_FLAGS = {
    "[RUNS ...]": "run folders, or folders that hold runs, such as a sweep's",
    "--out FOLDER": "a new folder for the report [runs/reports/report-<time>]",
    "--until STEPS": "compare the runs as they were at this step, even if they are unfinished "
    "[each run's end]",
    "--baselines FILE": "a YAML file of lines such as `CartPole-v1: [0, 500]`, giving the scores "
    "that count as 0 and 1 when tasks are averaged [random and human play on Atari; elsewhere the "
    "lowest and highest evaluation]",
}
_SUBJECT_FLAGS = {
    "--tag NAME": "the logged value, under its name in TensorBoard, such as rollout/ep_rew_mean "
    "or train/loss [eval/mean_reward]",
    "--better WAY": "higher or lower: which values of that tag are better [known for scores, "
    "success rates, the loss and errors]",
    "--scores PATH ...": "another tool's results: a CSV file with the columns method, env, seed, "
    "step and score, or a folder of Stable-Baselines3's evaluations.npz files",
    "--decimal MARK": "point or comma: the decimal mark of those CSV files",
    "--exact-labels X": "names in such a file that differ only in case or spacing stay apart; "
    "no merges them",
    "--published [NAME ...]": "draw published scores beside Atari runs; choose among BBF, "
    "DreamerV3, Dopamine's DQN, C51, QR-DQN, IQN and Rainbow, and its networks Nature and Impala "
    "[all seven, with Nature]",
}
_LOOK_FLAGS = {
    "--legend FILE": "a YAML file whose `legend` key has the methods' names and colours [the "
    "legend that a sweep or a search kept in its folder]",
    "--width WIDTH": "of each figure: column (3.25 inches), page (6.75), or inches [page]",
    "--no-titles": "leave the figures' titles out, for a paper that has captions",
}
_LABEL_FLAG = {
    "--label METHOD NAME": "show a method under this name, and in a colour if one follows; "
    "repeat the flag in the order that you want",
}


def main(arguments: list[str]) -> None:
    parser = Parser("nqrl report", __doc__)
    parser.add(_FLAGS)
    parser.add(_LABEL_FLAG, nargs="+", action="append")
    parser.add(_SUBJECT_FLAGS, "what is compared")
    parser.add(_LOOK_FLAGS, "how it looks")
    values = parser.parse(arguments)
    if "label" in values:
        if "legend" in values:
            raise InputError("--label and --legend both name the methods: keep one")
        values["legend"] = _legend(values.pop("label"))
    if values.get("published") == []:
        values["published"] = True
    values["titles"] = not values.pop("no_titles", False)

    from nqrl.experiments.report.writing import report

    print(report(**values))


def _legend(labels: list[list[str]]) -> dict[str, Any]:
    legend = {}
    for method, *look in labels:
        if len(look) > 2:
            raise InputError(
                f"--label takes a method, a name and a colour, and got {len(look) + 1} words: "
                "put quotes around any that has a space"
            )
        if method in legend:
            raise InputError(f"--label {method} is given twice: keep one")
        legend[method] = dict(zip(("name", "colour"), look, strict=False))
    return legend
