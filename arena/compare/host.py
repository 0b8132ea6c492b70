"""Comparing NumPy arrays of equal shape, with any strides and any of Arena's dtypes."""

import numpy as np

from ..dtypes import name_of
from ..errors import UsageError
from ..report.difference import Difference
from .bits import BITS
from .blocks import SMALL, Walk
from .measure import Errors, working_dtype
from .scan import Scan
from .scratch import borrow_scratch
from .tally import Sample, Tally
from .tolerance import Tolerance, tolerance_for

_EXACT = Tolerance(0.0, 0.0, equal_nan=True)


def identical(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the arrays are equal by value. NaN equals NaN, and -0 equals 0."""
    if actual.shape != expected.shape:
        return False
    if actual.size > SMALL:
        return _identical_blocks(actual, expected)
    if actual.dtype == expected.dtype and actual.tobytes() == expected.tobytes():
        return True
    return not actual.size or _same_values(actual.ravel(), expected.ravel())


@np.errstate(all="ignore")
def _same_values(actual: np.ndarray, expected: np.ndarray) -> bool:
    errors = Errors(actual, expected)
    return not errors.largest > 0 and _EXACT.wrong(actual, expected, errors) is None


@np.errstate(all="ignore")
def _identical_blocks(actual: np.ndarray, expected: np.ndarray) -> bool:
    dtype, bits = working_dtype(actual.dtype, expected.dtype), BITS[actual.itemsize]
    walk = Walk([actual, expected], dtype.itemsize)
    with borrow_scratch() as scratch:
        for block in walk.blocks:
            a, e = walk.pair(block, scratch)
            buffers = scratch.buffers(a.shape, dtype)
            if a.dtype == e.dtype and np.equal(a.view(bits), e.view(bits), buffers.flags).all():
                continue
            errors = Errors(a, e, buffers)
            if errors.largest > 0 or _EXACT.wrong(a, e, errors) is not None:
                return False
    return True


def compare(
    actual: np.ndarray,
    expected: np.ndarray,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    equal_nan: bool = True,
    name: str = "",
) -> Difference | None:
    """How `actual` breaks |actual - expected| <= atol + rtol * |expected|, or None if it holds."""
    if actual.shape != expected.shape:
        raise UsageError(f"cannot compare shape {actual.shape} with shape {expected.shape}")
    tolerance = tolerance_for(float(atol), float(rtol), equal_nan)
    return compare_within(actual, expected, tolerance, name)


@np.errstate(all="ignore")
def compare_within(
    actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance, name: str
) -> Difference | None:
    if actual.size > SMALL:
        dtype = tolerance.working_dtype(actual.dtype, expected.dtype)
        return _scan([actual, expected], dtype, tolerance, name)
    a, e = actual.ravel(), expected.ravel()
    if not a.size or (wrong := tolerance.wrong(a, e, errors := Errors(a, e))) is None:
        return None
    [flat] = wrong.nonzero()
    sample = Sample(flat, a, e, errors) if flat.size == a.size else Sample(flat, a[flat], e[flat])
    return sample.difference(actual.shape, name, tolerance)


@np.errstate(all="ignore")
def describe(
    actual: np.ndarray, expected: np.ndarray, wrong: np.ndarray, *, name: str = ""
) -> Difference:
    """The difference whose wrong elements are those marked in `wrong`."""
    if not wrong.any():
        return Difference(name, actual.shape, name_of(actual.dtype), 0)
    if actual.size > SMALL:
        dtype = working_dtype(actual.dtype, expected.dtype)
        difference = _scan([actual, expected, wrong], dtype, None, name)
        assert difference
        return difference
    flat = np.flatnonzero(wrong)
    sample = Sample(flat, actual.ravel()[flat], expected.ravel()[flat])
    return sample.difference(actual.shape, name, None)


def _scan(
    arrays: list[np.ndarray], dtype: np.dtype, tolerance: Tolerance | None, name: str
) -> Difference | None:
    actual, expected = arrays[:2]

    def fetch(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = np.unravel_index(flat, actual.shape)
        return actual[at], expected[at]

    walk = Walk(arrays, dtype.itemsize)
    tally, *others = walk.share(
        lambda blocks: Scan(walk, dtype, tolerance, Tally(actual.shape, fetch)).run(blocks)
    )
    for other in others:
        tally.merge(other)
    return tally.difference(name, tolerance)
