"""Holding Ctrl-C back until the run is in a state that can be saved."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ECHO = 1  # seconds in which a second signal is the same one: `timeout` sends each of its own twice


@contextmanager
def held_interrupts() -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether SIGINT or SIGTERM came. A later one acts at once."""
    received: list[float] = []

    def receive(number: int, frame: object) -> None:
        received.append(time.monotonic())
        if received[-1] - received[0] > _ECHO:
            raise KeyboardInterrupt

    # Only the main thread may handle signals.
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, receive) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
