"""One tensor whose values Arena chooses, and the values that it may have."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import dtypes
from ..errors import UsageError
from . import floats, integers
from .floats import Rng, Shape


@dataclass(slots=True)
class Draw:
    shape: Shape
    dtype: np.dtype
    range: tuple[float, float] | None = None
    finite: bool = False
    is_index: bool = False
    is_custom: bool = False  # the case's own function makes its values
    broadcastable: tuple[int, ...] = ()
    tensor: str | None = None  # its name in the scope
    values: np.ndarray | None = None

    def pattern_names(self, *, moderate: bool) -> list[str]:
        if self.is_custom:
            return []
        if not dtypes.is_float(self.dtype):
            return list(self._integer_patterns())
        ends = list(floats.ENDS) if self._is_bounded else []
        if moderate:
            return [*floats.MODERATE, *ends]
        no_infinity = self.finite or self.range or not dtypes.format_of(self.dtype).has_infinity
        return [n for n in floats.PROBED if not (no_infinity and n in floats.NON_FINITE)] + ends

    @property
    def _is_bounded(self) -> bool:
        return self.range is not None and math.isfinite(self.range[1] - self.range[0])

    def generate(self, pattern: str, rng: Rng) -> np.ndarray:
        if 0 in self.shape:
            return np.zeros(self.shape, self.dtype)
        if not dtypes.is_float(self.dtype):
            make = integers.pattern_for(pattern, self._integer_patterns())
            return np.asarray(make(rng, self.shape, *self.ends())).astype(self.dtype)
        if self.range and self._is_bounded and pattern in floats.ENDS:
            low, high = representable(*self.range, self.dtype)
            shares = floats.ENDS[pattern](rng, self.shape)
            return np.asarray(np.clip(low + (high - low) * shares, low, high))
        form = dtypes.format_of(self.dtype)
        values = floats.PATTERNS.get(pattern, floats.PATTERNS["normal"])(rng, self.shape, form)
        values = np.array(values, np.float64)
        if pattern not in floats.NON_FINITE:
            np.clip(values, -form.largest, form.largest, out=values)
        return self._confine(values, rng) if self.range else values

    def admits(self, values: np.ndarray) -> bool:
        """Whether values from an earlier run are still within what the case allows."""
        if values.shape != self.shape or dtypes.is_float(values.dtype) != dtypes.is_float(
            self.dtype
        ):
            return False
        if self.finite and not np.isfinite(values).all():
            return False
        return not self.range or bool(((values >= self.range[0]) & (values <= self.range[1])).all())

    def ends(self) -> tuple[int, int]:
        """The lowest and highest value of an integer or boolean draw."""
        if self.dtype.kind == "b":
            return 0, 1
        info = np.iinfo(self.dtype)
        low, high = self.range or (info.min, info.max)
        low, high = math.ceil(max(low, info.min)), math.floor(min(high, info.max))
        if low > high:
            raise UsageError(f"no {self.dtype} value lies in the range {self.range}")
        return low, high

    def _integer_patterns(self) -> dict[str, integers.Pattern]:
        if self.dtype.kind == "b":
            return integers.BOOLEANS
        return integers.INDICES if self.is_index else integers.INTEGERS

    def _confine(self, values: np.ndarray, rng: Rng) -> np.ndarray:
        """Mirror values into the range where that fits, and draw the rest afresh."""
        assert self.range
        low, high = representable(*self.range, self.dtype)
        values = np.where((values >= low) & (values <= high), values, -values)
        outside = ~((values >= low) & (values <= high))
        if outside.any():
            size = np.nan_to_num(np.abs(values[outside]), posinf=1.0)
            if high - low < 1e6:
                # A quarter land on the ends, where domains have their corners.
                fresh = low + (high - low) * rng.uniform(-1 / 6, 7 / 6, size.shape)
            else:
                fresh = low + size if abs(low) <= abs(high) else high - size
            values[outside] = np.clip(fresh, low, high)
        return values


@lru_cache(maxsize=256)
def representable(low: float, high: float, dtype: np.dtype) -> tuple[float, float]:
    """The range with its ends moved inwards to normal numbers of `dtype`, or to zero."""
    form = dtypes.format_of(dtype)

    def inwards(end: float) -> float:
        end = max(end, -form.largest)
        if abs(end) < form.smallest_normal:
            return form.smallest_normal if end > 0 else 0.0
        step = 2.0 ** (math.frexp(end)[1] - form.digits)
        return math.ceil(end / step) * step

    first, last = inwards(low), -inwards(-high)
    # A range narrower than the dtype's spacing can only be met by rounding.
    return (first, last) if first <= last else (low, high)
