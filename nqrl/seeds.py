"""One independent random stream for each consumer of randomness."""

from zlib import crc32

import numpy as np


def stream(seed: int, consumer: str, index: int = 0) -> np.random.Generator:
    """A stream that no other seed, consumer or index shares."""
    key = (crc32(consumer.encode()), index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a library that wants an integer. Some environments take only 31 bits."""
    return int(rng.integers(2**31))
