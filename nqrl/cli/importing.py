"""Turn the zip of an sb3-contrib QRDQN into a run."""

from pathlib import Path

from nqrl.cli.parser import Parser
from nqrl.envs.construction import Construction
from nqrl.envs.protocol import AtariProtocol


def main(arguments: list[str]) -> None:
    parser = Parser("nqrl import", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL.zip", type=Path, help="what `model.save` wrote")
    add("--env", metavar="NAME|FILE", required=True, help="the environment that it was trained on")
    add("--out", metavar="RUN", type=Path, help="a new folder [runs/<env>/qr_dqn-0-<time>]")
    parser.add_keys("environment", Construction)
    parser.add_keys("Atari protocol", AtariProtocol)
    values = parser.parse(arguments)

    from nqrl.interop.importing import import_model

    print(import_model(values.pop("model"), values.pop("out", None), values))
