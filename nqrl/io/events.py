"""TensorBoard event files, written and read without torch."""

import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.summary.writer.record_writer import RecordWriter

PATTERN = "events.out.tfevents.*.nqrl"

Histogram = tuple[NDArray[np.float64], NDArray[np.float64]]  # each bin's mass, and their edges


class EventWriter:
    """A new file, in which each event is whole as soon as its call returns."""

    def __init__(self, folder: Path, after: int = 0) -> None:
        """A TensorBoard that is open forgets what it has read beyond the step `after`."""
        self._writer = RecordWriter(
            (folder / PATTERN.replace("*", f"{time.time():.6f}")).open("xb")
        )
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=after + 1, session_log=SessionLog(status=SessionLog.START)))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self._add(step, [Summary.Value(tag=tag, simple_value=x) for tag, x in values.items()])

    def histogram(self, step: int, tag: str, values: ArrayLike, weights: ArrayLike) -> None:
        points, mass = (np.asarray(array, np.float64).ravel() for array in (values, weights))
        counts, edges = np.histogram(points, bins=50, weights=mass)
        histogram = HistogramProto(
            min=points.min(),
            max=points.max(),
            num=mass.sum(),
            sum=mass @ points,
            sum_squares=mass @ points**2,
            bucket_limit=edges[1:],
            bucket=counts,
        )
        self._add(step, [Summary.Value(tag=tag, histo=histogram)])

    def close(self) -> None:
        self._writer.close()

    def _add(self, step: int, values: list[Summary.Value]) -> None:
        self._write(Event(step=step, summary=Summary(value=values)))

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        self._writer.write(event.SerializeToString())
        self._writer.flush()


class EventReader:
    """It follows the files that a folder has when it is first read, as they grow."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def new(self) -> Iterator[tuple[int, str, float | Histogram]]:
        """The step, tag and value of each point that no earlier call gave."""
        for event in (event for file in self._files for event in file.Load()):
            for point in event.summary.value:
                if point.HasField("histo"):
                    ends = point.histo.bucket_limit  # of bins of one width
                    edges = np.array([2 * ends[0] - ends[1], *ends])
                    yield event.step, point.tag, (np.array(point.histo.bucket), edges)
                else:
                    yield event.step, point.tag, point.simple_value

    @cached_property
    def _files(self) -> list[LegacyEventFileLoader]:
        return [LegacyEventFileLoader(str(path)) for path in sorted(self._folder.glob(PATTERN))]
