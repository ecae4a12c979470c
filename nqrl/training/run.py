"""The run folder. docs/runs.md describes its format."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from nqrl import __version__, plugins
from nqrl.errors import InputError, unknown
from nqrl.files import new_folder, read_mapping, replacing, slug
from nqrl.interface import Interface
from nqrl.nn.network import Network
from nqrl.training.config import Config
from nqrl.training.evaluation import Evaluation

FORMAT = 1
CHECKPOINTS = ("last", "best")


@dataclass(frozen=True)
class Manifest:
    """What a run records beside its config."""

    format: int
    nqrl: str  # the version that wrote it
    device: str
    precision: str
    interface: Interface
    files: dict[str, str]  # the SHA-256 of the "agent" and the "env", where they are files


@dataclass(frozen=True)
class Run:
    """A run folder. It can be passed wherever a path can."""

    path: Path

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    def manifest(self) -> Manifest:
        path = self.path / "run.json"
        if not path.is_file():
            raise InputError(f"{self} is not a run, as it has no run.json: give a run's folder")
        content = read_mapping(path)
        if content.get("format", FORMAT) != FORMAT:
            raise InputError(f"{self} has format {content['format']}, not {FORMAT}: upgrade nqrl")
        try:
            return TypeAdapter(Manifest).validate_python(content)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: restore it from a copy") from error

    def save(self, checkpoint: str, step: int, network: Network) -> None:
        content = {"format": FORMAT, "step": step, "network": network.state_dict()}
        with replacing(self.path / f"{checkpoint}.pt") as file:
            torch.save(content, file)

    def restore(self, checkpoint: str, network: Network) -> None:
        """Load a checkpoint's weights. Only tensors and plain data are read, never code."""
        if checkpoint not in CHECKPOINTS:
            raise unknown("checkpoint", checkpoint, CHECKPOINTS, "use last or best")
        path = self.path / f"{checkpoint}.pt"
        if not path.is_file():
            cause = "evaluation" if checkpoint == "best" else "save"
            raise InputError(f"{self} has no {checkpoint} checkpoint before its first {cause}")
        try:
            network.load_state_dict(torch.load(path, "cpu", weights_only=True)["network"])
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(
                f"{path} is damaged, or does not fit the run's agent and config.yaml: "
                "restore them from a copy"
            ) from error

    def record(self, step: int, seconds: float, evaluation: Evaluation) -> None:
        row = f"{step},{seconds:.1f},{evaluation.mean:g},{evaluation.std:g},{evaluation.cut}\n"
        with (self.path / "evaluations.csv").open("a") as file:
            file.write(row if file.tell() else "step,seconds,mean,std,cut\n" + row)


def create_run(
    out: Path | None,
    config: Config,
    interface: Interface,
    device: torch.device,
    precision: torch.dtype,
) -> Run:
    names = {"agent": config.agent.name, "env": config.env.name}
    files = {key: plugins.digest(Path(x)) for key, x in names.items() if Path(x).is_absolute()}
    dtype = str(precision).removeprefix("torch.")
    manifest = Manifest(FORMAT, __version__, device.type, dtype, interface, files)
    values: dict[str, Any] = to_jsonable_python(config.as_dict())
    run = Run(new_folder(out, config.env.name, f"{slug(config.agent.name)}-{config.settings.seed}"))
    try:
        with (run.path / "run.json").open("x") as file:  # of two racing runs, one fails here
            json.dump(asdict(manifest), file, indent=2)
        run.config_file.write_text(yaml.safe_dump(values, sort_keys=False))
    except OSError as error:
        raise InputError(
            f"cannot write in {run}: {error.strerror}; choose another --out"
        ) from error
    return run
