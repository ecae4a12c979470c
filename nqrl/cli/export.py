"""Write a run's policy as a torch.export program, which runs without nqrl."""

import nqrl
from nqrl.cli.evaluate import POLICY_FLAGS
from nqrl.cli.parser import Parser


def main(arguments: list[str]) -> None:
    parser = Parser("nqrl export", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("--out", metavar="FILE", required=True, help="a new .pt2 file")
    for flag, text in POLICY_FLAGS.items():
        parser.add_argument(flag, help=text)
    values = parser.parse(arguments)
    out = values.pop("out")
    nqrl.export(nqrl.load(**values), out)
    print(out)
