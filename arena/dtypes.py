"""The one table of dtypes, and rounding between them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .dtype_names import FLOATS, NAMES
from .dtype_names import INTEGERS as INTEGERS
from .errors import unknown


@dataclass(frozen=True, slots=True)
class FloatFormat:
    name: str
    digits: int  # significand bits, the hidden one included
    smallest_normal: float
    largest: float
    has_infinity: bool = True

    @property
    def roundoff(self) -> float:
        """The largest relative error of rounding to nearest."""
        return 2.0**-self.digits

    @property
    def smallest_subnormal(self) -> float:
        return self.smallest_normal * 2.0 ** (1 - self.digits)


def _ieee(name: str, digits: int, top_exponent: int) -> FloatFormat:
    largest = (2 - 2.0 ** (1 - digits)) * 2.0**top_exponent
    return FloatFormat(name, digits, 2.0 ** (1 - top_exponent), largest)


FORMATS = {
    form.name: form
    for form in (
        _ieee("float64", 53, 1023),
        _ieee("float32", 24, 127),
        _ieee("float16", 11, 15),
        _ieee("bfloat16", 8, 127),
        FloatFormat("float8_e4m3fn", 4, 2.0**-6, 448.0, has_infinity=False),
        _ieee("float8_e5m2", 3, 15),
        _ieee("tf32", 11, 127),  # a precision to compute in; nothing is stored in it
    )
}
_NOT_IN_NUMPY = FLOATS[3:]
_SPELLINGS = {"float8_e4m3": "float8_e4m3fn", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


@cache
def _named(name: str) -> np.dtype:
    if name not in NAMES:
        raise KeyError(name)
    if name in _NOT_IN_NUMPY:
        import ml_dtypes  # it takes longer to import than NumPy and pydantic together

        return np.dtype(getattr(ml_dtypes, name))
    return np.dtype(name)


class _Dtypes(Mapping[str, np.dtype]):
    def __getitem__(self, name: str) -> np.dtype:
        return _named(name)

    def __contains__(self, name: object) -> bool:
        return name in NAMES

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


DTYPES = _Dtypes()


def spelling(dtype: Any) -> str:
    """Arena's name for a name, or for a NumPy, JAX or torch dtype."""
    if isinstance(dtype, np.dtype | type):
        name = name_of(np.dtype(dtype))
    else:
        name = str(dtype).removeprefix("torch.")
    if (name := _SPELLINGS.get(name, name)) not in NAMES:
        raise unknown("dtype", name, NAMES)
    return name


def resolve(dtype: Any) -> np.dtype:
    return _named(spelling(dtype))


@cache  # NumPy computes it in Python on every access, which shows in sweeps of small points
def name_of(dtype: np.dtype) -> str:
    return dtype.name


@cache
def is_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or dtype.name in FLOATS


def format_of(dtype: np.dtype) -> FloatFormat:
    return FORMATS[name_of(dtype)]


def widen(array: np.ndarray) -> np.ndarray:
    """A dense copy as a baseline gets it: floats in float64, anything else as it is."""
    return np.array(array, np.float64 if is_float(array.dtype) else None, order="C")


def narrow(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`array` in `dtype`, rounded once, to nearest even. It may be `array` itself."""
    return array if array.dtype == dtype else _convert(array, dtype)


@np.errstate(all="ignore")
def _convert(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind in "iu" and is_float(array.dtype):
        return np.asarray(np.rint(array)).astype(dtype)
    if name_of(dtype) in _NOT_IN_NUMPY and array.dtype == np.float64:
        array = _to_odd_float32(array)
    return array.astype(dtype)


def _to_odd_float32(array: np.ndarray) -> np.ndarray:
    # ml_dtypes narrows through float32, which rounds twice. An odd last bit on every inexact
    # value makes the second rounding the only one that counts.
    single = array.astype(np.float32)
    bits = single.view(np.uint32)
    inexact = single != array
    bits -= np.abs(single) > np.abs(array)
    bits |= inexact
    return single


def round_to(x: Any, dtype: Any) -> Any:
    """`x` rounded to `dtype` and widened again: a rounding that belongs to the operator."""
    target = resolve(dtype)
    if hasattr(x, "__arena_round_to__"):
        return x.__arena_round_to__(target)
    return widen(narrow(np.asarray(x), target))[()]
