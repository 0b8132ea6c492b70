"""The size of an error: absolute, and in units in the last place (ULP)."""

from functools import cache

import numpy as np

from ..dtypes import FORMATS, FloatFormat, format_of, is_float
from .bits import BITS, DOUBLE, SINGLE, peak, widen
from .blocks import SMALL, Block, Walk
from .scratch import ALLOCATE, Buffers, borrow_scratch

_LONG = {np.dtype(f"{order}{kind}8") for order in "<>" for kind in "iu"}
# Ufuncs take arrays sooner than numbers, which shows on small inputs.
_SMALLEST_NORMAL = {name: np.array(form.smallest_normal) for name, form in FORMATS.items()}
_EXPONENT = {4: np.array(0xFF << 23, BITS[4]), 8: np.array(0x7FF << 52, BITS[8])}


@cache
def working_dtype(actual: np.dtype, expected: np.dtype) -> np.dtype:
    """float32 where it holds every value of both dtypes, else float64."""
    fits = all(dtype.itemsize <= (4 if is_float(dtype) else 2) for dtype in (actual, expected))
    return SINGLE if fits else DOUBLE


@cache
def ulp_format(actual: np.dtype, expected: np.dtype) -> FloatFormat | None:
    """The format whose steps are counted: the coarser one. None counts whole numbers."""
    if not is_float(actual):
        return None
    formats = [format_of(dtype) for dtype in (actual, expected) if is_float(dtype)]
    return min(formats, key=lambda form: form.digits)


def beyond_double(*arrays: np.ndarray) -> bool:
    """Whether there are integers that float64 cannot hold."""
    for array in arrays:
        if array.dtype in _LONG and max(int(array.max()), -int(array.min())) > 2**53:
            return True
    return False


def _split(array: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    """High and low parts, each of which float64 holds exactly."""
    if array.dtype not in _LONG:
        return array.astype(DOUBLE), 0
    low = np.fmod(array, 2048).astype(np.int16)
    return np.subtract(array, low, dtype=array.dtype.type, casting="unsafe"), low


class Errors:
    """Two arrays in a working dtype, and |actual - expected| to within a rounding or two.

    That dtype is the buffers', or float64. Floating-point warnings must be off.
    """

    __slots__ = ("_finite", "absolute", "actual", "buffers", "expected", "largest", "sizes")

    def __init__(
        self, actual: np.ndarray, expected: np.ndarray, buffers: Buffers = ALLOCATE
    ) -> None:
        self.buffers = buffers
        self._finite: np.ndarray | None = None
        self.sizes: np.ndarray | None = None  # |expected|, if it was left in the spare buffer
        if buffers is ALLOCATE:
            self.actual = actual.astype(DOUBLE, copy=False)
            self.expected = expected.astype(DOUBLE, copy=False)
        else:
            self.actual = widen(actual, buffers.actual)
            self.expected = widen(expected, buffers.expected)
        error = np.subtract(self.actual, self.expected, buffers.error)
        if (actual.dtype in _LONG or expected.dtype in _LONG) and beyond_double(actual, expected):
            high, low = _split(actual)
            np.copyto(error, high)
            del high
            high, other_low = _split(expected)
            error -= high
            error += low - other_low
        self.absolute = np.abs(error, buffers.error)
        self.largest = peak(self.absolute)

    def finite(self) -> np.ndarray:
        if self._finite is None:
            self._finite = np.isfinite(self.actual)
            self._finite &= np.isfinite(self.expected)
        return self._finite

    def take_sizes(self) -> np.ndarray:
        """|expected|, for the caller to overwrite."""
        sizes, self.sizes = self.sizes, None
        return np.abs(self.expected, self.buffers.spare) if sizes is None else sizes

    def same(self, equal_nan: bool) -> np.ndarray:
        """Which of the elements that are not finite agree."""
        same = self.actual == self.expected
        if equal_nan:
            same |= np.isnan(self.actual) & np.isnan(self.expected)
        return same

    def relative(self) -> np.ndarray:
        return np.divide(self.absolute, self.take_sizes(), self.buffers.spare)

    def ulps(self, form: FloatFormat | None) -> np.ndarray:
        """The errors in steps of `form` at the expected value."""
        if form is None:
            return self.absolute
        shares = np.divide(self.absolute, self._powers(form), self.buffers.spare)
        return np.multiply(shares, _steps_in_octave(form.digits, shares.dtype), self.buffers.spare)

    def ulp_order(self, form: FloatFormat) -> np.ndarray:
        """Integers that rise with `ulps` where that is large, and cannot overflow."""
        powers = self._powers(form).view(BITS[self.absolute.itemsize])
        return np.subtract(self.absolute.view(powers.dtype), powers, powers)

    def _powers(self, form: FloatFormat) -> np.ndarray:
        size, self.sizes = self.expected.itemsize, None
        out = None if self.buffers.spare is None else self.buffers.spare.view(BITS[size])
        bits = np.bitwise_and(self.expected.view(BITS[size]), _EXPONENT[size], out)
        powers = bits.view(self.expected.dtype)
        if out is None:
            return np.maximum(powers, _SMALLEST_NORMAL[form.name])
        return powers.clip(form.smallest_normal, np.inf, powers)  # vectorised, unlike `maximum`


@cache
def _steps_in_octave(digits: int, dtype: np.dtype) -> np.ndarray:
    return np.array(2.0 ** (digits - 1), dtype)


@np.errstate(all="ignore")
def ulp_errors(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each element's error in ULP; 0 or infinity where a value is not finite."""
    if not actual.size:
        return np.zeros(actual.shape)
    errors = Errors(actual.reshape(-1), expected.reshape(-1))
    ulps = errors.ulps(ulp_format(actual.dtype, expected.dtype))
    if not errors.largest < np.inf:
        ulps = np.where(errors.finite(), ulps, np.where(errors.same(True), 0.0, np.inf))
    return ulps.reshape(actual.shape)


def _largest(errors: Errors, form: FloatFormat | None) -> tuple[float, float]:
    if errors.largest == 0:
        return 0.0, 0.0
    if errors.largest < np.inf:
        return errors.largest, peak(errors.ulps(form))
    finite = errors.finite()
    return peak(np.where(finite, errors.absolute, 0)), peak(np.where(finite, errors.ulps(form), 0))


@np.errstate(all="ignore")
def largest_errors(actual: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """The largest absolute and ULP error where both values are finite."""
    if not actual.size:
        return 0.0, 0.0
    form = ulp_format(actual.dtype, expected.dtype)
    if actual.size <= SMALL:
        return _largest(Errors(actual.ravel(), expected.ravel()), form)
    walk = Walk([actual, expected], DOUBLE.itemsize)

    def measure(blocks: list[Block]) -> list[tuple[float, float]]:
        with borrow_scratch() as scratch:
            pairs = (walk.pair(block, scratch) for block in blocks)
            return [
                _largest(Errors(a, e, scratch.buffers(a.shape, DOUBLE)), form) for a, e in pairs
            ]

    absolute, ulps = zip(*(pair for run in walk.share(measure) for pair in run), strict=True)
    return max(absolute), max(ulps)
