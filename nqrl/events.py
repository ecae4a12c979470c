"""TensorBoard event files, written without torch."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class EventWriter:
    def __init__(self, folder: Path) -> None:
        self._writer = EventFileWriter(str(folder), flush_secs=5)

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
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        self._writer.add_event(event)
