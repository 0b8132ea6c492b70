"""The stated limits. Anything past them is refused before it costs time or memory."""

import math

from .errors import UsageError

MAX_POINTS = 1_000_000
MAX_ELEMENTS = 2**30
MAX_RANK = 32


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise UsageError(f"a shape of rank {len(shape)} is past the limit of {MAX_RANK}")
    if (elements := math.prod(shape)) > MAX_ELEMENTS:
        raise UsageError(
            f"shape {shape} has {elements:,} elements; the limit is {MAX_ELEMENTS:,} per tensor"
        )
