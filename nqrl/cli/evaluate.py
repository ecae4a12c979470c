"""Score a run on fresh episodes."""

import json
from dataclasses import asdict

import nqrl
from nqrl.cli.parser import Parser

_FLAGS = {
    "--checkpoint": "last or best [last]",
    "--episodes": "how many whole games to play [30]",
    "--seed": "which games [0]",
    "--epsilon": "the chance of a random action [the run's eval_epsilon]",
    "--risk": "mean, cvar:0.25, quantile:0.1 or mean-variance:1 [the run's]",
    "--device": "auto, cpu or cuda [auto]",
    "--agent": "the run's agent file again, if it used one",
    "--env": "the run's environment file or module:id again, if it used one",
    "--wrappers": "the run's wrappers again, if any was your own",
}


def main(arguments: list[str]) -> None:
    parser = Parser("nqrl evaluate", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    for flag, text in _FLAGS.items():
        parser.add_argument(flag, help=text)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    values = parser.parse(arguments)
    as_json = values.pop("json")
    result = nqrl.evaluate(**values, progress=True)
    summary = {"mean": result.mean, "std": result.std} | asdict(result)
    print(json.dumps(summary) if as_json else result)
